package collector_test

// P1: no object is collected while one of its owners exists. Doubt keeps the object.

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestADependentGoesWithItsLastOwner(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	first, second, last := s.Create(world.Secret, "first"), s.Create(world.Secret, "second"), s.Create(world.Secret, "last")
	dependent := s.Create(world.ConfigMap, "dependent", first.Blocking(), second.Blocking(), last.Blocking())

	s.Delete(first, background)
	s.AwaitOwners(dependent, second, last)
	s.Delete(second, foreground)
	s.AwaitGone(second)
	s.AwaitOwners(dependent, last)
	s.assertKept(dependent)
	s.Delete(last, background)
	s.AwaitGone(dependent)
}

func TestATerminatingOwnerStillExists(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Held(world.Secret, "owner", held)
	dependent := s.Create(world.ConfigMap, "dependent", owner.Ref())

	s.Delete(owner, background)
	s.assertKept(dependent)
	s.Release(owner)
	s.AwaitGone(dependent)
}

func TestAFailedLookUpIsNoProofOfAbsence(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	catchUp := s.proxy.Lag(world.Secret)
	var owners, dependents []world.Object
	for name, answer := range map[string]world.Fault{
		"bare-404":      world.BareNotFound,
		"nameless-404":  world.Refuse(http.StatusNotFound, metav1.StatusReasonNotFound),
		"forbidden":     world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden),
		"gone":          world.Refuse(http.StatusGone, metav1.StatusReasonGone),
		"throttled":     world.Refuse(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests),
		"server-error":  world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError),
		"lost-reply":    world.LoseReply,
		"empty-success": func(http.ResponseWriter, *http.Request, http.Handler) {},
	} {
		owner := s.Create(world.Secret, name)
		defer s.proxy.Inject(world.Any(world.Get).For(owner), answer)()
		owners, dependents = append(owners, owner), append(dependents, s.Create(world.ConfigMap, name, owner.Ref()))
	}

	for _, owner := range owners {
		s.awaitRequests(3, world.Any(world.Get).For(owner))
	}
	catchUp()
	s.assertKept(dependents...)
	assert.Empty(t, s.proxy.Requests(steps))
}

func TestAnOwnerThatNoWatchHasShownIsAskedAbout(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.proxy.Lag(world.Secret)
	owner := s.Create(world.Secret, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", owner.Ref())

	s.awaitRequests(2, world.Any(world.Get).For(owner)) // so the first answer has been acted on
	s.AssertAlive(dependent)
	s.Delete(owner, background)
	s.AwaitGone(dependent)
}

func TestAWriteFromAStaleGraphDoesNoHarm(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	old, other := s.Create(world.Secret, "old"), s.Create(world.Secret, "other")
	adopted, freed := s.Create(world.ConfigMap, "adopted", old.Ref()), s.Create(world.ConfigMap, "freed", old.Ref())
	replaced := s.Create(world.ConfigMap, "replaced", old.Ref())
	reordered := s.Create(world.ConfigMap, "reordered", old.Ref(), other.Ref())
	s.gc.AwaitSettled()

	catchUp := s.proxy.Lag(world.ConfigMap)
	s.setOwners(adopted, old.Ref(), other.Ref())
	s.setOwners(freed)
	s.setOwners(reordered, other.Ref(), old.Ref())
	s.Delete(replaced, background)
	replacement := s.Create(world.ConfigMap, replaced.GetName())
	s.Delete(old, background)

	for _, o := range []world.Object{adopted, freed, replaced, reordered} {
		s.awaitRequests(1, steps.For(o))
	}
	s.AwaitOwners(adopted, other)
	s.AwaitOwners(reordered, other)
	catchUp()
	s.assertKept(adopted, freed, replacement, reordered)
}

func TestARelistTellsOwnersApartByUID(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	stays, goes, returns := s.Create(world.Secret, "stays"), s.Create(world.Secret, "goes"), s.Create(world.Secret, "returns")
	kept := s.Create(world.ConfigMap, "kept", stays.Ref())
	lost, stale := s.Create(world.ConfigMap, "lost", goes.Ref()), s.Create(world.ConfigMap, "stale", returns.Ref())
	s.gc.AwaitSettled()

	s.proxy.Lag(world.Secret)
	s.Delete(goes, background)
	s.Delete(returns, background)
	fresh := s.Create(world.ConfigMap, "fresh", s.Create(world.Secret, returns.GetName()).Ref())
	watches := world.Any(world.Watch).Of(world.Secret)
	mend := s.proxy.Inject(watches, world.Refuse(http.StatusGone, metav1.StatusReasonExpired))
	s.proxy.Cut(watches)

	s.AwaitGone(lost, stale)
	mend()
	s.assertKept(kept, fresh)
}

func TestAnObjectThatNeverStopsChangingIsCollected(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	owner := s.Create(world.Secret, "owner")
	busy := s.Create(world.ConfigMap, "busy", owner.Ref())
	var edits atomic.Int64
	s.proxy.Inject(steps.For(busy), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		patch := fmt.Appendf(nil, `{"data": {"edits": "%d"}}`, edits.Add(1))
		_, err := s.API(busy).Patch(r.Context(), busy.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		assert.NoError(t, err)
		server.ServeHTTP(w, r)
	})

	s.Delete(owner, background)
	s.AwaitGone(busy)
	assert.EqualValues(t, 4, edits.Load(), "three conflicts, then a DELETE on the UID alone")
}
