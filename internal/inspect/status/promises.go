package status

import (
	"slices"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Promise is one of those in docs/design.md.
type Promise struct {
	ID      string `json:"id"`
	Summary string `json:"summary"`
	Holds   Answer `json:"holds"`
	Reason  string `json:"reason,omitempty"`
}

// Answer is whether a promise holds.
type Answer string

// The answers.
const (
	Yes    Answer = "yes"
	Partly Answer = "partly"
	No     Answer = "no"
	Unsure Answer = "unknown"
)

type verdict struct {
	holds  Answer
	reason string
}

func (r *reading) judgePromises() {
	alone, collecting := r.onlyCollector(), r.collecting()
	protection, suspension := r.guard(r.Guards.Protection), r.guard(r.Guards.Holds)
	breaker := suspension
	switch {
	case collecting.holds != Yes:
		breaker = collecting
	case r.serving == nil:
	case slices.Contains(r.serving.IgnoreResources, kube.Leases.String()):
		suspension = verdict{No, "the collector ignores Leases"}
		breaker = suspension
	case !r.serving.HoldsDangling:
		breaker = verdict{No, "the collector has neither --max-dangling nor --restore-hold"}
	}
	for _, p := range []struct {
		id, summary string
		verdict
	}{
		{"P1", "nothing with an owner is collected", collecting},
		{"P2", "orphan never deletes", alone},
		{"P3", "foreground never ends early", alone},
		{"P4", "every deletion ends", collecting},
		{"P5", "a broken API delays little", collecting},
		{"P6", "a crash breaks nothing", collecting},
		{"P7", "protection", protection},
		{"P8", "suspensions", suspension},
		{"P9", "the breaker", breaker},
		{"P10", "what is needed goes last", r.guard(false)},
		{"P11", "annotated owners, where they count", alone},
	} {
		r.Promises = append(r.Promises, Promise{p.id, p.summary, p.holds, p.reason})
	}
}

// collecting is for a promise that a running collector keeps, whatever stock does.
func (r *reading) collecting() verdict {
	switch r.Collector.State {
	case Running:
		return verdict{holds: Yes}
	case Partial:
		return verdict{Partly, "only some namespaces have a collector: ask about one with -n"}
	case Hidden:
		return verdict{Unsure, "it is not known whether a collector runs"}
	default:
		return verdict{No, "no collector runs"}
	}
}

// onlyCollector is for a promise that stock can break.
func (r *reading) onlyCollector() verdict {
	labelled := r.Fence.Up() && r.Fence.Scope == annotations.LabelledFence && r.facts.PoliciesBind()
	switch collecting := r.collecting(); {
	case collecting.holds != Yes:
		return collecting
	case r.Stock.Stopped() && labelled:
		return verdict{Partly, "but for objects with a cluster-scoped owner, which the fence does not cover"}
	case r.Stock.Stopped():
		return verdict{holds: Yes}
	case labelled && r.Namespace == "":
		return verdict{Partly, "only in the fenced namespaces: ask about one with -n"}
	case r.Stock.State == collectors.Active:
		return verdict{No, "stock is active"}
	}
	return verdict{Unsure, "nothing proves yet that stock does not write"}
}

// guard is for a promise that both stock controllers can break, and that a policy keeps in part.
func (r *reading) guard(hasPolicy bool) verdict {
	switch running := r.Collector.State == Running; {
	case running && !r.facts.StockEmpties(r.Namespace):
		return verdict{holds: Yes}
	case hasPolicy && r.facts.PoliciesBind():
		return verdict{Partly, "as far as the guards' policies reach"}
	case running && r.Stock.Stopped():
		return verdict{Partly, "but for a deleted namespace, if the stock namespace controller runs"}
	case r.Unknown.Policies != "" && r.onlyCollector().holds == No:
		return verdict{Unsure, "it depends on the guards' policies"}
	}
	return r.onlyCollector()
}
