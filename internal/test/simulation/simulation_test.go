//go:build go1.25

package simulation

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestPromisesHoldInRandomHistories(t *testing.T) {
	histories, first := setting(t, "CASCADEGC_HISTORIES", 2000), setting(t, "CASCADEGC_SEED", 0)
	// Little is live, so the usual pace would collect garbage in every history.
	usual := debug.SetGCPercent(1000)
	t.Cleanup(func() { debug.SetGCPercent(usual) })

	var drawn atomic.Uint64
	var failed atomic.Bool
	for shard := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			for n := drawn.Add(1); n <= histories && !failed.Load(); n = drawn.Add(1) {
				h := drawHistory(first + n - 1)
				if report := play(t, h); report != "" {
					failed.Store(true)
					h, report = shrink(t, h, report)
					t.Fatalf("history %d fails (CASCADEGC_SEED=%d). The shortest found to fail:\n%#v\n%s", n, h.Seed, h, report)
				}
			}
		})
	}
}

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, name)
	return value
}

// play returns what went wrong and how it came to that, or nothing.
func play(t *testing.T, h history) (report string) {
	synctest.Test(t, func(*testing.T) {
		w := newWorld(h)
		defer w.stop()
		for _, op := range h.Ops {
			w.do(op)
		}
		w.finish()
		report = w.checker.report()
	})
	return report
}
