package simulation

import (
	"reflect"
	"slices"
	"testing"
)

// Goroutines that wake at the same instant run in any order, so a history that has failed may pass.
const attemptsToReproduce = 4

// shrink takes away the options and the operations that the failure does not need.
func shrink(t *testing.T, h history, report string) (history, string) {
	progress := true
	try := func(simpler history) {
		for i := 0; i < attemptsToReproduce && !reflect.DeepEqual(simpler, h); i++ {
			if found := play(t, simpler); found != "" {
				h, report, progress = simpler, found, true
			}
		}
	}
	for progress {
		progress = false
		for i := range slices.Backward(h.Ops) {
			try(history{h.Seed, h.Setup, slices.Delete(slices.Clone(h.Ops), i, i+1)})
		}
		for _, simplify := range simplerSetups {
			simpler := h
			simplify(&simpler.Setup)
			try(simpler)
		}
	}
	return h, report
}

var simplerSetups = []func(*setup){
	func(s *setup) { s.TwoCollectors = false },
	func(s *setup) { s.Election = false },
	func(s *setup) { s.SmallPages = false },
	func(s *setup) { s.Tenant = false },
	func(s *setup) { s.Tenant, s.Namespaces = false, nil },
	func(s *setup) { s.Ignored = nil },
	func(s *setup) { s.Forbidden = "" },
	func(s *setup) { s.Forbidden, s.IgnoreForbidden = "", false },
	func(s *setup) { s.KeepNamespaces = false },
	func(s *setup) { s.MaxQPS = 0 },
	func(s *setup) { s.Workers = 0 },
	func(s *setup) { s.MaxDangling = 0 },
	func(s *setup) { s.RestoreHold = 0 },
}
