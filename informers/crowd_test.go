//go:build go1.25

package informers_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestAThousandKindsOnASlowServerAreNotTakenForBroken(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for i := range 1000 {
			require.NoError(t, r.Define(memcluster.NamespacedKind("crowd.example.com/v1", fmt.Sprintf("Kind%dx", i))))
		}
		busy := make(chan struct{}, 1)
		r.Intercept(func(_ context.Context, request memtest.Request) error { // two hundred lists a second, one after another
			if request.Verb == "list" {
				busy <- struct{}{}
				time.Sleep(5 * time.Millisecond)
				<-busy
			}
			return nil
		})
		r.start()

		<-r.in.Ready()
		assert.Empty(t, r.broken())
	})
}
