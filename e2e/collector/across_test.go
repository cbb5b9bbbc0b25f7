package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// startEverywhere collects the whole cluster, since a collector with fewer namespaces sees no Namespace object.
func (s *scene) startEverywhere() {
	s.gc = world.StartCollector(s.T, s.proxy.Config, collector.Options{CrossNamespaceOwners: true, AdmissionLag: time.Second})
	s.gc.AwaitSettled()
}

func TestAnAllowedDependentElsewhereCountsBehindALaggingWatch(t *testing.T) {
	s, team := newStage(t), world.New(t)
	s.AllowDependents()
	s.startEverywhere()
	s.proxy.Lag(world.ConfigMap)

	source := s.Create(world.Secret, "waits")
	copied := team.OwnAcross(team.Held(world.ConfigMap, "blocks", held), source)
	s.Delete(source, foreground)
	s.AwaitTerminating(copied)
	s.assertWaiting(source)
	s.Release(copied)
	s.gc.AwaitSettled()
	s.AwaitGone(copied, source)

	source = s.Create(world.Secret, "orphans")
	copied = team.OwnAcross(team.Create(world.ConfigMap, "freed"), source)
	s.Delete(source, orphan)
	s.AwaitGone(source)
	s.AssertAlive(copied)
	assert.Empty(t, s.Get(copied).GetAnnotations())
}

func TestADependentThatIsNotAllowedHoldsNothingUp(t *testing.T) {
	s, team := newStage(t), world.New(t)
	source := s.Create(world.Secret, "source")
	copied := team.OwnAcross(team.Held(world.ConfigMap, "copy", held), source)
	s.startEverywhere()

	s.Delete(source, foreground)
	s.AwaitGone(source)
	s.AwaitTerminating(copied)
}

func TestOnlyAnOwnerThatWasSeenHereIsCollectedForAfterARestart(t *testing.T) {
	s, team := newStage(t), world.New(t)
	s.AllowDependents()
	seen := s.Create(world.Secret, "seen")
	copied := team.OwnAcross(team.Create(world.ConfigMap, "copy"), seen)
	s.startEverywhere()
	s.AwaitVouched(copied, seen)
	s.gc.Stop()

	replica := team.Create(world.ConfigMap, "replica")
	for key, value := range s.Get(copied).GetAnnotations() {
		s.Annotate(replica, key, value)
	}
	imported := team.Create(world.ConfigMap, "imported")
	s.Annotate(imported, annotations.OwnersKey, s.Get(copied).GetAnnotations()[annotations.OwnersKey])
	s.Delete(seen, background)

	s.startEverywhere()
	s.AwaitGone(copied)
	s.assertKept(replica, imported)
}
