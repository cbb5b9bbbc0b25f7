package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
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
			var failed history
			var report string
			defer func() {
				if report != "" {
					failed, report = trim(t, failed, report)
					t.Logf("the shortest history found to fail:\n%#v\n%s", failed, report)
				}
			}()
			rapid.Check(t, func(rt *rapid.T) {
				h, attempts := anyHistory.Draw(rt, "history"), 1
				if report != "" {
					attempts = attemptsToReproduce
				}
				if found := playUntilFailure(t, h, attempts); found != "" {
					failed, report = h, found
					violation, _, _ := strings.Cut(found, "\n")
					rt.Fatal(violation)
				}
			})
		})
	}
}

// Goroutines that wake at the same instant run in any order, so a history that has failed may pass.
const attemptsToReproduce = 8

func playUntilFailure(t *testing.T, h history, attempts int) (report string) {
	for i := 0; i < attempts && report == ""; i++ {
		report = play(t, h)
	}
	return report
}

// trim drops the operations that the failure does not need. rapid gives up on
// shrinking when a failure does not come every time.
func trim(t *testing.T, h history, report string) (history, string) {
	for before := -1; before != len(h.Ops); {
		before = len(h.Ops)
		for i := range slices.Backward(h.Ops) {
			shorter := h
			shorter.Ops = slices.Delete(slices.Clone(h.Ops), i, i+1)
			if found := playUntilFailure(t, shorter, attemptsToReproduce); found != "" {
				h, report = shorter, found
			}
		}
	}
	return h, report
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
