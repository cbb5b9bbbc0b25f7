//go:build go1.25

package gctest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/gctest"
)

// recorder is a test that keeps its failures to itself.
type recorder struct {
	testing.TB
	failures strings.Builder
}

func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(&r.failures, format, args...) }

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func failureOf(t *testing.T, test func(testing.TB)) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r.failures.String()
}

var shop = gctest.MustParse(`
	Deployment/web
	  ReplicaSet/web-1
	    Pod/a
	    Pod/b finalizer=example.com/hold
	  settings nonblocking
	Job/backup
	  settings
`)

func TestAFailedAssertionPrintsTheFaultsTheTreeAndWhy(t *testing.T) {
	assert.Equal(t, `gctest: deleting web (Foreground):
web should be gone
web-1 should not be terminating
a should have stayed
b should not be terminating
settings should be gone

Deployment/web  # terminating, held by foregroundDeletion
  ReplicaSet/web-1  # terminating, held by foregroundDeletion
    Pod/a  # gone
    Pod/b finalizer=example.com/hold  # terminating, held by example.com/hold
  settings nonblocking  # freed from web
Job/backup
  settings

Why they are still there:
Deployment.apps test/web: terminating: it waits in the foreground for 1 dependent
  ReplicaSet.apps test/web-1: terminating: it waits in the foreground for 1 dependent
    Pod test/b: terminating: held by the finalizer example.com/hold
ConfigMap test/settings: not deleted: owner Job.batch test/backup exists
  Job.batch test/backup: not deleted, and it has no owner
`, failureOf(t, func(tb testing.TB) {
		assert.False(t, gctest.NewFake(tb, nil).Load("test", shop).AssertRemoves("web", foreground, "settings"))
	}))
}

func TestAssertionsFail(t *testing.T) {
	for want, steps := range map[string]func(*gctest.Loaded){
		"b is still terminating":          func(l *gctest.Loaded) { l.Delete("web", background); l.AssertNoLeaks() },
		"backup should be gone":           func(l *gctest.Loaded) { l.AssertRemaining("web", "web-1", "a", "b", "settings") },
		"a should have stayed":            func(l *gctest.Loaded) { l.Delete("a", background); l.AssertRemaining(shop.Names()...) },
		"a was gone before":               func(l *gctest.Loaded) { l.Delete("a", background); l.AssertRemoves("backup", orphan, "a") },
		`no object named "typo"`:          func(l *gctest.Loaded) { l.AssertRemaining("typo") },
		"a has no finalizer":              func(l *gctest.Loaded) { l.RemoveFinalizer("a", hold) },
		`delete Pod test/a: pods "a" not`: func(l *gctest.Loaded) { l.Delete("a", background); l.Delete("a", background) },
	} {
		assert.Contains(t, failureOf(t, func(t testing.TB) { steps(gctest.NewFake(t, nil).Load("test", shop)) }), want)
	}
}

func TestAnObjectThatOutlivesItsOwnerIsALeak(t *testing.T) {
	assert.Contains(t, failureOf(t, func(t testing.TB) {
		tree := gctest.NewFake(t, nil).Load("test", gctest.MustParse("a\n  b protected"))
		tree.Delete("a", background)
		tree.AssertNoLeaks()
	}), "b outlives its owner a")
}

func TestAFailureOnAHugeTreeIsShort(t *testing.T) {
	failure := failureOf(t, func(t testing.TB) { gctest.NewFake(t, nil).Load("test", gctest.Fan(500)).AssertRemaining() })
	assert.Equal(t, 2, strings.Count(failure, "and 300 more lines\n"))
	assert.Less(t, strings.Count(failure, "\n"), 620)
}

func TestLoadingTwiceNamesTheClash(t *testing.T) {
	assert.Contains(t, failureOf(t, func(t testing.TB) {
		f := gctest.NewFake(t, nil)
		f.Load("test", shop)
		f.Load("test", shop)
	}), "create Deployment.apps test/web: deployments.apps \"web\" already exists")
}

func TestAssertionsWaitForACollectorThatIsNotOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := gctest.NewFake(t, nil)
		assert.Contains(t, failureOf(t, func(tb testing.TB) {
			tree := gctest.Connect(tb, f.Dynamic).Load("test", gctest.Chain(2))
			go func() {
				synctest.Wait() // until the assertion has looked once
				require.NoError(t, f.Clientset.CoreV1().ConfigMaps("test").Delete(t.Context(), "n0", metav1.DeleteOptions{}))
			}()
			assert.True(t, tree.AssertRemaining())
			tree.AssertRemaining("n1")
		}), "n1 should have stayed")
	})
}
