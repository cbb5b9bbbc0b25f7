//go:build go1.25

package demo

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// show runs the demo on a fake clock, so its times are exact.
func show(t *testing.T, options Options) string {
	t.Helper()
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) { require.NoError(t, Run(t.Context(), &out, options)) })
	return out.String()
}

func TestEachPolicyTellsItsStoryInOrder(t *testing.T) {
	for cascade, story := range map[string][]string{
		"background": {
			"kubectl delete deployment/web --cascade=background",
			"0.0s  server     Deployment/web is gone",
			"↳ owner Deployment/web is gone",
			"↳ owner ReplicaSet/web-v2 is gone",
			"1.0s  kubelet    has stopped Pod/web-v2-",
			"Deployment/web         ━× 0.0s",
			"background  at 0.0s          went after it",
		},
		"foreground": {
			"makes sure that it has seen all that Deployment/web owns",
			"deletes ReplicaSet/web-v2, in the foreground too",
			"1.0s  kubelet    has stopped Pod/web-v2-",
			"takes the foregroundDeletion finalizer off ReplicaSet/web-v2",
			"1.2s  server     Deployment/web is gone",
			"Deployment/web         ━" + strings.Repeat("┄", 24) + "× 1.2s",
			"foreground  at 1.2s          went before it",
		},
		"Orphan": {
			"removes the owner reference from ReplicaSet/web-v1",
			"takes the orphan finalizer off Deployment/web",
			"└─ ReplicaSet/web-v2   " + strings.Repeat("━", barWidth) + " kept, with no owner",
			"   └─ Pod/web-v2-c     " + strings.Repeat("━", barWidth) + " kept, untouched",
			"orphan      at 0.3s          5 of 5 were kept",
		},
	} {
		t.Run(cascade, func(t *testing.T) {
			out := show(t, Options{Cascade: cascade})
			assert.Equal(t, 1, strings.Count(out, "$ kubectl"))
			rest := out
			for _, part := range story {
				var found bool
				_, rest, found = strings.Cut(rest, part)
				require.True(t, found, "%q is missing or out of order in:\n%s", part, out)
			}
		})
	}
}

func TestTheWholeDemoFitsATerminal(t *testing.T) {
	plain, colored := show(t, Options{}), show(t, Options{Color: true})
	assert.Equal(t, 3, strings.Count(plain, "$ kubectl"))
	assert.NotContains(t, plain, "\x1b")
	assert.Contains(t, colored, "\x1b")
	for line := range strings.SplitSeq(plain+regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, ""), "\n") {
		assert.LessOrEqual(t, utf8.RuneCountInString(line), pageWidth, line)
	}
}

func TestTheChartOfASlowRunIsScaledToFit(t *testing.T) {
	r, err := newRun(lessons[0])
	require.NoError(t, err)
	r.began, r.lives = time.Now(), r.lives[:1]
	r.root().deleted, r.root().gone = r.began.Add(10*time.Second), r.began.Add(30*time.Second)
	var out strings.Builder
	(&page{out: &out}).chart(r)
	assert.Contains(t, out.String(), "╷0.0s     ╷10.0s    ╷20.0s")
	assert.Contains(t, out.String(), " "+strings.Repeat("━", 11)+strings.Repeat("┄", 20)+"× 30.0s")
}

func TestAnUnknownPolicyIsRefused(t *testing.T) {
	var out strings.Builder
	assert.EqualError(t, Run(t.Context(), &out, Options{Cascade: "true"}), `--cascade is "true", and must be background, foreground or orphan`)
	assert.Empty(t, out.String())
}

// The bubble fails the test if a goroutine is left.
func TestAnInterruptEndsItAtAnyPoint(t *testing.T) {
	for after := time.Duration(0); after < 2500*time.Millisecond; after += 130 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			assert.EqualError(t, Run(ctx, io.Discard, Options{}), "interrupted", "after %s", after)
		})
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		require.NoError(t, reader.Close())
		assert.ErrorIs(t, Run(t.Context(), writer, Options{Cascade: "orphan"}), io.ErrClosedPipe)
	})
}
