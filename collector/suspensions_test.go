//go:build go1.25

package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestASuspensionAndItsCopyAreLoggedOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		terms := annotations.Suspension{Namespace: "shop", Reason: "restore", Requester: "ci"}
		copied, record := r.suspend(annotations.ClusterRecords, terms), r.suspend("shop", terms)
		require.Len(t, r.logged("suspension in force"), 1, "at once")
		assert.Regexp(t, `WARN.*scope="the namespace shop".*until="it is resumed" requester=ci reason=restore`, r.logged("in force")[0])
		assert.Len(t, r.gc.Status().Suspensions, 1)

		r.Remove(record, background)
		pass(time.Minute)
		assert.Len(t, r.logged(`msg="suspension`), 1, "the copy still holds")
		r.Remove(copied, background)
		pass(time.Minute)
		assert.Len(t, r.logged("suspension ended"), 1)
		assert.Len(t, r.logged(`msg="suspension`), 2)
		assert.Empty(t, r.gc.Status().Suspensions)
	})
}

func TestAnExpiredSuspensionIsLoggedAndNoLongerCounts(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		record := r.suspend(annotations.ClusterRecords, annotations.Suspension{Until: time.Now().Add(time.Hour)})
		r.suspend("shop", annotations.Suspension{Breaker: true})
		r.start()
		pass(59 * time.Minute)
		require.Len(t, r.logged(`msg="suspension in force" scope="the whole cluster"`), 1, "also one from before the start")
		pass(2 * time.Minute)
		assert.Len(t, r.logged("suspension expired"), 1)
		assert.Empty(t, r.gc.Status().Suspensions)

		r.start()
		r.Remove(record, background)
		pass(time.Minute)
		assert.Len(t, r.logged(`msg="suspension`), 2)
	})
}
