package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Indexes into kinds, and the variants that these histories use.
const (
	aConfigMap, aJob    = 0, 1
	orphaned            = 1
	withOrphanFinalizer = 7
	mainNamespace       = 3
	everything          = 2
)

// Each of these is the core of a history that once broke a promise.
func TestHistoriesThatOnceFailed(t *testing.T) {
	for name, ops := range map[string][]op{
		"an orphan has a dead second owner that a lagging watch hides": {
			{Verb: create, Kind: aJob},
			{Verb: create, Kind: aConfigMap, Owners: []owner{{Object: 0}}, Then: time.Second},
			{Verb: lag, Kind: aConfigMap},
			{Verb: adopt, Object: 0, Owners: []owner{{Object: 1, Flaw: wrongUID}}},
			{Verb: remove, Object: 1, Variant: orphaned, Then: time.Second},
		},
		"an orphan's dead second owner has to be proven absent again": {
			{Verb: create, Kind: aJob},
			{Verb: suspend, Variant: everything, Then: 2 * time.Second},
			{Verb: create, Kind: aJob, Object: 1, Owners: []owner{{Object: 0}, {Object: 0, Flaw: wrongUID}}, Then: time.Minute},
			{Verb: remove, Object: 1, Variant: orphaned, Then: time.Second},
			{Verb: breakKind, Kind: aConfigMap, Variant: int(hanging), Then: time.Second},
		},
		"a terminating namespace has an object whose only finalizer is a policy's": {
			{Verb: create, Kind: aConfigMap, Variant: withOrphanFinalizer},
			{Verb: deleteNamespace, Variant: mainNamespace},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				if !assert.Empty(t, play(t, history{Seed: seed, Collectors: 1, Ops: ops})) {
					return
				}
			}
		})
	}
}
