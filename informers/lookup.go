package informers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/workqueue"
)

// Ask has an unknown owner looked up, once for all its dependents, and again
// until there is an answer. The caller holds the lock.
func (in *Informers) Ask(owner graph.Identity) {
	if !in.asking[owner] {
		in.asking[owner] = true
		in.lookups.Add(owner, owner.Kind, 0)
	}
}

// doubt keeps an object that is said to be gone until a look-up settles it.
func (in *Informers) doubt(id graph.Identity) {
	if _, known := in.graph.Node(id.UID); known {
		in.unconfirmed[id.UID] = 0
	}
	in.lookups.Add(id, id.Kind, 0)
}

// Add takes in an object that the caller has read, and that the watch has not shown
// or does not cover. Look-ups follow it until the watch does. The caller holds the lock.
func (in *Informers) Add(o graph.Object) {
	if _, known := in.graph.Node(o.UID); known {
		in.Observe(o, "")
	} else if !in.graph.Departed(o.Identity) {
		in.store(o)
		in.unconfirmed[o.UID] = time.Second
		in.lookups.AddAfter(o.Identity, o.Kind, 0, time.Second)
	}
}

func (in *Informers) lookUp(ctx context.Context, id graph.Identity) error {
	var wanted bool
	in.locked(func() {
		wanted = in.worthAsking(id)
		if !wanted {
			delete(in.asking, id)
		}
	})
	if !wanted {
		return nil
	}
	err := in.get(ctx, id, func(o graph.Object) {
		in.store(o)
		in.unconfirmed[o.UID] = 0
	})
	if wait, overloaded := kube.Overloaded(err); overloaded {
		return workqueue.Overload(err, wait)
	} else if err != nil {
		down := errors.Is(err, kube.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded) // the catalog says so
		if in.lookups.Failures(id) == 3 && ctx.Err() == nil && !down {
			in.log.Warn("cannot look up an owner, so its dependents stay", "owner", id.String(), "error", err)
		}
		return err
	}
	in.locked(func() {
		if delay, unconfirmed := in.unconfirmed[id.UID]; unconfirmed {
			in.unconfirmed[id.UID] = min(max(2*delay, time.Second), time.Minute)
			in.lookups.AddAfter(id, id.Kind, 0, in.unconfirmed[id.UID])
		}
	})
	return nil
}

func (in *Informers) worthAsking(id graph.Identity) bool {
	k := in.kinds[id.Kind]
	askable := k != nil && k.Namespaced == (id.Namespace != "") && !in.graph.Kind(id.Kind).Ignored
	_, unconfirmed := in.unconfirmed[id.UID]
	if n, known := in.graph.Node(id.UID); unconfirmed && known && n.Identity() == id {
		if askable && (len(k.reflectors) > 0 || in.graph.IsReferenced(id)) || k != nil && n.Marks().Suspension != nil {
			return true
		}
		in.forget(id.UID) // no watch would ever tell of its end
	}
	for e := range in.graph.ReferencesTo(id) {
		if _, resolved := e.Owner(); !resolved && e.Proof() != graph.Proven {
			return askable
		}
	}
	return false
}

// Refresh reads an object of the graph live, and brings the graph up to date
// with the answer. The caller does not hold the lock.
func (in *Informers) Refresh(ctx context.Context, id graph.Identity) error {
	return in.get(ctx, id, func(graph.Object) {})
}

// get reads an object, and calls add with the lock held if it exists and the graph lacks it.
func (in *Informers) get(ctx context.Context, id graph.Identity, add func(graph.Object)) error {
	if err := in.awaitToken(ctx); err != nil {
		return err
	}
	var k *kind
	var before string
	var epoch int
	var departed bool
	in.locked(func() {
		k, epoch, departed = in.kinds[id.Kind], in.epoch, in.graph.Departed(id)
		if n, known := in.graph.Node(id.UID); known {
			before = n.Version()
		}
	})
	if k == nil {
		return fmt.Errorf("read %s: its kind is not served", id)
	}
	o, err := in.client.Get(ctx, k.Resource, id.Namespace, id.Name)
	replaced := err == nil && o.UID != "" && o.UID != id.UID
	absent := replaced || kube.Absent(err, k.Resource, id.Name)
	switch {
	case absent:
	case err != nil:
		return fmt.Errorf("read %s: %w", id, err)
	case o.Identity != id:
		return fmt.Errorf("read %s: the server answered with %s, UID %q", id, o.Identity, o.UID)
	}

	in.lock.Lock()
	defer in.lock.Unlock()
	if epoch != in.epoch {
		return fmt.Errorf("read %s: the cluster was restored meanwhile", id)
	}
	delete(in.asking, id)
	switch n, known := in.graph.Node(id.UID); {
	case absent:
		in.gone(id, in.graph.ProveMissing)
		if replaced && o.Phase() == graph.Live {
			in.graph.ProveReplaced(id)
		}
	case !known && !departed && in.graph.Departed(id): // its end has overtaken the reply
		in.Ask(id) // for a dependent that has come since
	case !known:
		add(o)
	case n.Identity() != id:
		in.graph.Alias(id)
	default:
		in.Observe(o, before)
	}
	return nil
}
