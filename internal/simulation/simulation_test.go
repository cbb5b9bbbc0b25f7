package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPromisesHoldInRandomHistories(t *testing.T) {
	histories := 2000
	if text := os.Getenv("CASCADEGC_HISTORIES"); text != "" {
		var err error
		histories, err = strconv.Atoi(text)
		require.NoError(t, err, "CASCADEGC_HISTORIES")
	}
	shards := runtime.GOMAXPROCS(0)
	require.NoError(t, flag.Set("rapid.checks", strconv.Itoa((histories+shards-1)/shards)))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))

	for shard := range shards {
		t.Run(fmt.Sprint("shard", shard), func(t *testing.T) {
			t.Parallel()
			attempts := 1
			rapid.Check(t, func(rt *rapid.T) {
				h := anyHistory.Draw(rt, "history")
				for range attempts {
					if report := play(t, h); report != "" {
						// Goroutines that wake at the same instant run in any order, so
						// while shrinking, a history gets several chances to fail.
						attempts = 5
						rt.Fatal(report)
					}
				}
			})
		})
	}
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
