package compat

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/graph"
)

// What a release stored.
const (
	journalFolder = "journal"
	snapshotFile  = "snapshot.json"
	annotatedFile = "annotated.json"
)

func TestJournalOpensWhole(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, pins string) {
		var lines []json.RawMessage
		for _, file := range glob(t, pins+"/"+journalFolder+"/*.jsonl") {
			for line := range strings.Lines(string(readFile(t, file))) {
				lines = append(lines, json.RawMessage(line))
			}
		}
		var history struct {
			Entries  []json.RawMessage
			Warnings []string
		}
		require.NoError(t, json.Unmarshal(answerOf(t, offline(pins), "history --journal "+journalFolder).Output, &history))
		assert.Empty(t, history.Warnings)
		assert.Len(t, history.Entries, len(lines)) // TestJSONOutput compares each entry
	})
}

// generation is the one member that a snapshot has and that no release has read back.
var generation = regexp.MustCompile(`"generation":\d+,`)

func TestSnapshotOpensWhole(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, pins string) {
		rewritten := answerOf(t, offline(pins), "snapshot -f "+snapshotFile).Output
		stored := generation.ReplaceAll(readFile(t, pins, snapshotFile), nil)
		assert.Empty(t, lossesIn(t, stored, rewritten, nil))
	})
}

// Not parallel: it suspends the whole cluster.
func TestAnnotationsAndLeasesOpenWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, pins string) {
		var stored []metav1.PartialObjectMetadata
		require.NoError(t, json.Unmarshal(readFile(t, pins, annotatedFile), &stored))
		require.NotEmpty(t, stored)
		w := openShop(t)
		var restored []*unstructured.Unstructured
		for _, o := range stored {
			restored = append(restored, restore(w, o))
		}

		c := world.StartCollector(t, world.Plane.Config, collector.Options{Observe: true})
		for _, o := range restored {
			var read graph.Marks
			w.Await("the collector has seen "+o.GetName(), func() (seen bool) {
				c.View(func(g *graph.Graph) {
					var n graph.Node
					n, seen = g.Node(o.GetUID())
					if seen {
						read = n.Marks()
					}
				})
				return seen
			})
			assert.Empty(t, lossesIn(t, marshal(t, meaningOf(t, o)), marshal(t, read), nil), o.GetName())
		}

		gc := program{kubeconfig: world.Plane.Kubeconfig}
		for _, command := range resumeCommands {
			before := len(listAnnotated(w, lease))
			gc.mustRun(t, strings.Fields(command)...)
			assert.Len(t, listAnnotated(w, lease), before-1, "gc %s must remove one Lease", command)
		}
	})
}

// restore creates a stored object, and puts its new UID where its annotations held the old one.
func restore(w *world.World, stored metav1.PartialObjectMetadata) *unstructured.Unstructured {
	kind := map[string]world.Kind{"ConfigMap": world.ConfigMap, "Lease": lease}[stored.Kind]
	home := &world.World{T: w.T, Client: w.Client, Namespace: stored.Namespace}
	o := home.CreateWith(kind, stored.ObjectMeta)
	home.Edit(o, func(u *unstructured.Unstructured) {
		annotations := maps.Clone(stored.Annotations)
		for key, value := range annotations {
			annotations[key] = strings.ReplaceAll(value, string(stored.UID), string(u.GetUID()))
		}
		u.SetAnnotations(annotations)
	})
	return home.Get(o)
}

// meaning has the released fields of graph.Marks, so that those added later are not compared.
type meaning struct {
	Protected  bool
	Deletion   *deletion
	Suspension *suspension
}

type deletion struct {
	ID, Reason, Requester string
	Deadline, ForceAt     time.Time
	Grace                 int64
	Acknowledged          bool
}

type suspension struct {
	Namespace, Reason string
	Roots             []types.UID
	Breaker           bool
	Until             time.Time
}

// meaningOf reads annotations as docs/formats.md says, with none of the product's code.
func meaningOf(t *testing.T, o metav1.Object) meaning {
	annotations := o.GetAnnotations()
	m := meaning{Protected: annotations[protectKey] == "true"}
	if annotations[deletionKey] != "" {
		var stored struct {
			deletion
			GracePeriodSeconds int64
		}
		require.NoError(t, json.Unmarshal([]byte(annotations[deletionKey]), &stored))
		stored.Grace, stored.Acknowledged = stored.GracePeriodSeconds, annotations[acknowledgedKey] == stored.ID
		m.Deletion = &stored.deletion
	}
	if annotations[suspensionKey] != "" {
		require.NoError(t, json.Unmarshal([]byte(annotations[suspensionKey]), &m.Suspension))
	}
	return m
}
