package live

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Now is the API server's time, by which a collector dates its records.
func (c *Cluster) Now(ctx context.Context) time.Time {
	return time.Now().Add(kube.ClockOffset(ctx, c.config))
}

// Notice reads what a whole-cluster collector tells everyone.
func (c *Cluster) Notice(ctx context.Context) (annotations.Collector, error) {
	leases := c.Metadata().Resource(kube.Leases.GroupVersionResource).Namespace(annotations.NoticeNamespace)
	lease, err := leases.Get(ctx, annotations.NoticeName, metav1.GetOptions{})
	if err != nil {
		return annotations.Collector{}, err
	}
	return annotations.ReadCollector(lease)
}

// readPublicHolds adds a stand-in for each record in kube-system that the notice describes
// well enough. It reports whether those, with the namespace's own records, are all that reach it.
func (r *reading) readPublicHolds(ctx context.Context) (complete bool) {
	notice, err := r.Notice(ctx)
	if err != nil || !notice.AliveAt(r.Now(ctx)) {
		return false
	}
	copied := map[string]bool{}
	for _, s := range r.inv.Graph.Suspensions() {
		copied[s.ID] = s.ID != ""
	}
	complete = notice.MoreHolds == 0
	for _, hold := range notice.HoldsIn(r.Namespace) {
		if hold.Record == "" || hold.Tree {
			complete = complete && copied[hold.ID]
			continue
		}
		terms := annotations.Suspension{Breaker: hold.Breaker, Until: hold.Until}
		if hold.In != "" {
			terms.Namespaces = []string{r.Namespace}
		}
		meta, err := terms.Record(annotations.ClusterRecords, hold.Record)
		if err != nil {
			return false
		}
		meta.UID = hold.UID
		r.inv.Add(inventory.Object{Kind: kube.Leases.GroupVersion().WithKind(kube.Leases.Kind), Meta: &meta})
	}
	return complete
}
