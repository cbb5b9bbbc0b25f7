package collector_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestRunLeavesNoGoroutine(t *testing.T) {
	s := newStage(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s.gc = world.StartCollector(t, world.Plane.Config, collector.Options{})
	defer s.gc.Stop()

	// It is stopped with a kind retired, a deletion under way and an Event still to send.
	widget, definition := s.Define("v1")
	dependent := s.Create(world.ConfigMap, "dependent", s.Create(widget, "owner").Ref())
	s.gc.AwaitSettled()
	s.Delete(definition, background)
	s.AwaitGone(dependent)
	owner := s.Create(world.Secret, "owner")
	blocker := s.Held(world.ConfigMap, "blocker", held, owner.Blocking())
	s.Delete(owner, foreground)
	s.AwaitTerminating(blocker)
}

func TestSeveralCollectorsShareAProcessAndACluster(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	others := []*world.Collector{s.Collect(world.Plane.Config, collector.Options{}), s.Collect(world.Plane.Config, collector.Options{})}
	waiting, orphaning, keeper := s.Create(world.Secret, "waiting"), s.Create(world.Secret, "orphaning"), s.Create(world.Secret, "keeper")
	s.createMany("doomed", 20, waiting.Blocking())
	s.createMany("shared", 20, waiting.Blocking(), orphaning.Ref(), keeper.Ref())

	s.Delete(waiting, foreground)
	s.Delete(orphaning, orphan)
	s.AwaitGone(waiting, orphaning)
	left := s.list(world.ConfigMap)
	assert.Len(t, left, 20)
	for _, o := range left {
		assert.Equal(t, []metav1.OwnerReference{keeper.Ref()}, o.GetOwnerReferences(), o.GetName())
	}

	for _, other := range others {
		other.Stop()
	}
	s.checkBackgroundGoesOn()
}

func TestACollectorRunsInAControllerManager(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	log.SetLogger(logr.Discard())
	controllers, err := manager.New(world.Plane.Config, manager.Options{Metrics: server.Options{BindAddress: "0"}})
	require.NoError(t, err)
	gc, err := collector.New(controllers.GetConfig(), collector.Options{Namespaces: []string{s.Namespace}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	require.NoError(t, controllers.Add(gc))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var running errgroup.Group
	running.Go(func() error { return controllers.Start(ctx) })
	s.checkBackgroundGoesOn()
	stop()
	require.NoError(t, running.Wait())
	assert.ErrorContains(t, gc.Run(t.Context()), "already been run")
}
