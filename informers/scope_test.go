package informers_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

var errForbidden = apierrors.NewForbidden(gadget.GroupResource(), "", errDown)

func TestAForbiddenKindIsBrokenUnlessItIsIgnored(t *testing.T) {
	for name, c := range map[string]struct {
		options informers.Options
		ignored bool
	}{
		"by default":    {informers.Options{}, false},
		"another group": {informers.Options{Ignore: []string{"*.com", "gadgets"}}, false},
		"as forbidden":  {informers.Options{IgnoreForbidden: true}, true},
		"by resource":   {informers.Options{Ignore: []string{"gadgets.parts.example.com"}}, true},
		"by kind":       {informers.Options{Ignore: []string{"Gadget.parts.example.com"}}, true},
		"by group":      {informers.Options{Ignore: []string{"*.parts.example.com"}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				child := r.Make(widget, "child", r.Make(gadget, "owner"))
				r.Deny(true)
				r.Break(gadget, errForbidden)
				r.startWith(c.options)
				r.await(child, orphan)
				pass(time.Minute)
				assert.Equal(t, c.ignored, r.passed(child))
				assert.Equal(t, c.ignored, len(r.broken()) == 0)
				assert.Equal(t, c.ignored, r.ownerOf(child) == propagation.Unresolvable)
			})
		})
	}
}

func TestAKindComesAndGoesWithItsGrant(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		child := r.Make(widget, "child", r.Make(gadget, "owner"))
		r.startWith(informers.Options{IgnoreForbidden: true})
		r.Deny(true)
		r.Break(gadget, errForbidden)
		pass(29 * time.Second)
		require.Equal(t, propagation.Present, r.ownerOf(child))
		assert.Equal(t, []string{gadget.String()}, r.broken())
		pass(10 * time.Second)
		assert.Equal(t, propagation.Unresolvable, r.ownerOf(child))
		assert.Empty(t, r.announced())
		r.Intercept(nil)
		pass(time.Minute)
		assert.Equal(t, propagation.Present, r.ownerOf(child))
	})
}

func TestATenantNeedsOnlyItsOwnNamespaces(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Verb != "discover" && request.Verb != "review" && request.Namespace != "a" && (request.Namespace != "b" || request.Resource == gadget.Resource) {
				return errForbidden
			}
			return nil
		})
		r.Deny(true)
		inA, inB, inC := r.Make(widget, "a/owner"), r.Make(widget, "b/owner"), r.Make(widget, "c/owner")
		child := r.Make(gadget, "a/child", r.Make(memcluster.Namespace, "a"))
		r.startWith(informers.Options{Namespaces: []string{"b", "a", "a"}})
		assert.False(t, r.holds(inC))
		assert.Len(t, r.Requests("watch", widget), 2)
		assert.Equal(t, propagation.Unresolvable, r.ownerOf(child))

		r.await(inA, orphan)
		r.await(inB, orphan)
		pass(time.Minute)
		assert.True(t, r.passed(inA))
		require.False(t, r.passed(inB), "its gadgets are forbidden")
		assert.Equal(t, []string{gadget.String()}, resources(r.resultsOf("owner")[1].Broken))
	})
}
