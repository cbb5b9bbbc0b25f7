package informers_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

func TestAnOwnerKnownOnlyFromAGetIsPolled(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.server.bend(bends{discovery: func(found *kube.Discovery) {
			found.Resources[slices.IndexFunc(found.Resources, func(s kube.Served) bool { return s.Resource == gadget.Resource })].Verbs = []string{"get"}
		}})
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.start()
		r.ask(owner)
		require.Equal(t, propagation.Present, r.ownerOf(child))
		pass(10 * time.Minute)
		assert.Len(t, r.Requests("get", gadget), 15, "at 0, 1, 3, 7, 15, 31 and 63 seconds, and then once a minute")

		r.Remove(owner, background)
		pass(time.Minute)
		assert.Equal(t, propagation.Absent, r.ownerOf(child))
		pass(time.Hour)
		assert.Len(t, r.Requests("get", gadget), 16)
	})
}

func TestPollingEndsWhenTheWatchShowsTheOwner(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		release := r.Lag(gadget)
		owner := r.Make(gadget, "owner")
		child := r.Make(widget, "child", owner)
		r.ask(owner)
		require.Equal(t, propagation.Present, r.ownerOf(child))
		release()
		pass(time.Hour)
		assert.Len(t, r.Requests("get", gadget), 1)
	})
}

func TestOnlyARealNotFoundIsAbsence(t *testing.T) {
	for name, err := range map[string]error{
		"bare 404":    apierrors.NewGenericServerResponse(404, "GET", schema.GroupResource{}, "", "404 page not found", 0, true),
		"forbidden":   apierrors.NewForbidden(gadget.GroupResource(), "owner", errDown),
		"overloaded":  apierrors.NewTooManyRequests("busy", 1),
		"unreachable": kube.ErrUnreachable,
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				owner := r.Make(gadget, "owner")
				child := r.Make(widget, "child", owner)
				r.Remove(owner, background)
				r.Break(gadget, err)
				r.start()
				r.ask(owner)
				pass(time.Minute)
				require.Equal(t, propagation.Unknown, r.ownerOf(child))
				r.Intercept(nil)
				pass(10 * time.Second)
				assert.Equal(t, propagation.Absent, r.ownerOf(child))
			})
		})
	}
}
