package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/lifecycle"
	"github.com/cascadegc/cascadegc/internal/marks"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

const (
	hold           = "example.com/hold"
	barrierTimeout = 30 * time.Second
	podGrace       = 600
)

var (
	pod    = memcluster.NamespacedKind("v1", "Pod")
	widget = memcluster.NamespacedKind("example.com/v1", "Widget") // served only once it is defined
	kinds  = []memcluster.Kind{
		memcluster.NamespacedKind("v1", "ConfigMap"), memcluster.NamespacedKind("batch/v1", "Job"), pod, widget,
		memcluster.ClusterKind("rbac.authorization.k8s.io/v1", "ClusterRole"),
	}
	namespaces = []string{"main", "other"}
	policies   = []metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground}
)

func kindOf(name schema.GroupKind) memcluster.Kind {
	return kinds[slices.IndexFunc(kinds, func(k memcluster.Kind) bool { return k.GroupKind() == name })]
}

// A world is a cluster, its collectors, and the users who play a history on it.
// Users' requests may be refused, as when an object is gone: that is part of the history.
type world struct {
	cluster *memcluster.Cluster
	checker *checker
	network *network
	made    []graph.Identity
	serial  int

	ctx     context.Context
	cancel  context.CancelFunc
	crash   []context.CancelFunc
	running sync.WaitGroup
}

func newWorld(h history) *world {
	builtIn := slices.DeleteFunc(append(slices.Clone(kinds), memcluster.Namespace), func(k memcluster.Kind) bool { return k == widget })
	w := &world{cluster: memcluster.New(builtIn...), checker: newChecker(), crash: make([]context.CancelFunc, h.Collectors)}
	w.network = newNetwork(h, w.checker)
	w.cluster.OnChange(w.checker.observe)
	w.ctx, w.cancel = context.WithCancel(context.Background())
	for _, name := range namespaces {
		_, _ = w.cluster.Create(memcluster.Namespace.GroupKind(), metav1.ObjectMeta{Name: name})
	}
	for i := range h.Collectors {
		w.start(i)
	}
	return w
}

func (w *world) start(i int) {
	w.serial++
	name := fmt.Sprint("collector-", w.serial)
	c, err := collector.New(kube.InProcess(w.network.connect(name, w.cluster.Client(name))), collector.Options{
		Logger: slog.New(slog.DiscardHandler), BarrierTimeout: barrierTimeout, Workers: 4,
	})
	if err != nil {
		panic(err)
	}
	ctx, cancel := context.WithCancel(w.ctx)
	w.crash[i] = cancel
	w.running.Go(func() {
		if err := c.Run(ctx); err != nil {
			w.checker.violate("%s stopped: %v", name, err)
		}
	})
}

func (w *world) stop() {
	w.cancel()
	w.running.Wait()
}

func (w *world) pick(back int) (graph.Identity, bool) {
	if len(w.made) == 0 {
		return graph.Identity{}, false
	}
	return w.made[len(w.made)-1-back%len(w.made)], true
}

func (w *world) do(o op) {
	if id, ok := w.pick(o.Object); !w.doToCluster(o) && ok {
		w.doToObject(o, id)
	}
	time.Sleep(o.Then) // in virtual time
}

func (w *world) doToCluster(o op) bool {
	kind := kinds[o.Kind].GroupKind()
	switch o.Verb {
	case create:
		w.create(o)
	case resume:
		w.resume()
	case deleteNamespace:
		all := w.cluster.Objects(memcluster.Namespace.GroupKind())
		if len(all) > 0 {
			_ = w.cluster.Delete(all[len(all)-1-o.Variant%4/3%len(all)].Identity, metav1.DeleteOptions{})
		}
	case define:
		_ = w.cluster.Define(widget)
	case undefine:
		_ = w.cluster.Undefine(widget)
	case lag:
		w.network.lag(kind)
	case expire:
		w.network.cutWatches(kind)
		w.cluster.Expire(kind)
	case breakKind:
		w.network.breakKind(kind, outage(o.Variant%int(outages)))
	case mend:
		w.network.mend()
	case flaky:
		w.network.setErrorRate(0.2)
	case crash:
		i := o.Variant % len(w.crash)
		w.checker.note("collector %d crashes", i)
		w.crash[i]()
		w.start(i)
	default:
		return false
	}
	return true
}

func (w *world) doToObject(o op, id graph.Identity) {
	edit := func(f func(*metav1.ObjectMeta)) { _ = w.cluster.Update(id, f) }
	switch o.Verb {
	case adopt:
		edit(func(meta *metav1.ObjectMeta) { meta.OwnerReferences = w.references(meta.OwnerReferences, o.Owners) })
	case disown:
		edit(func(meta *metav1.ObjectMeta) {
			if n := len(meta.OwnerReferences); n > 0 {
				meta.OwnerReferences = slices.Delete(meta.OwnerReferences, o.Variant%n, o.Variant%n+1)
			}
		})
	case remove:
		options := metav1.DeleteOptions{PropagationPolicy: &policies[o.Variant%len(policies)]}
		if o.Variant%10 == 9 {
			options.PropagationPolicy = nil
		}
		_ = w.cluster.Delete(id, options)
	case stop:
		grace := []int64{20, 1, 0}[o.Variant%3]
		text, _ := marks.Deletion{ID: fmt.Sprint(time.Now()), UID: id.UID, Grace: grace, Deadline: time.Now().Add(time.Duration(grace) * time.Second)}.Encode()
		edit(func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, marks.DeletionKey, text) })
		_ = w.cluster.Delete(id, metav1.DeleteOptions{PropagationPolicy: &policies[0]})
	case release:
		w.release(id)
	case protect:
		edit(func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, marks.Protect, "true") })
	case suspend:
		w.suspend(id, o.Variant)
	case churn:
		w.running.Go(func() {
			for range 40 {
				edit(func(*metav1.ObjectMeta) {})
				time.Sleep(7 * time.Millisecond)
			}
		})
	default:
	}
}

// create draws on few names, so that they are used again.
func (w *world) create(o op) {
	kind := kinds[o.Kind]
	meta := metav1.ObjectMeta{Name: fmt.Sprint("n", o.Object), OwnerReferences: w.references(nil, o.Owners)}
	if kind.Namespaced {
		meta.Namespace = namespaces[o.Variant%7/6]
	}
	meta.Finalizers = map[int][]string{2: {hold}, 5: {hold}, 8: {hold}, 7: {graph.FinalizerOrphan}, 10: {graph.FinalizerForeground}}[o.Variant%12]
	traits := lifecycle.TraitsOf(kind.GroupKind())
	traits.Running, traits.DefaultGrace = kind == pod, podGrace
	if made, err := w.cluster.CreateWith(kind.GroupKind(), meta, traits); err == nil {
		w.made = append(w.made, made.Identity)
	}
}

func (w *world) references(refs []metav1.OwnerReference, owners []owner) []metav1.OwnerReference {
	for _, owner := range owners {
		id, ok := w.pick(owner.Object)
		if !ok {
			continue
		}
		switch owner.Flaw {
		case wrongUID:
			id.UID += "-never"
		case wrongName:
			id.Name += "-never"
		case wrongKind:
			id.Kind = kinds[(slices.Index(kinds, kindOf(id.Kind))+1)%len(kinds)].GroupKind()
		default:
		}
		if !slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ref.UID == id.UID }) {
			refs = append(refs, metav1.OwnerReference{
				APIVersion: kindOf(id.Kind).GroupVersion().String(), Kind: id.Kind.Kind, Name: id.Name, UID: id.UID, BlockOwnerDeletion: &owner.Blocking,
			})
		}
	}
	return refs
}

// release plays the controller of a foreign finalizer, and the kubelet.
func (w *world) release(id graph.Identity) {
	o, exists := w.cluster.Get(id)
	if !exists {
		return
	}
	if slices.Contains(o.Finalizers, hold) || o.Marks != nil && o.Marks.Protected {
		_ = w.cluster.Update(id, func(meta *metav1.ObjectMeta) {
			meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(f string) bool { return f == hold })
			delete(meta.Annotations, marks.Protect)
		})
	}
	if o.Grace > 0 {
		_ = w.cluster.Delete(id, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	}
}

func (w *world) suspend(id graph.Identity, variant int) {
	s := []marks.Suspension{{Roots: []types.UID{id.UID}}, {Namespace: namespaces[0]}, {}}[variant%3]
	if variant%2 == 1 {
		s.Until = time.Now().Add(20 * time.Second)
	}
	w.serial++
	meta, _ := s.Record(marks.ClusterRecords, fmt.Sprint("suspension-", w.serial))
	_, _ = w.cluster.Create(marks.RecordKind, meta)
}

func (w *world) resume() {
	for _, record := range w.cluster.Objects(marks.RecordKind) {
		_ = w.cluster.Delete(record.Identity, metav1.DeleteOptions{})
	}
}

// finish ends the faults, and then lets go of all that holds a deletion from outside.
func (w *world) finish() {
	w.network.mend()
	w.resume()
	w.await(w.checker.lateWindDown, func() {})
	w.await(w.checker.unfinished, func() {
		for _, id := range w.made {
			w.release(id)
		}
	})
}

func (w *world) await(fault func() string, help func()) {
	for deadline := time.Now().Add(5 * time.Minute); fault() != ""; time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			w.checker.violate("five minutes after the last fault, %s", fault())
			return
		}
		help()
	}
}
