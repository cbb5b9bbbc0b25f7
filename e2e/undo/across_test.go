package undo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func annotated(owners ...world.Object) (entries []annotations.Owner) {
	for _, o := range owners {
		entries = append(entries, annotations.Owner{
			APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName(), UID: o.GetUID(),
		})
	}
	return entries
}

// The test does a collector's part, so as to choose which references are dropped and which are left dangling.
func TestAnnotatedOwnersCountInOtherNamespaces(t *testing.T) {
	t.Parallel()
	s, elsewhere := newStage(t), newStage(t)
	own := func(o world.Object, owners ...world.Object) world.Object {
		s.Edit(o, func(u *unstructured.Unstructured) {
			annotations.SetOwners(u, annotations.EncodeOwners(annotated(owners...)))
		})
		return o
	}
	seenOn := func(o world.Object) map[string]string {
		return map[string]string{annotations.OwnersSeenKey: annotations.OwnersSeen{UID: o.GetUID()}.Encode()}
	}
	root, keeper := s.Create(world.Secret, "root"), elsewhere.Create(world.Secret, "keeper")
	replica := elsewhere.Create(world.Secret, "replica")
	s.Edit(replica, func(u *unstructured.Unstructured) { u.SetAnnotations(seenOn(replica)) })
	own(replica, root)
	below := elsewhere.Create(world.ConfigMap, "below", replica.Ref())
	shared, dangling := own(elsewhere.Create(world.ConfigMap, "shared"), keeper, root), own(s.Create(world.ClusterRole, "role"), root)
	copied := own(elsewhere.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "copied", Annotations: seenOn(replica)}), root)
	untouched := s.holder(copied)

	for _, o := range []world.Object{root, replica, below} {
		s.Delete(o, background)
	}
	own(shared, keeper)
	s.undo(root)

	root = s.holder(root)
	assert.Equal(t, annotated(root), annotations.OwnersOf(s.holder(replica)))
	s.AwaitOwners(s.holder(below), s.holder(replica))
	assert.Equal(t, annotated(keeper, root), annotations.OwnersOf(s.holder(shared)))
	assert.Equal(t, annotated(root), annotations.OwnersOf(s.holder(dangling)))
	assert.Equal(t, untouched.Object, s.holder(copied).Object)

	s.Delete(s.holder(replica), background)
	elsewhere.undo(replica)
	assert.Equal(t, annotated(root), annotations.OwnersOf(s.holder(replica)), "its owner is outside the namespace that was read")
}
