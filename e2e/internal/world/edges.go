package world

import (
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// Annotate sets one annotation.
func (w *World) Annotate(o Object, key, value string) {
	w.T.Helper()
	w.Edit(o, func(u *unstructured.Unstructured) {
		meta := metav1.ObjectMeta{Annotations: u.GetAnnotations()}
		metav1.SetMetaDataAnnotation(&meta, key, value)
		u.SetAnnotations(meta.Annotations)
	})
}

// DependOn sets cascadegc.io/depends-on, and returns the user.
func (w *World) DependOn(user Object, needed ...Object) Object {
	w.T.Helper()
	var entries []string
	for _, o := range needed {
		name := graph.Name{Kind: o.GroupVersionKind().GroupKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
		entries = append(entries, annotations.SpellNeed(name))
	}
	w.Annotate(user, annotations.DependsOn, strings.Join(entries, ","))
	return user
}

// OwnAcross adds a blocking entry to cascadegc.io/owners, and returns the dependent.
func (w *World) OwnAcross(dependent, owner Object) Object {
	w.T.Helper()
	w.Edit(dependent, func(u *unstructured.Unstructured) {
		require.NoError(w.T, objectmeta.SetOwnerReference(owner, u, nil, objectmeta.WithBlockOwnerDeletion(true)))
	})
	return dependent
}

// AwaitVouched waits until a collector has listed the owner in the dependent's cascadegc.io/owners-seen.
func (w *World) AwaitVouched(dependent, owner Object) {
	w.T.Helper()
	w.Await("a collector vouches for the owner of "+dependent.String(), func() bool {
		return strings.Contains(w.Get(dependent).GetAnnotations()[annotations.OwnersSeenKey], string(owner.GetUID()))
	})
}

// Itself is the world's Namespace.
func (w *World) Itself() Object {
	w.T.Helper()
	found, err := w.Client.Resource(Namespace.GroupVersionResource).Get(w.T.Context(), w.Namespace, metav1.GetOptions{})
	require.NoError(w.T, err)
	return Object{found, Namespace}
}

// AllowDependents lets the objects of every namespace hold up deletions in this one.
func (w *World) AllowDependents() {
	w.T.Helper()
	w.Annotate(w.Itself(), annotations.AllowDependents, "*")
}
