package gctest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/graph"
)

// Remaining lets the cluster settle, and returns the names of the objects that
// are still there, terminating or not, in the order of [Tree.Names].
func (l *Loaded) Remaining() []string {
	l.cluster.t.Helper()
	l.cluster.Settle()
	var names []string
	for i, o := range l.read() {
		if o != nil {
			names = append(names, l.tree.members[i].name)
		}
	}
	return names
}

// String gives the tree's text as it was loaded, with a comment on each object
// that is now gone, is terminating, or has lost an owner reference.
func (l *Loaded) String() string {
	l.cluster.t.Helper()
	return l.describe(l.read())
}

// AssertRemoves deletes an object, and checks that it and the named others go,
// and that no other object of the tree goes or starts to terminate.
func (l *Loaded) AssertRemoves(name string, policy metav1.DeletionPropagation, others ...string) bool {
	l.cluster.t.Helper()
	doomed := l.set(append([]string{name}, others...))
	l.cluster.Settle()
	before := l.read()
	l.Delete(name, policy)
	return l.assert(fmt.Sprintf("deleting %s (%s)", name, policy), func(now snapshot, i int) string {
		switch {
		case doomed[i] && before[i] == nil:
			return "was gone before"
		case doomed[i] && now[i] != nil:
			return "should be gone"
		case !doomed[i] && before[i] != nil && now[i] == nil:
			return "should have stayed"
		case isLive(before[i]) && now[i] != nil && !isLive(now[i]):
			return "should not be terminating"
		}
		return ""
	})
}

// AssertRemaining lets the cluster settle, and checks that exactly the named
// objects are still there, terminating or not.
func (l *Loaded) AssertRemaining(names ...string) bool {
	l.cluster.t.Helper()
	kept := l.set(names)
	return l.assert("what remains", func(now snapshot, i int) string {
		switch {
		case kept[i] && now[i] == nil:
			return "should have stayed"
		case !kept[i] && now[i] != nil:
			return "should be gone"
		}
		return ""
	})
}

// AssertNoLeaks lets the cluster settle, and checks that no object of the tree
// is still terminating or refers to one that is gone.
func (l *Loaded) AssertNoLeaks() bool {
	l.cluster.t.Helper()
	return l.assert("leaks", func(now snapshot, i int) string {
		if now[i] == nil {
			return ""
		}
		if !isLive(now[i]) {
			return "is still terminating"
		}
		for _, owner := range l.tree.members[i].owners {
			if now[owner.to] == nil && l.refersTo(now[i], owner) {
				return "outlives its owner " + l.tree.members[owner.to].name
			}
		}
		return ""
	})
}

func isLive(o *graph.Object) bool { return o != nil && o.Phase() == graph.Live }

func (l *Loaded) refersTo(o *graph.Object, owner link) bool {
	return slices.ContainsFunc(o.Owners, func(ref graph.Reference) bool { return ref.UID == l.ids[owner.to].UID })
}

func (l *Loaded) set(names []string) map[int]bool {
	l.cluster.t.Helper()
	members := map[int]bool{}
	for _, name := range names {
		members[l.find(name)] = true
	}
	return members
}

// assert fails the test if fault says anything about any member.
func (l *Loaded) assert(subject string, fault func(now snapshot, member int) string) bool {
	c := l.cluster
	c.t.Helper()
	c.Settle()
	var now snapshot
	var faults []string
	var faulty []int
	const interval = 50 * time.Millisecond
	// The only error is the timeout, and the faults say more.
	_ = wait.PollUntilContextTimeout(context.Background(), interval, c.timeout, true, func(context.Context) (bool, error) {
		now, faults, faulty = l.read(), nil, nil
		for i, m := range l.tree.members {
			if text := fault(now, i); text != "" {
				faults, faulty = append(faults, m.name+" "+text+"\n"), append(faulty, i)
			}
		}
		return len(faults) == 0 || c.settle != nil, nil
	})
	if len(faults) == 0 {
		return true
	}
	sections := []string{shortened(strings.Join(faults, "")), shortened(l.describe(now))}
	if chain := l.why(now, faulty); chain != "" {
		sections = append(sections, "Why they are still there:\n"+shortened(chain))
	}
	c.t.Errorf("gctest: %s:\n%s", subject, strings.Join(sections, "\n"))
	return false
}

func (l *Loaded) describe(state snapshot) string {
	return l.tree.print(func(i int) string {
		o := state[i]
		if o == nil {
			return "gone"
		}
		var notes []string
		if !isLive(o) {
			notes = append(notes, "terminating")
			if len(o.Finalizers) > 0 {
				notes = append(notes, "held by "+strings.Join(o.Finalizers, " and "))
			}
		}
		for _, owner := range l.tree.members[i].owners {
			if !l.refersTo(o, owner) {
				notes = append(notes, "freed from "+l.tree.members[owner.to].name)
			}
		}
		return strings.Join(notes, ", ")
	})
}

// shortened keeps a failure readable when the tree is huge.
func shortened(text string) string {
	const mostLines = 200
	lines := strings.SplitAfterN(text, "\n", mostLines+1)
	if len(lines) <= mostLines || lines[mostLines] == "" {
		return text
	}
	return fmt.Sprintf("%sand %d more lines\n", strings.Join(lines[:mostLines], ""), strings.Count(lines[mostLines], "\n"))
}
