// Package leftovers finds what past deletions have left, and no owner reference shows. It changes nothing.
// An object is reported only if what it was there for is proven gone.
package leftovers

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Report is the result of a search.
type Report struct {
	Leftovers []Leftover      `json:"leftovers"`
	Partial   []inventory.Gap `json:"partial,omitempty"`
	// Namespace, unless empty, is the one whose leftovers were sought.
	Namespace string `json:"-"`
}

// Leftover is one object that has outlived its purpose, wholly or in part.
type Leftover struct {
	Type Type `json:"type"`
	inventory.ID
	Evidence string `json:"evidence"`
	// Guess means that the evidence only suggests it.
	Guess bool `json:"guess,omitempty"`
	// Commands clear it away, in this order. Leftovers may share theirs.
	Commands []string `json:"commands"`
	// Risk is what to know before running them.
	Risk string `json:"risk"`
}

// Type tells leftovers apart.
type Type string

// The types of leftover.
const (
	NamespaceContent Type = "namespace-content"
	ReleasedVolume   Type = "released-volume"
	ReleasedSnapshot Type = "released-snapshot"
	StatefulSetPVC   Type = "statefulset-pvc"
	Binding          Type = "binding"
	Webhook          Type = "webhook"
	APIService       Type = "apiservice"
	Conversion       Type = "conversion-webhook"
	JobPod           Type = "job-pod"
)

type finder struct {
	inv     *inventory.Inventory
	uses    *uses.Index
	speller kubectl.Speller
	found   []Leftover
	listed  map[types.UID]bool
}

// Find looks in the inventory's namespace, if it has one, and at the cluster-scoped objects that point
// into it. The inventory of a dump needs its details.
func Find(ctx context.Context, inv *inventory.Inventory, speller kubectl.Speller) *Report {
	f := &finder{inv: inv, uses: uses.New(inv), speller: speller, found: []Leftover{}, listed: map[types.UID]bool{}}
	for _, search := range []func(context.Context){
		f.namespaceContent, // first, since that explains all else about an object
		f.volumes, f.snapshots, f.statefulSetPVCs, f.bindings, f.webhooks, f.apiServices, f.conversions, f.jobPods,
	} {
		search(ctx)
	}
	slices.SortFunc(f.found, func(a, b Leftover) int { return cmp.Or(cmp.Compare(a.Type, b.Type), a.Compare(b.ID)) })
	partial := inv.Partial()
	for _, gap := range inv.DetailGaps() {
		if !slices.ContainsFunc(partial, func(g inventory.Gap) bool { return g.Subject() == gap.Subject() }) {
			partial = append(partial, gap)
		}
	}
	return &Report{Leftovers: f.found, Partial: partial, Namespace: inv.Namespace}
}

func (f *finder) add(l Leftover) {
	if !f.listed[l.UID] {
		f.listed[l.UID] = true
		f.found = append(f.found, l)
	}
}

// concerns reports whether the search is about a namespace.
func (f *finder) concerns(namespace string) bool {
	return f.inv.Namespace == "" || f.inv.Namespace == namespace
}

// settled reports whether no deletion is under way that takes the object. One that hangs is for gc why.
func (f *finder) settled(o inventory.Header) bool {
	namespace, read := f.inv.Named(inventory.Namespace, o.ID.Namespace)
	return !o.Terminating && (!read || namespace.Phase() == graph.Live)
}

func (f *finder) gone(ctx context.Context, id inventory.ID) bool {
	_, presence := f.inv.Lookup(ctx, id)
	return presence == inventory.Missing
}

func (f *finder) deletion(id inventory.ID) []string {
	return []string{f.speller.Kubectl(kubectl.On("delete", id)...)}
}

// entry is an element of a list in an object, with the name that it has now.
type entry struct{ path, name string }

// removal spells a patch that takes entries, which are in order, out of a list. It fails if the list has changed.
func (f *finder) removal(id inventory.ID, entries []entry) []string {
	var patch kube.Patch
	for _, e := range slices.Backward(entries) {
		patch = append(patch, kube.Operation{Op: "test", Path: e.path + "/name", Value: e.name},
			kube.Operation{Op: "remove", Path: e.path})
	}
	return []string{f.speller.Patch(id, patch)}
}
