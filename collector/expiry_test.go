//go:build go1.25

package collector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

func TestAnExpiredRecordIsMarkedOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		short := r.suspend("shop", annotations.Suspension{Until: time.Now().Add(time.Minute)})
		long := r.suspend("other", annotations.Suspension{Until: time.Now().Add(time.Hour)})
		r.start()
		pass(5 * time.Minute)
		assert.Len(t, r.Requests("patch", memcluster.Lease), 1)
		assert.NotEqual(t, short.Version, r.now(short).Version)
		assert.Equal(t, long.Version, r.now(long).Version)
	})
}

func TestARecordThatWasRenewedUnseenIsNotMarked(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		record := r.suspend("shop", annotations.Suspension{Until: time.Now().Add(time.Minute)})
		r.start()
		pass(time.Second)
		r.Lag(memcluster.Lease)
		r.Annotate(record, annotations.SuspensionKey, `{"version":1}`)
		renewed := r.now(record)
		pass(2 * time.Minute)
		assert.NotEmpty(t, r.Requests("patch", memcluster.Lease))
		assert.Equal(t, renewed.Version, r.now(record).Version)
	})
}
