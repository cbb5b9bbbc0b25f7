package presence

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/resourceversion"
)

const (
	// Stock has this long to take a canary. One that was writing gets longer, since it may only be busy.
	firstSilence = 10 * time.Second
	laterSilence = 45 * time.Second
	// A canary that stock took is set again after a pause that doubles between these.
	shortestPause = 5 * time.Second
	longestPause  = time.Minute
	// settling lets the API servers take in a change of the fence before a canary tries it.
	settling = 3 * time.Second
	// prodEvery cuts short the back-off of a stock collector that was refused, which reaches 1,000 s.
	prodEvery = 5 * time.Minute
)

// A canary is a Lease with two owners: the record, and an Event that never existed. Every release of
// cascadegc leaves Events out of scope, and so keeps that reference. Stock looks the Event up and
// removes the reference, whichever account it has. Nobody else makes that edit, and a deletion counts for nothing.
type canary struct {
	lease graph.Object // as it was set, or as stock left it
	fence fence        // which it tries
	setAt time.Time
	seen  bool // in the graph
	ended bool // it was taken, deleted or edited
	pause time.Duration
	found annotations.Canary
}

// A fence is what the graph shows of one. It is comparable.
type fence struct {
	scope                       annotations.FenceScope
	binding, policy, deployment string // their resource versions
}

func fenceIn(g *graph.Graph) (f fence) {
	const group = "admissionregistration.k8s.io"
	scope := annotations.ClusterFence
	for n := range g.NodesOf(schema.GroupKind{Group: group, Kind: "ValidatingAdmissionPolicyBinding"}) {
		switch n.Identity().Name {
		case annotations.FenceBinding:
			f.binding = n.Version()
		case annotations.CanaryBinding:
			scope = annotations.LabelledFence
		}
	}
	if f.binding == "" {
		return fence{}
	}
	for n := range g.NodesOf(schema.GroupKind{Group: group, Kind: "ValidatingAdmissionPolicy"}) {
		if n.Identity().Name == annotations.FenceBinding {
			f.policy = n.Version()
		}
	}
	for n := range g.NodesOf(schema.GroupKind{Group: "apps", Kind: "Deployment"}) { // the fence may rise and lift with it
		if n.Namespace() == annotations.HomeNamespace && n.Identity().Name == annotations.HomeName {
			f.deployment = n.Version()
		}
	}
	f.scope = scope
	return f
}

// judgeCanary reads the canary from the graph.
func (p *post) judgeCanary(fence fence) {
	c, now := &p.canary, time.Now()
	if fence != c.fence { // what the canary showed of another fence says nothing of this one
		*c = canary{lease: c.lease, fence: fence, setAt: now, ended: true, pause: settling}
	}
	if c.lease.UID == "" || c.ended {
		return
	}
	var current graph.Object
	held := false
	p.options.Source.View(func(g *graph.Graph) {
		if n, ok := g.Node(c.lease.UID); ok {
			current = n.Object()
			for _, s := range n.Suspensions() {
				held = held || s.ActiveAt(now)
			}
		}
	})
	conclude := func(stock annotations.Evidence) {
		if stock == annotations.Writing && c.found.Stock != stock {
			p.options.Log.Info("the stock collector is writing", "namespace", p.namespace, "fenced", fence.scope != "")
		}
		c.found = annotations.Canary{Stock: stock, Checked: now.UTC().Truncate(time.Second), Fence: c.fence.scope}
	}
	silence := firstSilence
	if c.found.Stock == annotations.Writing {
		silence = laterSilence
	}
	c.seen = c.seen || current.UID != ""
	order, _ := resourceversion.Compare(current.Version, c.lease.Version)
	switch {
	case current.UID == "":
		c.ended = c.seen || now.Sub(c.setAt) > prodEvery
	case order < 0: // the watch has yet to show it as it was set
	case len(current.Owners) == 1 && current.Owners[0] == c.lease.Owners[0]:
		c.lease, c.ended = current, true
		conclude(annotations.Writing)
	case len(current.Owners) != 2:
		c.ended = true
	case held && fence.scope == annotations.NoFence: // the guards' policies may be what refuses stock
	case now.Sub(c.setAt) >= silence && (c.found.Stock != annotations.Silent || c.found.Checked.Before(c.setAt)):
		c.pause = 0
		conclude(annotations.Silent)
	}
}

// setCanary reuses its Lease if it can, so that no deletion a minute shows in the journal.
func (p *post) setCanary(ctx context.Context) (err error) {
	c, due := &p.canary, prodEvery
	if c.ended || c.lease.UID == "" {
		due = c.pause
	}
	if time.Since(c.setAt) < due {
		return nil
	}
	// The server refuses an owner that is an Event of v1.
	event := metav1.OwnerReference{APIVersion: "events.k8s.io/v1", Kind: "Event", Name: p.canaryName(), UID: uuid.NewUUID()}
	var lease graph.Object
	reusable := len(c.lease.Owners) > 0 && c.lease.Owners[0].UID == p.record.UID
	if reusable {
		lease, err = p.send(ctx, c.lease, gate.PatchRecord(kube.SetSecondReference(c.lease, event)))
	}
	if !reusable || apierrors.IsNotFound(err) || kube.Stale(err) || err == nil && len(lease.Owners) != 2 {
		lease, err = p.createCanary(ctx, event)
	}
	if err != nil {
		return err
	}
	*c = canary{found: c.found, fence: c.fence, setAt: time.Now(), pause: min(max(2*c.pause, shortestPause), longestPause)}
	c.lease, c.ended = lease, len(lease.Owners) != 2 // a webhook may have changed it
	return nil
}

func (p *post) canaryName() string { return p.options.Name + "-canary" }

func (p *post) createCanary(ctx context.Context, event metav1.OwnerReference) (graph.Object, error) {
	create := gate.CreateRecord{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.namespace, Name: p.canaryName(), Labels: map[string]string{annotations.CanaryLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: kube.Leases.GroupVersion().String(), Kind: kube.Leases.Kind, Name: p.record.Name, UID: p.record.UID}, event,
		},
	}}
	lease, err := p.send(ctx, graph.Object{}, create)
	if apierrors.IsAlreadyExists(err) {
		return p.takeOver(ctx, create)
	}
	return lease, err
}

// takeOver replaces an earlier canary, but no other Lease that has its name.
func (p *post) takeOver(ctx context.Context, create gate.CreateRecord) (graph.Object, error) {
	canaries := kube.ListOptions{Namespace: p.namespace, Labels: annotations.CanaryLabel}
	earlier, err := p.options.Client.List(ctx, kube.Leases, canaries)
	if err != nil {
		return graph.Object{}, err
	}
	for _, lease := range earlier.Objects {
		if lease.Name == create.Name {
			_, _ = p.send(ctx, lease, gate.DeleteRecord{AnyVersion: true})
		}
	}
	return p.send(ctx, graph.Object{}, create)
}
