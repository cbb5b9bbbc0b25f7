package collector_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// newClusterScene has a collector for the whole cluster, so its test cannot be parallel.
func newClusterScene(t *testing.T) *scene {
	s := newStage(t)
	s.gc = world.StartCollector(t, s.proxy.Config, collector.Options{})
	return s
}

func TestAKindComesGoesAndComesBack(t *testing.T) {
	s := newClusterScene(t)
	for range 2 {
		widget, definition := s.Define("v1")
		owner := s.Create(world.Secret, "owner")
		dependent := s.Create(widget, "dependent", owner.Ref())
		s.Delete(owner, background)
		s.AwaitGone(dependent)

		leftOver := s.Create(world.ConfigMap, "left-over", s.Create(widget, "owner").Ref())
		s.gc.AwaitSettled()
		s.Delete(definition, background)
		s.AwaitGone(definition, leftOver)

		afterwards := s.Create(world.Secret, "afterwards")
		s.Delete(afterwards, orphan) // which would wait if the kind counted as broken
		s.AwaitGone(afterwards)
	}
}

func TestAnOwnerOfAKindThatIsNotServedKeepsItsDependent(t *testing.T) {
	s := newClusterScene(t)
	dependent := s.Create(world.ConfigMap, "dependent", metav1.OwnerReference{
		APIVersion: s.Namespace + ".example.com/v1", Kind: "Widget", Name: "owner", UID: "never-existed",
	})
	assert.Contains(t, s.AwaitEvent(dependent, "OwnerRefUnresolvable").Message, "Widget."+s.Namespace)
	s.assertKept(dependent)

	s.Define("v1") // now the server can say that there is no such owner
	s.AwaitGone(dependent)
}

func TestAKindIsFollowedToANewVersion(t *testing.T) {
	s := newClusterScene(t)
	widget, definition := s.Define("v1", "v2")
	owner := s.Create(widget, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", owner.Ref())
	s.gc.AwaitSettled()

	_, err := s.API(definition).Patch(t.Context(), definition.GetName(), types.JSONPatchType,
		[]byte(`[{"op": "replace", "path": "/spec/versions/0/served", "value": false}]`), metav1.PatchOptions{})
	assert.NoError(t, err)
	s.awaitUnreadable(widget, "v1")
	s.assertKept(dependent)
	owner.Of.Version = "v2"
	s.Delete(owner, background)
	s.AwaitGone(dependent)
}

func TestTheStorageVersionNeedsNoWebhook(t *testing.T) {
	s := newStage(t)
	widget, definition := s.Define("v1", "v2") // discovery prefers v2
	owner := s.Create(world.Secret, "owner")
	s.Create(widget, "dependent", owner.Blocking())
	s.setDeadWebhook(definition, "")
	s.awaitUnreadable(widget, "v2")
	s.start(collector.Options{})

	s.Delete(owner, foreground)
	s.AwaitGone(owner)
	assert.Empty(t, s.list(widget))
}

func TestAnIgnoredKindIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.start(collector.Options{IgnoreResources: []string{"serviceaccounts"}})
	owner, ignoredOwner := s.Create(world.Secret, "owner"), s.Create(world.ServiceAccount, "owner")
	ignored, dependent := s.Create(world.ServiceAccount, "ignored", owner.Blocking()), s.Create(world.ConfigMap, "dependent", ignoredOwner.Ref())

	s.Delete(owner, foreground)
	s.Delete(ignoredOwner, background)
	s.AwaitGone(owner)
	s.assertKept(ignored, dependent)
	assert.Empty(t, s.proxy.Requests(world.Any().Of(world.ServiceAccount)))
}
