package informers_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestWaitingForATokenIsNoFaultOfAKind(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.Define(custom))
		r.server.bend(bends{discovery: func(found *kube.Discovery) { // a second version has the discovery read the CRD
			i := slices.IndexFunc(found.Resources, func(s kube.Served) bool { return s.Resource == custom.Resource })
			other := found.Resources[i]
			other.Version = "v2"
			found.Resources = append(found.Resources, other)
		}})
		owner := r.Make(widget, "owner")
		r.qps = 0.1
		r.startWith(informers.Options{BarrierTimeout: time.Second})
		require.False(t, r.holds(owner), "the limit applies")
		await := func(done func() bool) {
			for seconds := 0; !done(); seconds++ {
				require.Less(t, seconds, 1000)
				require.Empty(t, r.broken())
				pass(time.Second)
			}
		}
		await(func() bool {
			select {
			case <-r.in.Ready():
				return true
			default:
				return false
			}
		})
		for _, kind := range []kube.Resource{widget.Resource, gadget.Resource, custom.Resource} {
			r.locked(func() { assert.True(t, r.in.Synced(kind.GroupKind()), kind) })
		}

		defer r.Lag(gadget)()
		hidden := r.Make(gadget, "hidden", owner)
		r.await(owner, foreground)
		await(func() bool { return r.passed(owner) })
		assert.True(t, r.holds(hidden))
	})
}

func TestAWatchThatIsPutOffIsResumedWhenTheServerSays(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.makeGadgets(1001)
		r.refuse(apierrors.NewTooManyRequests("busy", 5), func(request memtest.Request) bool { return request.Is("watch", gadget) })
		r.start()
		made := r.Make(gadget, "made")
		pass(11 * time.Second)
		assert.Len(t, r.Requests("watch", gadget), 3)
		assert.Equal(t, []string{gadget.String()}, r.broken())

		r.Intercept(nil)
		pass(10 * time.Second)
		assert.True(t, r.holds(made))
		assert.Empty(t, r.broken())
		assert.Len(t, r.Requests("list", gadget), 2, "the two pages of the first list")
	})
}

func TestListsStandInForAWatchThatIsPutOffForLong(t *testing.T) {
	for count, after := range map[int]time.Duration{1: 5 * time.Second, 1001: 30 * time.Second} {
		withRig(t, func(t *testing.T, r *rig) {
			r.makeGadgets(count)
			r.refuse(apierrors.NewTooManyRequests("busy", 1), func(request memtest.Request) bool { return request.Is("watch", gadget) })
			r.start()
			made := r.Make(gadget, "made")
			pass(after - time.Second)
			assert.False(t, r.holds(made))
			pass(11 * time.Second)
			assert.True(t, r.holds(made))
		})
	}
}

func (r *rig) makeGadgets(count int) {
	for i := range count {
		r.Make(gadget, fmt.Sprint("g", i))
	}
}

func TestAListWaitsAsLongAsTheServerAsks(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Break(gadget, apierrors.NewTooManyRequests("busy", 10))
		r.start()
		pass(24 * time.Second)
		assert.Len(t, r.Requests("list", gadget), 3)
	})
}
