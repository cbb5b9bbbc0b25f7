package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
)

func TestProblems(t *testing.T) {
	now := time.Now()
	fence := &collectors.Fence{Scope: annotations.ClusterFence}
	silent := annotations.Collector{Canary: annotations.Canary{Stock: annotations.Silent}}
	writing := annotations.Collector{Canary: annotations.Canary{Stock: annotations.Writing}}
	chosen := writing
	chosen.KeepNamespaces = true
	for name, c := range map[string]struct {
		collector annotations.Collector
		dead      bool
		fence     *collectors.Fence
		hold      Hold
		want      []ProblemType
	}{
		"all is well":       {collector: silent, hold: Hold{State: Live, Since: now}},
		"beside stock":      {collector: chosen},
		"a crash":           {dead: true, want: []ProblemType{StaleRecord}},
		"a fenced crash":    {dead: true, fence: fence, want: []ProblemType{NoCollector, StaleRecord}},
		"nameless stock":    {collector: writing, want: []ProblemType{CannotFence}},
		"narrowed":          {collector: annotations.Collector{KeepNamespaces: true}, fence: fence, want: []ProblemType{NarrowedInFence}},
		"the breaker":       {hold: Hold{State: Live, Breaker: true}, want: []ProblemType{BreakerTripped}},
		"forgotten":         {hold: Hold{State: Live, Since: now.Add(-oldSuspension)}, want: []ProblemType{OldSuspension}},
		"long, with an end": {hold: Hold{State: Live, Since: now.Add(-oldSuspension), Until: now.Add(time.Hour)}},
		"stock ignores it":  {collector: chosen, hold: Hold{State: Live, Since: now}, want: []ProblemType{UnboundSuspension}},
		"expired":           {hold: Hold{State: Expired, bindsStock: true}},
		"never marked":      {dead: true, hold: Hold{State: Expired, bindsStock: true}, want: []ProblemType{StaleRecord, LingeringRecord}},
	} {
		facts := &collectors.Facts{Now: now, Policies: collectors.Policies{Fence: c.fence}, Records: []collectors.Record{
			{Collector: c.collector, Alive: !c.dead, Lease: types.NamespacedName{Namespace: annotations.ClusterRecords, Name: "record"}},
		}}
		r := &reading{facts: facts, serving: facts.Serving(""), Report: Report{Stock: facts.StockIn(""), Fence: c.fence}}
		if c.hold.State != "" {
			r.Holds = []Hold{c.hold}
		}
		r.describeCollectors()
		r.findProblems()
		var found []ProblemType
		for _, problem := range r.Problems {
			found = append(found, problem.Type)
		}
		assert.Equal(t, c.want, found, name)
	}
}
