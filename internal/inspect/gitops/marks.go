package gitops

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// marks is what the tools, and their users, write on a deployed object.
type marks struct {
	Labels struct {
		fluxSwitches
		Name      string `json:"kustomize.toolkit.fluxcd.io/name"`
		Namespace string `json:"kustomize.toolkit.fluxcd.io/namespace"`
	} `json:"labels"`
	Annotations struct {
		fluxSwitches
		TrackingID  string `json:"argocd.argoproj.io/tracking-id"`
		SyncOptions string `json:"argocd.argoproj.io/sync-options"`
		HelmPolicy  string `json:"helm.sh/resource-policy"`
	} `json:"annotations"`
}

type marked struct {
	Metadata marks `json:"metadata"`
}

// Most of a dump is objects that controllers made, and nobody deployed.
var allMarks = inventory.NewDetail[marked](inventory.DetailSpec{Name: "gitops", Only: func(meta *metav1.ObjectMeta) bool {
	return metav1.GetControllerOfNoCopy(meta) == nil
}})

// marksOf also reports whether they are known. If they are not, nothing spares the object.
func (x *Index) marksOf(ctx context.Context, n graph.Node) (marks, bool) {
	item, presence := allMarks.Get(ctx, x.inv, inventory.IDOf(n))
	passedOver := false
	for i := range inventory.References(n) {
		passedOver = passedOver || x.inv.Fetch == nil && x.inv.Reference(n, i).Controller
	}
	return item.Value.Metadata, presence == inventory.Present && !passedOver
}
