package informers

import (
	"context"
	"iter"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A kind is one that the server serves, at the version chosen for it.
type kind struct {
	kube.Served
	trusted    bool // its DELETED events and its versions can be relied on
	ignored    bool
	reflectors []*reflector // none if it is ignored or cannot be watched
	retired    bool
}

func (in *Informers) reflectors() iter.Seq[*reflector] {
	return func(yield func(*reflector) bool) {
		for _, k := range in.kinds {
			for _, r := range k.reflectors {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// choose picks one resource for each kind: one that can be collected, at the
// storage version if that is served, since it needs no conversion webhook.
func choose(found discovery) map[schema.GroupKind]kube.Served {
	chosen := map[schema.GroupKind]kube.Served{}
	for _, served := range found.Resources {
		stored := served.Collectable() && found.storage[served.GroupResource()] == served.Version
		if stored || usefulness(served) > usefulness(chosen[served.GroupKind()]) {
			chosen[served.GroupKind()] = served
		}
	}
	return chosen
}

// usefulness is zero for a resource that is of no use here.
func usefulness(served kube.Served) int {
	switch {
	case served.Collectable():
		return 3
	case served.Deletable():
		return 2
	case served.Allows("get"):
		return 1
	}
	return 0
}

func (in *Informers) setKinds(ctx context.Context, found discovery) {
	chosen := choose(found)
	for name, k := range in.kinds {
		served, ok := chosen[name]
		switch {
		case ok && served.Resource == k.Resource && served.Namespaced == k.Namespaced && usefulness(served) == usefulness(k.Served):
			if found.aggregated != nil && k.trusted != found.trusts(k.Group) {
				k.trusted = !k.trusted
				in.publish(k)
			}
		case !ok && found.lacks(k.Resource): // a failed discovery is not a removal
		default:
			in.retire(k)
		}
	}
	for name, served := range chosen {
		if in.kinds[name] == nil {
			ignored := in.options.ignores(served.Resource, served.Namespaced)
			in.follow(ctx, &kind{Served: served, trusted: found.trusts(name.Group), ignored: ignored})
		}
	}
}

func (in *Informers) follow(ctx context.Context, k *kind) {
	in.kinds[k.GroupKind()] = k
	for range in.graph.NodesOf(k.GroupKind()) {
		in.graph.TouchAll() // no step could be taken on them while their kind was away
		break
	}
	if k.Collectable() && !k.ignored {
		for _, namespace := range in.options.watchedNamespaces() {
			r := newReflector(in, k, namespace)
			k.reflectors = append(k.reflectors, r)
			in.running.Start(func() { r.run(ctx) })
		}
	}
	in.publish(k)
}

func (in *Informers) retire(k *kind) {
	k.retired = true
	delete(in.kinds, k.GroupKind())
	in.graph.SetKind(k.GroupKind(), graph.Kind{})
	for _, r := range k.reflectors {
		r.wake.raise()
	}
	in.checkReady()
}

// publish tells the graph what the rules need to know of a kind.
func (in *Informers) publish(k *kind) {
	if k.retired {
		return
	}
	facts := graph.Kind{Served: true, Namespaced: k.Namespaced, Aggregated: !k.trusted, Ignored: k.ignored || len(k.reflectors) > 0}
	if !k.Collectable() && !k.Allows("get") {
		facts.Ignored = true // nothing could settle a reference to it
	}
	for _, r := range k.reflectors {
		facts.Ignored = facts.Ignored && r.forbidden
		facts.Listing = facts.Listing || r.listing
	}
	in.graph.SetKind(k.GroupKind(), facts)
	in.checkReady()
}

func (in *Informers) checkReady() {
	close(in.kindsChanged)
	in.kindsChanged = make(chan struct{})
	select {
	case <-in.ready:
		return
	default:
	}
	for r := range in.reflectors() {
		if r.listing {
			return
		}
	}
	if in.catalog.loaded {
		close(in.ready)
	}
}

// startOver is for a cluster that has gone back in time.
func (in *Informers) startOver() {
	in.epoch++
	in.graph.Reset()
	clear(in.unconfirmed)
	for _, k := range in.kinds {
		for _, r := range k.reflectors {
			r.position, r.highest, r.lost, r.synced, r.listing = "", "", true, false, !r.forbidden
			r.wake.raise()
		}
		in.publish(k)
	}
}
