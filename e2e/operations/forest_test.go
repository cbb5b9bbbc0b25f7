package operations

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

var policies = []metav1.DeletionPropagation{background, foreground, orphan}

// forest is a tree for each policy, each with a dependent that a living owner shares.
type forest struct {
	*world.World
	keeper world.Object
	trees  []tree
}

type tree struct {
	policy                  metav1.DeletionPropagation
	root, shared            world.Object
	children, grandchildren []world.Object
}

func plant(w *world.World) *forest {
	w.T.Helper()
	f := &forest{World: w, keeper: w.Create(world.ConfigMap, "keeper")}
	for i, policy := range policies {
		t := tree{policy: policy, root: w.Create(world.ConfigMap, fmt.Sprint("root-", i))}
		t.shared = w.Create(world.ConfigMap, fmt.Sprint("shared-", i), t.root.Blocking(), f.keeper.Ref())
		for j := range 4 {
			child := w.Create(world.ConfigMap, fmt.Sprintf("child-%d-%d", i, j), t.root.Blocking())
			t.children, t.grandchildren = append(t.children, child), append(t.grandchildren, w.Create(world.Secret, child.GetName(), child.Blocking()))
		}
		f.trees = append(f.trees, t)
	}
	return f
}

func (f *forest) fell() {
	f.T.Helper()
	for _, t := range f.trees {
		f.Delete(t.root, t.policy)
	}
}

// fellHalfway returns with each cascade done but for its first child, whose write the proxy holds.
func (f *forest) fellHalfway(proxy *world.Proxy) (resume func()) {
	f.T.Helper()
	resume = proxy.Stall(func(r world.Request) bool {
		return slices.ContainsFunc(f.trees, func(t tree) bool { return world.Writes().For(t.children[0])(r) })
	})
	f.fell()
	for _, t := range f.trees {
		f.awaitChildren(t, 1)
		f.Await("the first child's write is sent", func() bool { return proxy.Count(world.Writes().For(t.children[0])) > 0 })
		f.AssertAlive(t.children[0], t.grandchildren[0])
		if t.policy != background {
			f.AwaitTerminating(t.root)
		}
	}
	return resume
}

func (f *forest) awaitChildren(t tree, from int) {
	f.T.Helper()
	if t.policy != orphan {
		f.AwaitGone(slices.Concat(t.children[from:], t.grandchildren[from:])...)
		return
	}
	for _, child := range t.children[from:] {
		f.AwaitOwners(child)
	}
}

// awaitOutcome checks that all that should go is gone, and that nothing else is lost.
func (f *forest) awaitOutcome() {
	f.T.Helper()
	for _, t := range f.trees {
		f.AwaitGone(t.root)
		f.awaitChildren(t, 0)
		f.AwaitOwners(t.shared, f.keeper)
	}
	for _, t := range f.trees {
		if f.AssertAlive(f.keeper, t.shared); t.policy == orphan {
			f.AssertAlive(slices.Concat(t.children, t.grandchildren)...)
		}
	}
}

// collectOne shows that a collector is at work, and has seen what came before.
func collectOne(w *world.World, name string) {
	w.T.Helper()
	owner := w.Create(world.ConfigMap, name)
	dependent := w.Create(world.Secret, name, owner.Blocking())
	w.Delete(owner, foreground)
	w.AwaitGone(dependent, owner)
}
