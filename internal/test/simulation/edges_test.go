package simulation

import (
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// createAcross puts the object in the other namespace more often than create does.
func (w *world) createAcross(o op) {
	meta := o.meta(w.newName("across"))
	if meta.Namespace != "" {
		meta.Namespace = namespaces[o.Variant%5/2%2]
	}
	meta.Finalizers = finalizersByVariant[o.Variant%len(finalizersByVariant)]
	w.annotateOwners(&meta, o.Owners)
	w.add(kinds[o.Kind], meta)
}

// annotateOwners names no owner both ways, so that the checker can go by UIDs.
func (w *world) annotateOwners(meta *metav1.ObjectMeta, owners []owner) {
	list, _ := annotations.ParseOwners(meta.Annotations[annotations.OwnersKey])
	for i, owner := range owners {
		refs := w.references(slices.Clone(meta.OwnerReferences), owners[i:i+1])
		if len(refs) == len(meta.OwnerReferences) || annotatedIn(meta)(refs[len(refs)-1]) {
			continue
		}
		ref := refs[len(refs)-1]
		id, _ := w.pick(owner.Object)
		list = append(list, annotations.Owner{
			APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: id.Namespace, Name: ref.Name, UID: ref.UID, BlockOwnerDeletion: owner.Blocking,
		})
		annotations.SetOwners(meta, annotations.EncodeOwners(list))
	}
}

func annotatedIn(meta *metav1.ObjectMeta) func(metav1.OwnerReference) bool {
	return func(ref metav1.OwnerReference) bool {
		return strings.Contains(meta.Annotations[annotations.OwnersKey], `"`+string(ref.UID)+`"`)
	}
}

func (w *world) annotateNeeds(meta *metav1.ObjectMeta, o op) {
	var entries []string
	for _, needed := range o.Owners {
		if id, ok := w.pick(needed.Object); ok {
			entries = append(entries, annotations.SpellNeed(id.Named()))
		}
	}
	key := []string{annotations.DependsOn, annotations.ConfigDependsOn}[o.Variant%5/4]
	metav1.SetMetaDataAnnotation(meta, key, strings.Join(entries, ","))
}

// createOrdered makes a tree in which most objects depend on an earlier one. Its root is the newest to be picked.
func (w *world) createOrdered(o op) {
	d := dice{rand.New(rand.NewPCG(uint64(o.Variant), uint64(o.Object)))}
	root, ok := w.put(kinds[o.Kind], o.meta(w.newName("top")))
	if !ok {
		return
	}
	tree := []graph.Identity{root}
	for range o.Count {
		o.Kind = oneOf(d, o.Kind, d.IntN(len(kinds)))
		meta := o.meta(w.newName("part"), referenceTo(oneOf(d, root, oneOf(d, tree...)), !d.oneIn(4)))
		if len(tree) > 1 && !d.oneIn(4) {
			metav1.SetMetaDataAnnotation(&meta, annotations.DependsOn, annotations.SpellNeed(oneOf(d, tree[1:]...).Named()))
			meta.Finalizers = oneOf(d, nil, []string{hold})
		}
		if id, ok := w.add(kinds[o.Kind], meta); ok {
			tree = append(tree, id)
		}
	}
	w.made = append(w.made, root)
}
