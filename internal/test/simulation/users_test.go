package simulation

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

const (
	hold     = "example.com/hold"
	podGrace = 600
)

var (
	policies = []metav1.DeletionPropagation{
		metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground,
	}
	finalizersByVariant = [12][]string{
		2: {hold}, 5: {hold}, 8: {hold}, 7: {graph.FinalizerOrphan}, 10: {graph.FinalizerForeground},
	}
)

// backedUp is an object as it was created.
type backedUp struct {
	id   graph.Identity
	meta metav1.ObjectMeta
}

func (w *world) pick(back int) (graph.Identity, bool) {
	if len(w.made) == 0 {
		return graph.Identity{}, false
	}
	return w.made[len(w.made)-1-back%len(w.made)], true
}

func (w *world) doToCluster(o op) bool {
	switch o.Verb {
	case create:
		w.create(o)
	case createBrood:
		w.createBrood(o)
	case createShared:
		w.createShared(o)
	case createAcross:
		w.createAcross(o)
	case createOrdered:
		w.createOrdered(o)
	case restore:
		w.restore(o)
	case resume:
		w.resume()
	case releaseBreaker:
		w.releaseBreaker(o.Variant)
	case deleteNamespace:
		if all := w.cluster.Objects(namespaceKind); len(all) > 0 {
			_ = w.cluster.Delete(all[o.Variant%4/3%len(all)].Identity, metav1.DeleteOptions{})
		}
	case define:
		_ = w.cluster.Define(widget)
	case undefine:
		_ = w.cluster.Undefine(widget)
	default:
		return false
	}
	return true
}

func (w *world) doToObject(o op, id graph.Identity) {
	edit := func(f func(*metav1.ObjectMeta)) { _ = w.cluster.Update(id, f) }
	switch o.Verb {
	case adopt:
		edit(func(meta *metav1.ObjectMeta) {
			meta.OwnerReferences = slices.DeleteFunc(w.references(meta.OwnerReferences, o.Owners), annotatedIn(meta))
		})
	case adoptAcross:
		edit(func(meta *metav1.ObjectMeta) { w.annotateOwners(meta, o.Owners) })
	case need:
		edit(func(meta *metav1.ObjectMeta) { w.annotateNeeds(meta, o) })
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
		deadline := time.Now().Add(time.Duration(grace) * time.Second)
		text, _ := annotations.Deletion{ID: fmt.Sprint(time.Now()), UID: id.UID, Grace: grace, Deadline: deadline}.Encode()
		edit(func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, annotations.DeletionKey, text) })
		_ = w.cluster.Delete(id, metav1.DeleteOptions{PropagationPolicy: &policies[0]})
	case release:
		w.release(id)
	case protect:
		edit(func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, annotations.Protect, "true") })
	case suspend:
		w.suspend(id, o.Variant)
	case churn:
		w.running.Start(func() {
			for range 25 {
				edit(func(*metav1.ObjectMeta) {})
				time.Sleep(12 * time.Millisecond)
			}
		})
	default:
	}
}

// put makes an object that later operations cannot pick.
func (w *world) put(kind memcluster.Kind, meta metav1.ObjectMeta) (graph.Identity, bool) {
	traits := apiserver.TraitsOf(kind.GroupKind())
	traits.Running, traits.DefaultGrace = kind == pod, podGrace
	made, err := w.cluster.CreateWith(kind.GroupKind(), meta, traits)
	if err == nil {
		w.backup = append(w.backup, backedUp{made.Identity, meta})
	}
	return made.Identity, err == nil
}

func (w *world) add(kind memcluster.Kind, meta metav1.ObjectMeta) (graph.Identity, bool) {
	id, ok := w.put(kind, meta)
	if ok {
		w.made = append(w.made, id)
	}
	return id, ok
}

func (o op) meta(name string, owners ...metav1.OwnerReference) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, OwnerReferences: owners}
	if kinds[o.Kind].Namespaced {
		meta.Namespace = namespaces[o.Variant%7/6]
	}
	return meta
}

// create draws on few names, so that they are used again.
func (w *world) create(o op) {
	meta := o.meta(fmt.Sprint("n", o.Object), w.references(nil, o.Owners)...)
	meta.Finalizers = finalizersByVariant[o.Variant%len(finalizersByVariant)]
	w.add(kinds[o.Kind], meta)
}

func (w *world) newName(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, "-", w.serial)
}

func (w *world) createBrood(o op) {
	if parent, ok := w.add(kinds[o.Kind], o.meta(w.newName("parent"))); ok {
		for range o.Count {
			w.put(kinds[o.Kind], o.meta(w.newName("child"), referenceTo(parent, true)))
		}
	}
}

func (w *world) createShared(o op) {
	var owners []graph.Identity
	var refs []metav1.OwnerReference
	for range o.Count {
		if id, ok := w.put(kinds[o.Kind], o.meta(w.newName("sharer"))); ok {
			owners, refs = append(owners, id), append(refs, referenceTo(id, true))
		}
	}
	if _, ok := w.add(kinds[o.Kind], o.meta(w.newName("shared"), refs...)); !ok {
		return
	}
	w.made = append(w.made, owners[0])
	if o.Variant%3 != 2 {
		owners = owners[:1]
	}
	for _, id := range owners {
		_ = w.cluster.Delete(id, metav1.DeleteOptions{PropagationPolicy: &policies[o.Variant%3%2]})
	}
}

// restore deletes an object, and creates again what is gone of its tree, with new UIDs and the old references.
func (w *world) restore(o op) {
	root, ok := w.pick(o.Object)
	if !ok {
		return
	}
	if _, exists := w.cluster.Get(root); exists {
		_ = w.cluster.Delete(root, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
		time.Sleep(o.Then)
	}
	var tree []backedUp
	inTree := map[types.UID]bool{}
	intoTree := func(ref metav1.OwnerReference) bool { return inTree[ref.UID] }
	for _, saved := range w.backup {
		if saved.id == root || slices.ContainsFunc(saved.meta.OwnerReferences, intoTree) {
			tree, inTree[saved.id.UID] = append(tree, saved), true
		}
	}
	switch o.Variant % 4 {
	case 1:
		slices.Reverse(tree)
	case 2:
		tree = tree[1:]
	}
	for _, saved := range tree {
		w.add(kindOf(saved.id.Kind), saved.meta)
	}
}

func referenceTo(id graph.Identity, blocking bool) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: kindOf(id.Kind).GroupVersion().String(), Kind: id.Kind.Kind, Name: id.Name, UID: id.UID,
		BlockOwnerDeletion: &blocking,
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
			refs = append(refs, referenceTo(id, owner.Blocking))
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
	if has(o, hold) || protected(o) {
		_ = w.cluster.Update(id, func(meta *metav1.ObjectMeta) {
			meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(f string) bool { return f == hold })
			delete(meta.Annotations, annotations.Protect)
		})
	}
	if o.Grace > 0 {
		_ = w.cluster.Delete(id, metav1.DeleteOptions{GracePeriodSeconds: ptr.To(int64(0))})
	}
}
