package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

const (
	pvcProtection = "kubernetes.io/pvc-protection"
	pvProtection  = "kubernetes.io/pv-protection"
)

func (f *forecast) addHangs(ctx context.Context) {
	f.hangOnGuards()
	f.hangOnWebhooks(ctx)
	f.hangOnControllers(ctx)
	for _, n := range f.deleted {
		switch id := inventory.IDOf(n); {
		case n.HasFinalizer(pvcProtection):
			f.hangOnPods(ctx, id)
		case n.HasFinalizer(pvProtection):
			f.hangOnPVC(ctx, id)
		}
	}
	f.p.DeleteFirst = f.topsOf(distinct(f.p.DeleteFirst))
}

// hangUnlessFirst adds a hang that does not happen if another object is gone before the deletion begins.
func (f *forecast) hangUnlessFirst(hang Effect, first inventory.ID) {
	f.p.Hangs, f.remedies[hang] = append(f.p.Hangs, hang), append(f.remedies[hang], first)
	f.p.DeleteFirst = append(f.p.DeleteFirst, first)
}

// topsOf leaves out the objects that go with another, which might make them again if they went before it.
func (f *forecast) topsOf(ids []inventory.ID) []inventory.ID {
	below := map[types.UID]bool{}
	for _, id := range ids {
		top, read := f.inv.NodeOf(id)
		if !read || below[id.UID] {
			continue
		}
		for pending := []graph.Node{top}; len(pending) > 0; pending = pending[1:] {
			for e := range pending[0].Dependents() {
				if d := e.Dependent(); d != top && !below[d.UID()] && len(slices.Collect(d.Owners())) == 1 {
					below[d.UID()] = true
					pending = append(pending, d)
				}
			}
		}
	}
	return slices.DeleteFunc(ids, func(id inventory.ID) bool { return below[id.UID] })
}

// hangOnGuards adds the targets that the simulation could not end, or else the other objects that it could not.
func (f *forecast) hangOnGuards() {
	stuck := func(id inventory.ID) {
		n, _ := f.inv.NodeOf(id)
		left, stays := f.s.g.Node(id.UID)
		outage := (n.Kind() == inventory.Namespace || f.p.Policy == Orphan && f.s.storyOf(id.UID).direct) && len(f.s.unreadable(n)) > 0
		if stays && left.Phase() != graph.Live || outage {
			f.p.Hangs = append(f.p.Hangs, Effect{ID: id, Reason: f.s.storyOf(id.UID).waits})
		}
	}
	before := len(f.p.Hangs)
	for _, id := range f.p.Targets {
		stuck(id)
	}
	if len(f.p.Hangs) > before {
		return
	}
	for _, item := range f.p.Blocked {
		if _, stays := f.s.g.Node(item.UID); stays {
			stuck(item.ID)
		}
	}
}

// hangNamespaces is for an APIService that stays without its backend.
func (f *forecast) hangNamespaces(api inventory.ID) {
	for _, namespace := range f.namespaces {
		reason := fmt.Sprintf("%s has no backend by then, so the namespace can never be found empty", api)
		f.hangUnlessFirst(Effect{ID: inventory.IDOf(namespace), Cause: api, Reason: reason}, api)
	}
}

// hangOnConversion is for a CRD that stays without its webhook. Nothing shows at which version an object is stored.
func (f *forecast) hangOnConversion(crd inventory.ID) {
	definition, read := f.inv.NodeOf(crd)
	if !read {
		return
	}
	for _, n := range f.inv.Contents(definition) {
		if namespace, deleted := f.namespaces[n.Namespace()]; deleted {
			reason := fmt.Sprintf("its objects of %s cannot be listed without their conversion webhook", crd.Name)
			f.hangUnlessFirst(Effect{ID: inventory.IDOf(namespace), Cause: crd, Reason: reason, Guess: true}, inventory.IDOf(n))
		}
	}
}

// hangOnPods counts a finished Pod too, as Kubernetes does, but not one that has no node.
func (f *forecast) hangOnPods(ctx context.Context, pvc inventory.ID) {
	for _, use := range f.uses.Users(ctx, pvc, uses.PodPVC) {
		pod, _ := uses.Pods.Get(ctx, f.inv, use.User)
		if pod.Value.Spec.NodeName == "" || !f.stays(ctx, use.User) {
			continue
		}
		reason := fmt.Sprintf("it stays for as long as %s does, which mounts it", use.User)
		if pod.Value.Finished() {
			reason += " although it has finished"
			f.p.DeleteFirst = append(f.p.DeleteFirst, use.User)
		}
		f.p.Hangs = append(f.p.Hangs, Effect{ID: pvc, Cause: use.User, Reason: reason})
	}
}

// hangOnPVC gives no order, since deleting the PVC is what destroys the data.
func (f *forecast) hangOnPVC(ctx context.Context, pv inventory.ID) {
	for _, use := range f.uses.Of(ctx, pv, uses.VolumePVC) {
		if f.stays(ctx, use.Used) {
			reason := fmt.Sprintf("it stays for as long as %s does, which is bound to it", use.Used)
			f.p.Hangs = append(f.p.Hangs, Effect{ID: pv, Cause: use.Used, Reason: reason})
		}
	}
}
