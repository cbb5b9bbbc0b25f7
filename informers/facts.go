package informers

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// speaksFor settles which of two kinds that serve one UID speaks for it: a
// built-in or custom one before an aggregated one, else the first seen.
func (in *Informers) speaksFor(k *kind, n graph.Node) bool {
	if n.Kind() == k.GroupKind() {
		return true
	}
	other := in.kinds[n.Kind()]
	return other == nil || k.trusted && !other.trusted
}

// deleted takes in a DELETED event, whose object is the last that was stored.
func (in *Informers) deleted(k *kind, last graph.Object) {
	if !k.trusted {
		in.doubt(last.Identity)
		return
	}
	if _, known := in.graph.Node(last.UID); known {
		in.graph.Put(last)
		in.gone(last.Identity, in.graph.ProveAbsent)
	} else if in.graph.IsReferenced(last.Identity) || in.graph.Features().CrossNamespaceOwners {
		in.graph.Put(last) // it may show that the object orphaned its dependents
		in.graph.ProveAbsent(last.Identity)
	} else {
		in.graph.SetLastVersion(last.UID, last.Version)
	}
}

// missing takes in that a whole list lacks an object. That is only a hint, so
// an object that others depend on is looked up before they are collected.
func (in *Informers) missing(k *kind, n graph.Node) {
	if !k.trusted {
		in.doubt(n.Identity())
		return
	}
	in.announce(n)
	in.forget(n.UID())
}

// gone records a proof of absence: [graph.Graph.ProveAbsent] if the object's last state is known, else ProveMissing.
func (in *Informers) gone(id graph.Identity, prove func(graph.Identity)) {
	if n, ok := in.graph.Node(id.UID); ok && n.Identity() == id {
		in.announce(n)
		delete(in.unconfirmed, id.UID)
	}
	prove(id)
}

func (in *Informers) announce(n graph.Node) {
	if in.options.OnGone != nil {
		in.options.OnGone(n)
	}
}

func (in *Informers) forget(uid types.UID) {
	in.graph.Forget(uid)
	delete(in.unconfirmed, uid)
}

// Observe takes in the reply to a request that was sent when the graph had the
// object at version before. It adds no object. The caller holds the lock.
func (in *Informers) Observe(o graph.Object, before string) {
	n, known := in.graph.Node(o.UID)
	if !known || n.Kind() != o.Kind || n.Version() != before && !older(n.Version(), o.Version) {
		return
	}
	in.store(o)
	// With nothing left to hold it, it is most likely gone. Its watch usually says so first.
	if _, asked := in.unconfirmed[o.UID]; !asked && !o.Deadline.IsZero() && len(o.Finalizers) == 0 && o.Grace == 0 {
		in.unconfirmed[o.UID] = time.Second
		in.lookups.AddAfter(o.Identity, o.Kind, 0, time.Second)
	}
}

// store puts an object that came neither from a list nor from a watch.
func (in *Informers) store(o graph.Object) {
	in.graph.Put(o)
	if k := in.kinds[o.Kind]; k != nil {
		for _, r := range k.reflectors {
			if r.namespace == "" || r.namespace == o.Namespace {
				r.saw(o.Version)
			}
		}
	}
}

// ObserveGone takes in a reply that says that an object is gone. An aggregated
// API is asked again. The caller holds the lock.
func (in *Informers) ObserveGone(id graph.Identity) {
	if _, known := in.graph.Node(id.UID); !known {
		return // the watch was quicker
	}
	if k := in.kinds[id.Kind]; k != nil && k.trusted {
		in.gone(id, in.graph.ProveMissing)
	} else {
		in.doubt(id)
	}
}
