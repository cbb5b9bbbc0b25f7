package differential_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
)

var quiet = gctest.WithCollector(collector.Options{Logger: slog.New(slog.DiscardHandler)})

// Where an object has two owners and something holds or orphans, the end depends
// on which owner the collector hears of first. So a tree has one or the other.

// withSharedOwners is a random tree in which nothing holds or orphans of its own accord.
func withSharedOwners(size int, seed uint64) *gctest.Tree {
	holds := regexp.MustCompile(` (protected|finalizer=orphan|finalizer=` + world.Hold + `)`)
	return gctest.MustParse(holds.ReplaceAllString(gctest.Random(size, seed).String(), ""))
}

// withHolds is a random tree with all else, cycles too, but one owner for each object.
func withHolds(size int, random *rand.Rand) *gctest.Tree {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, "%s/n%d %s\n", pick("ConfigMap", "Secret", "Pod", "Job", "Deployment", "ReplicaSet", "ClusterRole"), i,
			pick("", "", "", "", "", "", "finalizer="+world.Hold, "finalizer="+world.Hold, "finalizer=orphan", "finalizer=foregroundDeletion", "protected"))
	}
	for i := range size {
		fmt.Fprintf(&text, "n%d\n  n%d %s\n", random.IntN(min(i+3, size)), i, pick("", "", "", "nonblocking"))
	}
	return gctest.MustParse(text.String())
}

// A trial is one tree in each cluster, the real server's first.
type trial struct {
	copies  []*gctest.Loaded
	random  *rand.Rand
	history []string
}

var heldObject = regexp.MustCompile(`(n\d+) .*held by .*` + world.Hold)

func (tr *trial) step() {
	guide := tr.copies[len(tr.copies)-1]
	if held := heldObject.FindStringSubmatch(guide.String()); held != nil && tr.random.IntN(2) == 0 {
		tr.history = append(tr.history, "release "+held[1])
		for _, tree := range tr.copies {
			tree.RemoveFinalizer(held[1], world.Hold)
		}
	} else if left := guide.Remaining(); len(left) > 0 {
		name := left[tr.random.IntN(1+tr.random.IntN(len(left)))] // the early ones own more
		policy := []metav1.DeletionPropagation{"Background", "Foreground", "Foreground", "Orphan"}[tr.random.IntN(4)]
		tr.history = append(tr.history, fmt.Sprint("delete ", name, " ", policy))
		for _, tree := range tr.copies {
			tree.Delete(name, policy)
		}
	}
}

// The trials advance together, so that they share the server's waits.
func TestTreesEndAlikeOnTheServerAndOnTheFakes(t *testing.T) {
	const trees, size, steps = 16, 14, 5
	server := gctest.Start(t, world.Plane.Config, quiet, gctest.WithTimeout(world.Patience))
	w, memory := world.New(t), gctest.InMemory(t, quiet)
	names := []string{"the server", "the in-memory cluster", "the fakes' store"}
	clusters := []*gctest.Cluster{gctest.Connect(t, w.Client), memory, gctest.NewFake(t, nil).Cluster}

	trials := make([]trial, trees)
	for seed := range uint64(trees) {
		tr := &trials[seed]
		tr.random = rand.New(rand.NewPCG(seed, 1))
		tree := withSharedOwners(size, seed)
		if seed%2 == 1 {
			tree = withHolds(size, tr.random)
		}
		for _, cluster := range clusters {
			tr.copies = append(tr.copies, cluster.Load(fmt.Sprint(w.Namespace, "-", seed), tree))
		}
	}
	for range steps {
		for seed := range trials {
			trials[seed].step()
		}
		server.Settle()
		memory.Settle()
		for seed, tr := range trials {
			want := tr.copies[0].String()
			for i := 1; i < len(clusters); i++ {
				require.Equal(t, want, tr.copies[i].String(), "%s differs from %s on seed %d after %q", names[i], names[0], seed, tr.history)
			}
		}
	}
}
