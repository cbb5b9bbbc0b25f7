package deletion

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
)

func TestARequestOnlyShortensWhatIsRecorded(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(seconds time.Duration) time.Time { return now.Add(seconds * time.Second) }
	stop := func(grace int64) Request { return Request{WindDown: true, Grace: &grace} }
	recorded := &graph.Marks{Deletion: &graph.Deletion{Deadline: in(40), Grace: 60, ForceAt: in(100)}}
	stopping := graph.Object{Deadline: in(-20), Marks: recorded}

	for name, c := range map[string]struct {
		request   Request
		root      graph.Object
		want      graph.Deletion
		overruled bool
	}{
		"a first stop":                         {stop(30), graph.Object{}, graph.Deletion{Deadline: in(30), Grace: 30}, false},
		"a raw delete passes nothing down":     {Request{Grace: ptr.To(int64(30))}, graph.Object{}, graph.Deletion{}, false},
		"a record on a live object is no more": {stop(90), graph.Object{Marks: recorded}, graph.Deletion{Deadline: in(90), Grace: 90}, false},
		"shorter":                              {stop(10), stopping, graph.Deletion{Deadline: in(10), Grace: 10, ForceAt: in(100)}, false},
		"zero":                                 {stop(0), stopping, graph.Deletion{Deadline: now, ForceAt: in(100)}, false},
		"longer":                               {stop(90), stopping, *recorded.Deletion, true},
		"the same again":                       {stop(60), stopping, *recorded.Deletion, false},
		"no grace period":                      {Request{}, stopping, *recorded.Deletion, false},
		"a later kill":                         {Request{ForceAfter: ptr.To(time.Hour)}, stopping, *recorded.Deletion, false},
		"an earlier kill":                      {Request{ForceAfter: ptr.To(time.Second)}, stopping, graph.Deletion{Deadline: in(40), Grace: 60, ForceAt: in(1)}, false},
		"longer for a terminating Pod":         {Request{Grace: ptr.To(int64(90))}, graph.Object{Deadline: in(5), Grace: 30}, graph.Deletion{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			receipt := c.request.receiptFor(c.root, now)
			assert.Equal(t, c.want, graph.Deletion{Deadline: receipt.Record.Deadline, Grace: receipt.Record.Grace, ForceAt: receipt.Record.ForceAt})
			assert.Equal(t, c.overruled, receipt.Overruled)
		})
	}
}

func TestAStopGivesATerminatingRootItsTimeFromNow(t *testing.T) {
	now := time.Now()
	deletedAMinuteAgo := graph.Object{Deadline: now.Add(4 * time.Minute), Grace: 300}
	for want, request := range map[int64]Request{
		100: {WindDown: true, Grace: ptr.To(int64(40))},
		1:   {WindDown: true, Grace: ptr.To(int64(1))},
		0:   {WindDown: true, Grace: ptr.To(int64(0))},
		40:  {Grace: ptr.To(int64(40))},
	} {
		assert.Equal(t, &want, request.receiptFor(deletedAMinuteAgo, now).rootGrace)
	}
}
