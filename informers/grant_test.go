package informers_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

var lease = memcluster.NamespacedKind("coordination.k8s.io/v1", "Lease")

// refuse makes the matching requests fail.
func (r *rig) refuse(err error, matches func(memtest.Request) bool) {
	r.Intercept(func(_ context.Context, request memtest.Request) error {
		if matches(request) {
			return err
		}
		return nil
	})
}

func TestA403ThatNoReviewConfirmsLeavesAKindInScope(t *testing.T) {
	for name, reviewFails := range map[string]bool{"the review allows": false, "the review is forbidden too": true} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				owner := r.Make(widget, "owner")
				r.Make(gadget, "hidden", owner)
				r.Deny(reviewFails)
				r.refuse(errForbidden, func(request memtest.Request) bool {
					return request.Resource == gadget.Resource || reviewFails && request.Verb == "review"
				})
				r.startWith(informers.Options{IgnoreForbidden: true})
				r.await(owner, orphan)
				pass(5 * time.Minute)
				assert.False(t, r.passed(owner))
				assert.Equal(t, []string{gadget.String()}, r.broken())
			})
		})
	}
}

func TestLeasesThatWereListedOutlastAnyDenial(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Define(lease))
		meta, err := annotations.Suspension{}.Record("shop", "suspension")
		require.NoError(t, err)
		record := r.Put(lease, meta)
		r.startWith(informers.Options{IgnoreForbidden: true})
		r.Deny(true)
		r.Break(lease, errForbidden)
		pass(time.Hour)
		assert.True(t, r.holds(record))
		assert.Equal(t, []string{lease.String()}, r.broken())
	})
}

func TestDiscoveryOutwaitsADenialOfWhatItOnceListed(t *testing.T) {
	for _, resource := range []kube.Resource{kube.CRDs, kube.APIServices} {
		for _, denied := range []bool{true, false} {
			withRig(t, func(t *testing.T, r *rig) {
				owner := r.Make(widget, "shop/owner")
				r.startWith(informers.Options{Namespaces: []string{"shop"}})
				r.Deny(denied)
				r.refuse(errForbidden, func(request memtest.Request) bool { return request.Resource == resource })
				r.await(owner, orphan)
				pass(29 * time.Second)
				require.False(t, r.passed(owner), resource)
				pass(time.Minute)
				assert.Equal(t, denied, r.passed(owner), resource)
			})
		}
	}
}

func TestA403AtTheStartEndsTheRunOnlyIfItLasts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.refuse(errForbidden, func(memtest.Request) bool { return true })
		r.prepare(informers.Options{})
		assert.ErrorIs(t, r.in.Run(t.Context()), errForbidden)

		r.start()
		pass(20 * time.Second)
		r.Intercept(nil)
		pass(10 * time.Second)
		assert.True(t, r.holds(r.Make(widget, "later")))
	})
}
