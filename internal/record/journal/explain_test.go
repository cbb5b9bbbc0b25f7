//go:build go1.25

package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
)

var widget = memtest.Widget

// A rig is a collector with a journal, on an in-memory cluster.
type rig struct {
	*memtest.Cluster
	t       *testing.T
	options Options
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, &rig{memtest.New(t), t, roomy(t)}) })
}

func (r *rig) start(options collector.Options) (stop func()) {
	w, err := Open(r.options, quiet)
	require.NoError(r.t, err)
	options.Logger, options.OnRecord = quiet, w.Record
	gc, err := collector.New(kube.InProcess(r.Faulty()), options)
	require.NoError(r.t, err)
	return r.Go(func(ctx context.Context) error { return errors.Join(gc.Run(ctx), w.Close()) })
}

func (r *rig) request(root graph.Object, policy metav1.DeletionPropagation) {
	r.RecordDeletion(root, annotations.Deletion{Reason: "moving", Requester: "ci"})
	r.Remove(root, policy)
}

func summary(e Entry) string {
	parts := []string{string(e.Step), string(e.DeletedBy)}
	for _, owner := range e.Owners {
		parts = append(parts, "<"+owner.Name)
	}
	if e.Omitted > 0 {
		parts = append(parts, fmt.Sprint("+", e.Omitted))
	}
	if e.Partial {
		parts = append(parts, "partial")
	}
	return strings.Join(strings.Fields(strings.Join(append(parts, e.Request.Requester, e.Request.Reason, e.Error), " ")), " ")
}

// written sums up the object's lines as they are on disk, before a reader completes them.
func (r *rig) written(o graph.Object) (lines []string) {
	memtest.Pass(time.Second)
	files, err := filesOf(r.options.Dir)
	require.NoError(r.t, err)
	s := scan{visit: func(e Entry) {
		if e.Object.UID == o.UID {
			lines = append(lines, summary(e))
		}
	}}
	require.NoError(r.t, s.files(r.t.Context(), files))
	return lines
}

func (r *rig) answered(o graph.Object) (lines []string) {
	for _, e := range read(r.t, r.options.Dir, Query{UID: o.UID}).Entries {
		lines = append(lines, summary(e))
	}
	return lines
}

func TestAChainCrossesNamespaces(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		withRig(t, func(t *testing.T, r *rig) {
			source, copied := r.Make(widget, "source"), r.Make(widget, "team/copy")
			r.Annotate(copied, annotations.OwnersKey, annotations.EncodeOwners([]annotations.Owner{
				{APIVersion: source.Kind.Group + "/v1", Kind: source.Kind.Kind, Namespace: source.Namespace, Name: source.Name, UID: source.UID},
			}))
			r.start(collector.Options{CrossNamespaceOwners: true})
			memtest.Pass(time.Second)
			r.request(source, policy)
			assert.Equal(t, []string{"delete <source ci moving", "gone collector <source ci moving"}, r.written(copied), policy)
			assert.Equal(t, source.Namespace, read(t, r.options.Dir, Query{UID: copied.UID}).Entries[0].Owners[0].Namespace)
		})
	}
}

func TestAChainReachesTheRootAndItsRequest(t *testing.T) {
	for policy, ofRoot := range map[metav1.DeletionPropagation][]string{
		background: {"gone other ci moving"},
		foreground: {"remove-finalizer ci moving", "gone other ci moving"},
	} {
		for _, delay := range []time.Duration{0, time.Millisecond} {
			withRig(t, func(t *testing.T, r *rig) {
				root := r.Make(widget, "root", r.Make(widget, "staying"))
				leaf := r.Make(widget, "leaf", r.Make(memtest.Gadget, "middle", root))
				r.SlowReplies(delay)
				r.start(collector.Options{})
				r.request(root, policy)
				assert.Equal(t, []string{"delete <middle <root ci moving", "gone collector <middle <root ci moving"}, r.written(leaf), policy)
				assert.Equal(t, ofRoot, r.written(root))
			})
		}
	}
}

func TestAnOwnerThatStaysIsNoCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		staying, leaving, orphaning := r.Make(widget, "staying"), r.Make(widget, "leaving"), r.Make(widget, "orphaning")
		scaledDown, shared := r.Make(widget, "scaled-down", staying), r.Make(widget, "shared", staying, r.Make(widget, "staying-too"), leaving)
		freed := r.Make(widget, "freed", orphaning)
		r.RecordDeletion(staying, annotations.Deletion{Reason: "never sent"})
		r.start(collector.Options{})
		r.Remove(scaledDown, background)
		r.request(leaving, background)
		r.request(orphaning, metav1.DeletePropagationOrphan)
		assert.Equal(t, []string{"gone other"}, r.written(scaledDown))
		assert.Equal(t, []string{"drop-references <leaving ci moving"}, r.written(shared))
		r.Remove(freed, background)
		assert.Equal(t, []string{"drop-references <orphaning ci moving", "gone other"}, r.written(freed))
	})
}

func TestAClusterScopedRootAndANamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "old")
		inside, outside := r.Make(widget, "old/inside"), r.Make(widget, "outside", namespace)
		r.start(collector.Options{})
		r.request(namespace, background)
		memtest.Pass(5 * time.Second)
		for _, o := range []graph.Object{inside, outside} {
			assert.Equal(t, []string{"delete <old ci moving", "gone collector <old ci moving"}, r.written(o))
			assert.Equal(t, objectOf(namespace.Identity), read(t, r.options.Dir, Query{UID: o.UID}).Entries[0].Owners[0])
		}
	})
}

func TestBesideStockContentIsLinkedToItsNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "old")
		inside, early := r.Make(widget, "old/inside"), r.Make(widget, "old/early")
		dependent, elsewhere := r.Make(widget, "old/dependent", inside), r.Make(widget, "elsewhere")
		r.SetFinalizers(early, "example.com/hold")
		r.start(collector.Options{KeepNamespaces: true})
		r.Remove(early, background)
		synctest.Wait()
		r.request(namespace, background)
		synctest.Wait()
		r.Remove(inside, background)
		r.Remove(elsewhere, background)
		r.SetFinalizers(early)
		assert.Equal(t, []string{"gone other <old ci moving"}, r.written(inside))
		assert.Equal(t, "delete <inside <old ci moving", r.written(dependent)[0])
		assert.Equal(t, []string{"gone other"}, r.written(early))
		assert.Equal(t, []string{"gone other"}, r.written(elsewhere))
	})
}

func TestALaterDeletionOfTheOwnerIsNoCause(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		for _, restart := range []bool{false, true} {
			withRig(t, func(t *testing.T, r *rig) {
				root := r.Make(widget, "root")
				middle := r.Make(widget, "middle", root)
				early := []graph.Object{r.Make(widget, "child", root), r.Make(widget, "grandchild", middle)}
				stop := r.start(collector.Options{})
				for _, o := range early {
					r.SetFinalizers(o, "example.com/hold")
					r.Remove(o, background)
				}
				synctest.Wait()
				if restart { // after which only times are left to go by
					memtest.Pass(time.Minute)
				}
				r.request(root, policy)
				memtest.Pass(time.Minute)
				if restart {
					stop()
					r.start(collector.Options{})
				}
				for _, o := range early {
					r.SetFinalizers(o)
					memtest.Pass(time.Second)
					assert.Regexp(t, `^\[gone \w+\]$`, fmt.Sprint(r.answered(o)), "%s, restart %t", policy, restart)
				}
			})
		}
	}
}

func TestAnOwnerOutOfScopeIsNoCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		child := r.Make(widget, "child", r.Make(memtest.Gadget, "alive"))
		r.start(collector.Options{IgnoreResources: []string{memtest.Gadget.GroupResource().String()}})
		r.Remove(child, background)
		assert.Equal(t, []string{"gone other"}, r.written(child))
	})
}

func TestReplicasGiveOneAnswer(t *testing.T) {
	for _, shared := range []bool{false, true} {
		withRig(t, func(t *testing.T, r *rig) {
			root, leaderless := r.Make(widget, "root"), r.Make(widget, "leaderless")
			child := r.Make(widget, "child", root)
			standby := &rig{r.Cluster, t, roomy(t)}
			if shared {
				standby.options = r.options
			}
			standby.start(collector.Options{Standby: true})
			stop := r.start(collector.Options{})
			r.request(root, background)
			memtest.Pass(time.Second)
			stop()
			r.Remove(leaderless, background)
			memtest.Pass(time.Second)
			if !shared {
				assert.Equal(t, []string{"gone unknown <root ci moving"}, standby.answered(child))
			}
			var lines []string
			for _, e := range Join(read(t, standby.options.Dir, Query{}), read(t, r.options.Dir, Query{}), 0).Entries {
				lines = append(lines, e.Object.Name+": "+summary(e))
			}
			assert.ElementsMatch(t, []string{
				"root: gone other ci moving", "child: delete <root ci moving", "child: gone collector <root ci moving", "leaderless: gone unknown",
			}, lines)
		})
	}
}

func TestALongChainKeepsItsRoot(t *testing.T) {
	for _, policy := range []metav1.DeletionPropagation{background, foreground} {
		withRig(t, func(t *testing.T, r *rig) {
			root := r.Make(widget, "root")
			last := root
			for i := 1; i <= 30; i++ {
				last = r.Make(widget, fmt.Sprint(i), last)
			}
			r.start(collector.Options{})
			r.request(root, policy)
			assert.Equal(t, "delete <29 <28 <27 <26 <25 <24 <23 <root +22 ci moving", r.written(last)[0], policy)
		})
	}
}

func TestAReaderJoinsWhatARestartCut(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		middle := r.Make(widget, "middle", root)
		leaf := r.Make(widget, "leaf", middle)
		r.SetFinalizers(middle, "example.com/hold")
		stop := r.start(collector.Options{})
		r.request(root, background)
		memtest.Pass(time.Minute)
		stop()
		r.start(collector.Options{})
		r.SetFinalizers(middle)
		assert.Equal(t, "gone unknown <root partial", r.written(middle)[1])
		assert.Equal(t, "gone collector <root ci moving", r.answered(middle)[1])
		assert.Equal(t, "delete <middle <root partial", r.written(leaf)[0])
		assert.Equal(t, "delete <middle <root ci moving", r.answered(leaf)[0])
	})
}

func TestAStepThatIsNotMadeIsWrittenOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		child := r.Make(widget, "child", root)
		stop := r.start(collector.Options{Observe: true})
		r.Remove(root, background)
		require.Equal(t, []string{"delete <root"}, r.written(child))
		r.Annotate(child, annotations.Protect, "true")
		synctest.Wait()
		r.Annotate(child, annotations.Protect, "false")
		require.Equal(t, []string{"delete <root"}, r.written(child))
		assert.True(t, read(t, r.options.Dir, Query{UID: child.UID}).Entries[0].Observed)
		stop()

		r.Intercept(func(_ context.Context, request memtest.Request) error {
			if request.Verb == "delete" {
				return errors.New("no answer")
			}
			return nil
		})
		r.start(collector.Options{})
		memtest.Pass(time.Minute)
		r.Remove(child, background)
		assert.Equal(t, []string{"delete <root", "delete <root partial no answer", "gone unknown <root partial"}, r.written(child))
	})
}

func TestMemoryCopesWithAWideTreeAndStaysBounded(t *testing.T) {
	m := newMemory(time.Now())
	root := object("root")
	root.Marks = &graph.Marks{Deletion: &graph.Deletion{Reason: strings.Repeat("é", 1<<16)}}
	busy, waiting := object("busy", root), object("waiting", root)
	for _, o := range []graph.Object{root, busy, waiting} {
		m.explain(goneRecord(o))
	}
	leavesOf := func(owner graph.Object, count int) (last Entry) {
		for i := range count {
			last, _ = m.explain(goneRecord(object(fmt.Sprint(owner.Name, count, i), owner)))
		}
		return last
	}
	leavesOf(busy, 30_000)
	e := leavesOf(waiting, 1)
	assert.Equal(t, []Object{objectOf(waiting.Identity), objectOf(root.Identity)}, e.Owners)
	assert.Equal(t, strings.Repeat("é", 512)+"…", e.Request.Reason)

	m.full = 1000 * traceWeight
	assert.False(t, leavesOf(busy, 5000).Partial, "an owner that is in use is never forgotten")
	assert.LessOrEqual(t, len(m.young)+len(m.old), 2002)
	assert.True(t, leavesOf(waiting, 2).Partial)
}
