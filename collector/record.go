package collector

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// RecordType says what a Record is about. Later releases may add types.
type RecordType string

const (
	// Stepped is a write that a rule called for.
	Stepped RecordType = "step"
	// Acknowledged is the write that tells a requester that a collector is at work.
	Acknowledged RecordType = "acknowledge"
	// Gone is an object that no longer exists, whoever deleted it.
	Gone RecordType = "gone"
	// Witnessed is Gone, from a process that does not lead, and so cannot tell whether the leader deleted it.
	Witnessed RecordType = "witnessed"
	// Terminating is an object whose deletion has begun. It may come more than once, and has no Chain.
	Terminating RecordType = "terminating"
	// PassedBarrier is an owner whose dependents have all been seen. Took is its wait.
	PassedBarrier RecordType = "barrier"
	// Finished is the root of a cascade that has ended. Took is the cascade's time, to half a second.
	Finished RecordType = "finished"
)

// Record is one thing that the collector did or saw.
type Record struct {
	Type   RecordType
	Time   time.Time
	Object graph.Object // as it was before
	// Chain is one of the object's owners, that one's owner and so on, as far
	// as they still exist, preferring those that are being deleted.
	Chain []graph.Object
	// Unproven is the owners, of the object and of those in Chain, that
	// the collector neither sees nor knows to be gone. They may be out of scope.
	Unproven []types.UID
	Took     time.Duration

	// The rest is set for a write.
	Action    propagation.Action
	Policy    metav1.DeletionPropagation
	Grace     *int64
	Finalizer string
	Reason    string
	Observed  bool // it was not sent, because of Options.Observe
	Err       error
}

// records holds what was reported under the lock until it can be delivered outside it.
type records struct {
	wake       chan struct{}
	delivering sync.Mutex

	mu      sync.Mutex
	pending []*pendingRecords
}

// pendingRecords is one place in the order of delivery.
type pendingRecords struct {
	records []Record
	open    bool // the write that may have caused them has not ended, and all that follows waits for it
}

const longestChain = 16

func (c *Collector) recordOf(recordType RecordType, n graph.Node) Record {
	r := Record{Type: recordType, Time: c.now, Object: n.Object()}
	if c.options.OnRecord == nil {
		return r
	}
	visited := map[graph.Node]bool{n: true}
	for len(r.Chain) < longestChain {
		var next graph.Node
		found := false
		for e := range n.Owners() {
			owner, ok := e.Owner()
			if !ok && e.Proof() == graph.Unproven {
				r.Unproven = append(r.Unproven, e.Referent().UID)
			}
			if ok && !visited[owner] && (!found || next.Phase() == graph.Live && owner.Phase() != graph.Live) {
				next, found = owner, true
			}
		}
		if !found {
			break
		}
		n, visited[next] = next, true
		r.Chain = append(r.Chain, next.Object())
	}
	return r
}

func (c *Collector) report(r Record) {
	c.records.mu.Lock()
	defer c.records.mu.Unlock()
	c.records.pending = append(c.records.pending, &pendingRecords{records: []Record{r}})
	if r.Type != Stepped { // a worker delivers its own
		select {
		case c.records.wake <- struct{}{}:
		default:
		}
	}
}

func (c *Collector) reportIfTerminating(n graph.Node) {
	if c.options.OnRecord != nil && n.Phase() != graph.Live {
		c.report(Record{Type: Terminating, Time: c.now, Object: n.Object()})
	}
}

func (c *Collector) onGone(n graph.Node) {
	if c.options.OnRecord != nil && !c.leads() && !c.graph.Departed(n.Identity()) {
		c.report(c.recordOf(Witnessed, n))
	}
	if !c.leading {
		return
	}
	c.continueCascade(n)
	c.emptier.onGone(n)
	if c.options.OnGone != nil && !c.graph.Departed(n.Identity()) {
		c.options.OnGone(c.graph, n, c.rules.AsDependent(n, c.now))
	}
	if c.options.OnRecord == nil || !c.leads() || c.graph.Departed(n.Identity()) { // a lagging watch can show its end again
		return
	}
	if r, w := c.recordOf(Gone, n), c.writing[n.UID()]; w == nil {
		c.report(r)
	} else if w.after == nil {
		c.records.mu.Lock()
		defer c.records.mu.Unlock()
		w.after = &pendingRecords{records: []Record{r}, open: true}
		c.records.pending = append(c.records.pending, w.after)
	}
}

// reportWrite puts a write before the object's end, and so before all that followed from it.
func (c *Collector) reportWrite(w *write, worthIt bool) {
	if w.after == nil {
		if worthIt {
			c.report(w.Record)
		}
		return
	}
	c.records.mu.Lock()
	defer c.records.mu.Unlock()
	w.after.open = false
	if worthIt {
		w.after.records = slices.Insert(w.after.records, 0, w.Record)
	}
}

func (c *Collector) deliverRecords(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.records.wake:
			c.flush()
		}
	}
}

// flush returns when all that was reported before has been delivered, up to a write in flight.
func (c *Collector) flush() {
	c.records.delivering.Lock()
	defer c.records.delivering.Unlock()
	c.records.mu.Lock()
	closed := slices.IndexFunc(c.records.pending, func(p *pendingRecords) bool { return p.open })
	if closed < 0 {
		closed = len(c.records.pending)
	}
	due := c.records.pending[:closed]
	c.records.pending = c.records.pending[closed:]
	c.records.mu.Unlock()
	defer clear(due)
	for _, p := range due {
		for _, r := range p.records {
			if r.Type == Stepped {
				c.logStep(r)
			}
			if c.options.OnRecord != nil {
				c.options.OnRecord(r)
			}
		}
	}
}

func (c *Collector) logStep(r Record) {
	level, message := slog.LevelInfo, r.Action.String()
	if r.Err != nil {
		level = slog.LevelDebug // a failure that lasts gets a warning of its own
	}
	if !c.log.Enabled(context.Background(), level) {
		return
	}
	attrs := append(make([]slog.Attr, 0, 6), slog.String("object", r.Object.String()), slog.String("uid", string(r.Object.UID)))
	if r.Policy != "" {
		attrs = append(attrs, slog.String("policy", string(r.Policy)))
	}
	if r.Grace != nil {
		attrs = append(attrs, slog.Int64("grace", *r.Grace))
	}
	if r.Finalizer != "" {
		attrs = append(attrs, slog.String("finalizer", r.Finalizer))
	}
	attrs = append(attrs, slog.String("reason", r.Reason))
	if r.Observed {
		message = "would " + message
	}
	if r.Err != nil {
		message, attrs = "failed to "+message, append(attrs, slog.Any("error", r.Err))
	}
	c.log.LogAttrs(context.Background(), level, message, attrs...)
}
