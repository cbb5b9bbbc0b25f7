package informers_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

// outage makes every request fail, and ends the watch of gadgets.
func (r *rig) outage(err error) {
	r.Intercept(func(context.Context, memtest.Request) error { return err })
	r.Expire(gadget.GroupKind())
}

func TestAnOutageDoesNotCountTowardsTheBarriersTimeout(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		r.outage(kube.ErrUnreachable)
		pass(time.Minute)
		hidden := r.Make(gadget, "hidden", owner)
		r.Break(gadget, apierrors.NewTooManyRequests("storage is (re)initializing", 1))
		r.await(owner, foreground)
		pass(10 * time.Second)
		require.False(t, r.passed(owner))
		r.Intercept(nil)
		pass(5 * time.Second)
		assert.True(t, r.passed(owner))
		assert.True(t, r.holds(hidden))
	})
}

func TestNoKindIsSkippedDuringAnOutage(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		r.start()
		r.Break(gadget, kube.ErrUnreachable)
		r.await(owner, foreground)
		pass(time.Millisecond)
		r.outage(kube.ErrUnreachable)
		pass(time.Minute)
		require.False(t, r.passed(owner))
		r.Break(gadget, errDown)
		pass(40 * time.Second)
		assert.True(t, r.passed(owner), "a kind that stays broken is skipped in the end")
	})
}

func TestAnOutageBehindALoadBalancerCastsDoubtOnProofs(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner := r.Make(widget, "owner")
		child := r.Make(gadget, "child", owner)
		r.start()
		r.Remove(owner, background)
		require.Equal(t, propagation.Absent, r.ownerOf(child))
		r.outage(apierrors.NewGenericServerResponse(http.StatusBadGateway, "GET", schema.GroupResource{}, "", "", 0, true))
		pass(time.Second)
		assert.Equal(t, propagation.Unknown, r.ownerOf(child))
	})
}
