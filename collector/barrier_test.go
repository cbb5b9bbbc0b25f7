//go:build go1.25

package collector_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestAForegroundDeletionBeginsBeforeTheBarrierAndEndsAfterIt(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		top := r.Make(gadget, "top")
		middle, leaf := r.Make(gadget, "middle", top), r.Make(gadget, "leaf", top)
		pod := r.Make(memtest.Pod, "pod", middle)
		r.start()
		r.Lag(widget)
		hidden := r.Make(widget, "hidden", pod)
		r.SetFinalizers(hidden, hold)
		read := make(chan struct{})
		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Is("list", widget) {
				<-read
			}
			return nil
		})

		r.Remove(top, foreground)
		require.Equal(t, []string{"leaf", "hidden"}, r.live(middle, leaf, pod, hidden))
		close(read)
		require.Empty(t, r.live(leaf, hidden))
		assert.Equal(t, []string{"top", "middle", "pod"}, r.Left(top, middle, leaf, pod))
		assert.Len(t, r.Requests("list", widget), 2, "its first list, and one round")
	})
}

func TestOnlyTheRootOfAForegroundDeletionIsRead(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		chain := []graph.Object{r.Make(gadget, "link0")}
		for i := range 10 {
			chain = append(chain, r.Make(gadget, fmt.Sprint("link", i+1), chain[i]))
		}
		r.start()
		r.SlowReplies(10 * time.Millisecond) // so the watch is always first
		r.Remove(chain[0], foreground)
		pass(time.Second)
		assert.Empty(t, r.Left(chain...))
		for _, read := range r.Requests("get", gadget) {
			if read.Name != "link0" {
				assert.Fail(t, "the reply to its DELETE shows that it waits", read.Name)
			}
		}
	})
}

func TestNamespacesThatGoTogetherShareTheirLists(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var all []graph.Object
		for i := range 30 {
			all = append(all, r.Make(memcluster.Namespace, fmt.Sprint("ns", i)))
			r.Make(gadget, fmt.Sprintf("ns%d/content", i))
		}
		bystander := r.Make(gadget, "bystander")
		r.start()
		r.Intercept(func(context.Context, memtest.Request) error { <-time.After(10 * time.Millisecond); return nil })
		for _, namespace := range all {
			r.Remove(namespace, background)
		}
		pass(10 * time.Second)
		assert.Equal(t, []string{"bystander"}, r.Left(append(all, bystander)...))
		assert.Less(t, len(r.Requests("list", widget)), 15)
	})
}
