package informers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/kube"
)

func fallBehind(page *kube.Page) { page.Version, page.Objects = "1", nil }

func TestAListThatIsBehindForAMomentIsAskedForAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		owner, known := r.Make(widget, "owner"), r.Make(gadget, "known")
		r.start()
		defer r.Lag(gadget)()
		hidden := r.Make(gadget, "hidden", owner)
		r.server.bend(bends{listed: fallBehind})
		r.await(owner, orphan)
		pass(time.Second)
		require.False(t, r.passed(owner))
		assert.True(t, r.holds(known))

		r.server.bend(bends{})
		pass(time.Second)
		assert.True(t, r.passed(owner))
		assert.True(t, r.holds(hidden))
		assert.Len(t, r.Requests("watch", widget), 1, "the graph was not read afresh")
	})
}

func TestAListThatStaysBehindOrFollowsAnOutageShowsARestore(t *testing.T) {
	for name, c := range map[string]struct {
		failure error
		within  time.Duration
	}{
		"it stays behind":      {errDown, 10 * time.Second},
		"it follows an outage": {kube.ErrUnreachable, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.Make(widget, "first")
				r.Make(gadget, "second")
				r.start()
				r.Break(gadget, c.failure)
				pass(100 * time.Millisecond)
				r.server.bend(bends{listed: fallBehind})
				r.Intercept(nil)
				pass(c.within)
				assert.Len(t, r.Requests("list", widget), 2, "the graph was read afresh")
			})
		})
	}
}
