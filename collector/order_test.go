//go:build go1.25

package collector_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

// dependOn also gives the user a finalizer, so that the order shows.
func (r *rig) dependOn(user graph.Object, needed ...graph.Object) graph.Object {
	var entries []string
	for _, o := range needed {
		entries = append(entries, annotations.SpellNeed(o.Named()))
	}
	r.Annotate(user, annotations.DependsOn, strings.Join(entries, ",\n"))
	r.SetFinalizers(user, hold)
	return user
}

// live names those of the objects that nobody has deleted.
func (r *rig) live(objects ...graph.Object) (names []string) {
	pass(5 * time.Second)
	for _, o := range objects {
		if current, exists := r.Get(o.Identity); exists && current.Phase() == graph.Live {
			names = append(names, o.Name)
		}
	}
	return names
}

func TestWhatIsNeededAndWhatItOwnsOutliveTheUser(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		withRig(t, func(t *testing.T, r *rig) {
			top := r.Make(gadget, "top")
			operator, middle := r.Make(gadget, "operator", top), r.Make(gadget, "middle", top)
			pod, database := r.Make(gadget, "pod", operator), r.dependOn(r.Make(widget, "database", middle), operator)
			r.start()
			r.Remove(top, policy)
			require.Equal(t, []string{"operator", "pod"}, r.live(operator, pod, middle, database), policy)
			assert.Contains(t, r.stuck()["operator"], "Widget.example.com shop/database depends on it")

			r.SetFinalizers(database)
			pass(time.Second)
			assert.Empty(t, r.Left(top, operator, pod), policy)
		})
	}
}

func TestANeededOwnerThatAUserDeletesKeepsItsDependents(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		operator := r.Make(gadget, "operator")
		pod, database := r.Make(gadget, "pod", operator), r.dependOn(r.Make(widget, "database"), operator)
		r.start()
		r.Lag(widget)
		r.Remove(database, background)
		r.Remove(operator, background)
		assert.Equal(t, []string{"pod"}, r.live(pod))
		assert.Contains(t, r.stuck()["pod"], "depends on its owner Gadget.parts.example.com shop/operator")
	})
}

func TestAUserThatStaysHoldsNothing(t *testing.T) {
	for name, keep := range map[string]func(*rig, graph.Object) graph.Object{
		"with no owner": func(r *rig, _ graph.Object) graph.Object { return r.Make(widget, "user") },
		"with a second owner": func(r *rig, top graph.Object) graph.Object {
			return r.Make(widget, "user", top, r.Make(widget, "other"))
		},
		"protected": func(r *rig, top graph.Object) graph.Object {
			user := r.Make(widget, "user", top)
			r.Annotate(user, annotations.Protect, "true")
			return user
		},
		"terminating in another namespace": func(r *rig, _ graph.Object) graph.Object {
			user := r.Make(widget, "elsewhere/user")
			r.SetFinalizers(user, hold)
			r.Remove(user, background)
			return user
		},
	} {
		withRig(t, func(t *testing.T, r *rig) {
			top := r.Make(gadget, "top")
			login := r.Make(gadget, "login", top)
			r.dependOn(keep(r, top), login)
			r.start()
			r.Remove(top, background)
			assert.Empty(t, r.live(login), name)
		})
	}
}

func TestAUserCountsWhoseOwnersEndNoWatchHasShown(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top, unseen := r.Make(gadget, "top"), r.Make(widget, "unseen")
		login := r.Make(gadget, "login", top)
		user := r.dependOn(r.Make(gadget, "user", unseen), login)
		r.start()
		r.Lag(widget)
		r.Remove(unseen, background)
		r.Remove(top, background)
		assert.Equal(t, []string{"login"}, r.live(login, user))
	})
}

func TestACycleOfNeedsGoesTogetherAfterItsOtherUsers(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(gadget, "top")
		a, b, c := r.Make(gadget, "a", top), r.Make(gadget, "b", top), r.Make(gadget, "c", top)
		r.dependOn(a, b)
		r.dependOn(b, c)
		r.dependOn(c, a)
		outside := r.dependOn(r.Make(widget, "outside", top), b)
		r.start()
		r.Remove(top, background)
		require.Equal(t, []string{"a", "b", "c"}, r.live(a, b, c, outside))

		r.SetFinalizers(outside)
		assert.Empty(t, r.live(a, b, c))
	})
}

func TestAnObjectThatDependsOnItsOwnerDoesNotHoldItForEver(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(gadget, "top")
		parent := r.Make(gadget, "parent", top)
		child, sibling := r.dependOn(r.Make(gadget, "child", parent), parent), r.Make(gadget, "sibling", parent)
		r.start()
		r.Remove(top, background)
		assert.Equal(t, []string{"sibling"}, r.live(parent, child, sibling))
	})
}

func TestAnAnnotationThatNoWatchHasShownCounts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.dependOn(r.Make(gadget, "first"), r.Make(gadget, "anything"))
		top := r.Make(gadget, "top")
		login, user := r.Make(gadget, "login", top), r.Make(widget, "user", top)
		r.start()
		r.Lag(widget)
		r.dependOn(user, login)
		r.Remove(top, background)
		assert.Equal(t, []string{"login"}, r.live(login, user))
	})
}

func TestARestartReadsTheUsersBeforeItDeletes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(gadget, "top")
		login := r.Make(gadget, "login", top)
		user := r.dependOn(r.Make(widget, "user", top), login)
		r.Remove(top, background)
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Is("list", widget) {
				<-time.After(time.Second)
			}
			return nil
		})
		r.start()
		assert.Equal(t, []string{"login"}, r.live(login, user))
	})
}

func TestAnOperatorKeepsItsNamespaceUntilItsObjectsAreGone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace, operator := r.Make(memcluster.Namespace, "shop"), r.Make(gadget, "operator")
		account, needed, other := r.Make(gadget, "account"), r.Make(memtest.Pod, "needed", operator), r.Make(memtest.Pod, "other")
		database := r.dependOn(r.Make(widget, "database"), operator)
		r.SetFinalizers(other, hold)
		r.SetFinalizers(needed, hold)
		all := []graph.Object{operator, account, needed, other, database}
		r.start()

		r.Remove(namespace, background)
		require.Equal(t, []string{"operator", "account", "needed", "database"}, r.live(all...))
		r.SetFinalizers(other)
		require.Equal(t, []string{"operator", "account", "needed"}, r.live(all...))
		r.SetFinalizers(database)
		require.Equal(t, []string{"operator", "account"}, r.live(all...))
		r.SetFinalizers(needed)
		pass(time.Second)
		assert.Empty(t, r.Left(append(all, namespace)...))
	})
}

func TestAClusterScopedUserHoldsANamespaceUnlessItWaitsForIt(t *testing.T) {
	for owner, left := range map[string][]string{"none": {"shop", "backend"}, "the namespace": nil, "what it needs": nil} {
		withRig(t, func(t *testing.T, r *rig) {
			namespace, backend := r.Make(memcluster.Namespace, "shop"), r.Make(gadget, "backend")
			var user graph.Object
			switch owner {
			case "the namespace":
				user = r.Make(memcluster.Namespace, "user", namespace)
			case "what it needs":
				user = r.ownAcross(r.Make(memcluster.Namespace, "user"), backend)
			default:
				user = r.Make(memcluster.Namespace, "user")
			}
			r.dependOn(user, backend)
			if owner == "none" {
				r.Remove(user, background)
			}
			r.startWith(across)
			r.Remove(namespace, background)
			pass(time.Minute)
			assert.Equal(t, left, r.Left(namespace, backend), "with %s as its owner", owner)
		})
	}
}

func TestTheOtherAnnotationCountsOnlyWithItsOption(t *testing.T) {
	for _, honoured := range []bool{false, true} {
		withRig(t, func(t *testing.T, r *rig) {
			top := r.Make(gadget, "top")
			login, user := r.Make(gadget, "login", top), r.Make(widget, "user", top)
			r.Annotate(user, annotations.ConfigDependsOn, annotations.SpellNeed(login.Named()))
			r.SetFinalizers(user, hold)
			r.startWith(collector.Options{ConfigDependsOn: honoured})
			r.Remove(top, background)
			assert.Equal(t, honoured, len(r.live(login)) == 1)
		})
	}
}

func TestABadNeedGivesAnEventAndHoldsNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(gadget, "top")
		garbled, typo := r.Make(widget, "garbled", top), r.Make(widget, "typo", top)
		r.Annotate(garbled, annotations.DependsOn, "gadget/top")
		r.Annotate(typo, annotations.DependsOn, "parts.example.com/namespaces/shop/Gadget/tpo")
		r.start()
		pass(time.Minute)
		assert.ElementsMatch(t, []string{"DependsOnInvalid garbled", "DependsOnMissing typo"}, r.events())
		r.Remove(top, background)
		assert.Empty(t, r.live(garbled, typo))
	})
}
