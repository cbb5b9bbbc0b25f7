package memcluster_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

var secrets = memcluster.NamespacedKind("v1", "Secret")

func create(t *testing.T, c *memcluster.Cluster, namespace, name string, finalizers ...string) graph.Object {
	o, err := c.Create(secrets.GroupKind(), metav1.ObjectMeta{Namespace: namespace, Name: name, Finalizers: finalizers})
	require.NoError(t, err)
	return o
}

func TestThePagesOfAListShowOneMoment(t *testing.T) {
	c := memcluster.New(secrets)
	for i := range 3 {
		create(t, c, "shop", fmt.Sprint("s", i))
	}
	first, err := c.Client("").List(t.Context(), secrets.Resource, kube.ListOptions{Limit: 2})
	require.NoError(t, err)
	assert.Equal(t, 1, first.Remaining)
	create(t, c, "shop", "too-late")

	rest, err := c.Client("").List(t.Context(), secrets.Resource, kube.ListOptions{Limit: 2, Continue: first.Continue})
	require.NoError(t, err)
	assert.Len(t, rest.Objects, 1)
	assert.Equal(t, first.Version, rest.Version)
}

func TestAWatchResumesFromItsVersionUntilThatExpires(t *testing.T) {
	c := memcluster.New(secrets)
	held := create(t, c, "shop", "held", "example.com/hold")
	create(t, c, "elsewhere", "other")
	require.NoError(t, c.Delete(held.Identity, metav1.DeleteOptions{}))
	_, err := c.Client("").Patch(t.Context(), secrets.Resource, "shop", "held", kube.RemoveFinalizer(held, "example.com/hold"))
	require.NoError(t, err)

	var events []watch.EventType
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	from := kube.WatchOptions{Namespace: "shop", Version: held.Version, Seconds: 300}
	err = c.Client("").Watch(ctx, secrets.Resource, from, func(e kube.WatchEvent) {
		events = append(events, e.Type)
		stop()
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []watch.EventType{watch.Modified, watch.Deleted}, events)

	c.Expire(secrets.GroupKind())
	assert.True(t, apierrors.IsResourceExpired(c.Client("").Watch(t.Context(), secrets.Resource, from, nil)))
}

func TestATerminatingNamespaceAdmitsNothing(t *testing.T) {
	c := memcluster.New(secrets, memcluster.Namespace)
	shop, err := c.Create(memcluster.Namespace.GroupKind(), metav1.ObjectMeta{Name: "shop"})
	require.NoError(t, err)
	require.NoError(t, c.Delete(shop.Identity, metav1.DeleteOptions{}))
	_, err = c.Create(secrets.GroupKind(), metav1.ObjectMeta{Namespace: "shop", Name: "late"})
	assert.True(t, apierrors.IsForbidden(err))
}
