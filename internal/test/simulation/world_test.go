package simulation

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// A world is a cluster, its collectors, and the users who play a history on it.
// Users' requests may be refused, as when an object is gone: that is part of the history.
type world struct {
	setup   setup
	cluster *memcluster.Cluster
	checker *checker
	network *network
	made    []graph.Identity
	backup  []backedUp
	serial  int

	ctx     context.Context
	cancel  context.CancelFunc
	running wait.Group

	mu        sync.Mutex
	processes []*process
	leader    *process
}

func newWorld(h history) *world {
	builtIn := slices.DeleteFunc(slices.Clone(faultyKinds), func(k memcluster.Kind) bool { return k == widget })
	w := &world{setup: h.Setup, cluster: memcluster.New(builtIn...), checker: newChecker(h.Setup)}
	w.network = newNetwork(h, w.checker)
	w.cluster.OnChange(w.checker.observe)
	w.ctx, w.cancel = context.WithCancel(context.Background())
	for _, name := range namespaces {
		meta := metav1.ObjectMeta{Name: name}
		if h.Setup.Allows {
			metav1.SetMetaDataAnnotation(&meta, annotations.AllowDependents, "*")
		}
		_, _ = w.cluster.Create(namespaceKind, meta)
	}
	w.processes = append(w.processes, w.start())
	if h.Setup.TwoCollectors {
		w.processes = append(w.processes, w.start())
	}
	if h.Setup.Election {
		w.running.Start(w.holdElections)
	}
	return w
}

func (w *world) stop() {
	w.cancel()
	w.running.Wait()
}

func (w *world) do(o op) {
	if id, ok := w.pick(o.Object); !w.doFault(o) && !w.doToCluster(o) && ok {
		w.doToObject(o, id)
	}
	time.Sleep(o.Then) // in virtual time
}

func (w *world) doFault(o op) bool {
	kind := faultyKinds[o.Kind].GroupKind()
	switch o.Verb {
	case lag:
		w.network.lag(kind)
	case expire:
		w.network.cutWatches(kind)
		w.cluster.Expire(kind)
	case breakKind:
		w.network.breakKind(kind, outage(o.Variant%int(forbidden)))
	case forbid:
		w.network.breakKind(kind, forbidden)
	case flaky:
		w.network.setErrorRate(0.2)
	case slow:
		w.network.setLatency([]time.Duration{300 * time.Millisecond, 2 * time.Second}[o.Variant%2])
	case mend:
		w.network.mend()
	case crash:
		w.crash(o.Variant)
	case pause:
		w.pause(time.Duration(o.Count) * time.Second)
	default:
		return false
	}
	return true
}

// finish ends the faults, and then lets go of all that holds a deletion from outside.
func (w *world) finish() {
	w.network.mend()
	w.await(w.checker.unacknowledged, func() {})
	w.resume()
	w.await(w.checker.lateWindDown, func() {})
	w.await(w.checker.unfinished, func() {
		w.liftBreaker()
		for _, saved := range w.backup {
			w.release(saved.id)
		}
	})
}

func (w *world) await(fault func() string, help func()) {
	// Each level of a tree may be held in its turn.
	patience := 5*time.Minute + 4*w.setup.RestoreHold
	for began := time.Now(); fault() != "" && !w.checker.failed(); time.Sleep(time.Second + time.Since(began)/8) {
		if time.Since(began) > patience {
			w.checker.violate("%s, %s after the last fault", fault(), patience)
			return
		}
		help()
	}
}
