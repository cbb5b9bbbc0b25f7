package collector

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// markExpired labels the records of suspensions that have run out. An admission policy has
// no clock, so without the label it would refuse the stock controllers for ever.
func (c *Collector) markExpired(ctx context.Context) {
	if c.options.Observe {
		return
	}
	const retryAfter = 5 * time.Second
	marked := map[types.UID]string{} // the version of each record that has the label
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = time.Second
		var writes []gate.Write
		c.locked(func() { writes, marked = c.expiryWrites(marked) })
		for _, w := range writes {
			reply, err := c.gate.Send(ctx, w)
			if err != nil {
				pause = retryAfter
				c.log.Debug("cannot mark a suspension as expired", "record", w.Object.Identity, "error", err)
			} else if reply.Object != nil {
				marked[w.Object.UID] = reply.Object.Version
			}
		}
	}
}

// expiryWrites also returns those of the marked records that still exist.
func (c *Collector) expiryWrites(marked map[types.UID]string) (writes []gate.Write, stillMarked map[types.UID]string) {
	stillMarked = map[types.UID]string{}
	leases := kube.Resource{Kind: annotations.RecordKind.Kind}
	leases.GroupVersionResource, _ = c.informers.Locate(annotations.RecordKind)
	for record, s := range c.graph.Suspensions() {
		o := record.Object()
		stillMarked[o.UID] = marked[o.UID]
		// The breaker widens its record in place, which would leave the label on a live hold.
		if s.ActiveAt(c.now) || s.Breaker || marked[o.UID] == o.Version || !c.gate.InScope(o.Namespace) {
			continue
		}
		// The version guards against a suspension that has just been renewed.
		writes = append(writes, gate.Write{Object: o, Resource: leases, Request: gate.PatchRecord{
			{Op: "test", Path: "/metadata/resourceVersion", Value: o.Version},
			{Op: "replace", Path: "/metadata/labels/cascadegc.io~1suspension", Value: annotations.Expired},
		}})
	}
	return writes, stillMarked
}
