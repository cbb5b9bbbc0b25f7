package collector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestAClusterScopedOwnerReachesEveryNamespace(t *testing.T) {
	s, elsewhere := newClusterScene(t), world.New(t)
	s.gc.AwaitSettled()
	s.proxy.Lag(world.ConfigMap)
	s.proxy.Lag(world.Secret)
	waiting, orphaning := s.Create(world.ClusterRole, "waiting"), s.Create(world.ClusterRole, "orphaning")
	doomed := []world.Object{s.Create(world.ClusterRole, "doomed", waiting.Blocking()), elsewhere.Create(world.Secret, "doomed", waiting.Blocking())}
	freed := []world.Object{s.Create(world.ConfigMap, "freed", orphaning.Ref()), elsewhere.Create(world.ConfigMap, "freed", orphaning.Ref())}

	s.Delete(waiting, foreground)
	s.Delete(orphaning, orphan)
	s.AwaitGone(waiting, orphaning)
	for _, o := range doomed {
		assert.Nil(t, s.Get(o), "%s outlived its owner", o)
	}
	s.assertFreed(freed...)
}

func TestAReferenceAcrossNamespacesIsInvalid(t *testing.T) {
	s, elsewhere := newClusterScene(t), world.New(t)
	owner := s.Create(world.Secret, "owner")
	rightful := s.Create(world.ConfigMap, "rightful", owner.Ref())
	s.gc.AwaitSettled()
	foreign := elsewhere.Create(world.ConfigMap, "foreign", owner.Ref())
	clusterScoped := s.Create(world.ClusterRole, "cluster-scoped", owner.Blocking())

	for _, o := range []world.Object{foreign, clusterScoped} {
		event := s.AwaitEvent(o, "OwnerRefInvalidNamespace")
		assert.Equal(t, corev1.EventTypeWarning, event.Type)
		assert.Contains(t, event.Message, "owner Secret")
	}
	s.AwaitGone(foreign)
	s.assertKept(owner, rightful, clusterScoped)

	s.Delete(owner, foreground)
	s.AwaitGone(owner, rightful)
	s.assertKept(clusterScoped)
	s.Delete(clusterScoped, background)
}
