package graceful

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestWithNoCollectorTheCallerKeepsToTheOrderAndCrossesNamespaces(t *testing.T) {
	s, team := parallelStage(t), world.New(t)
	root := s.Create(world.ConfigMap, "root")
	operator := s.Create(world.BoundPod, "operator", root.Blocking())
	user := s.DependOn(s.Create(world.BoundPod, "user", root.Blocking()), operator)
	first, second := s.Create(world.BoundPod, "first", root.Blocking()), s.Create(world.BoundPod, "second", root.Blocking())
	s.DependOn(first, second)
	s.DependOn(second, first)
	elsewhere := team.OwnAcross(team.Create(world.BoundPod, "elsewhere"), root)
	shared := s.OwnAcross(s.Create(world.BoundPod, "shared", root.Blocking()), team.Create(world.ConfigMap, "keeper"))

	stop := s.start("cancel", "cm/root", "--cross-namespace-owners", "--wait")
	for _, pod := range []world.Object{user, first, second, elsewhere} {
		assert.EqualValues(t, 1, s.grace(pod))
	}
	s.AssertAlive(operator, shared)
	s.finish(user)
	assert.EqualValues(t, 1, s.grace(operator))
	s.AssertAlive(shared)
	stop.Kill()
}

func TestAWaitIncludesADependentElsewhere(t *testing.T) {
	s, team := parallelStage(t), world.New(t)
	source := s.Create(world.Secret, "source")
	copied := team.OwnAcross(team.Held(world.Secret, "copy", []string{world.Hold}), source)
	world.StartCollector(t, world.Plane.Config, collector.Options{
		Namespaces: []string{s.Namespace, team.Namespace}, CrossNamespaceOwners: true,
	}).AwaitSettled()

	timedOut := s.exits(1, "delete", "secret/source", "--cross-namespace-owners", "--yes", "--wait", "--timeout=1s")
	assert.Contains(t, timedOut.Stderr.String(), "waiting for Secret "+team.Namespace+"/copy")
	s.AwaitTerminating(copied)
}
