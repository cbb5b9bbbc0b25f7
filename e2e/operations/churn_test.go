package operations

import (
	"flag"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

var churn = flag.Duration("churn", 3*time.Second, "how long TestChurn creates and deletes")

const (
	churnSamples = 4

	heapSlack      = 2 << 20
	goroutineSlack = 10
)

// footprint is what an idle collector holds.
type footprint struct{ heap, resident, goroutines, objects float64 }

// TestChurn keeps making namespaces, kinds and trees under new names and
// deleting them, and checks that the collector ends no larger than it began.
func TestChurn(t *testing.T) {
	in := install(t, ".")
	gc := in.start("--serve=pprof").awaitLead()
	began, rounds := time.Now(), 0
	var samples []footprint
	t.Log("elapsed  rounds  heap MiB  resident MiB  goroutines  objects")
	for i := range churnSamples {
		var namespaces []world.Object
		for due := began.Add(*churn * time.Duration(i+1) / churnSamples); len(namespaces) == 0 || time.Now().Before(due); rounds++ {
			namespaces = append(namespaces, churnOnce(t, rounds))
		}
		in.AwaitGone(namespaces...)
		s := gc.footprint()
		samples = append(samples, s)
		t.Logf("%7s  %6d  %8.1f  %12.1f  %10.0f  %7.0f", time.Since(began).Round(time.Second), rounds, s.heap/(1<<20), s.resident/(1<<20), s.goroutines, s.objects)
	}
	// The bounded caches take about 3 MiB and 150 rounds to fill, which a long run does before its first sample.
	warm, last := samples[0], samples[churnSamples-1]
	assert.LessOrEqual(t, last.heap, warm.heap+heapSlack, "live heap")
	assert.LessOrEqual(t, last.goroutines, warm.goroutines+goroutineSlack, "goroutines")
}

// churnOnce does not wait for the end of its namespace, which takes a second.
func churnOnce(t *testing.T, round int) (namespace world.Object) {
	const roundsPerKind = 10
	w := world.New(t)
	f := plant(w)
	f.fell()
	f.awaitOutcome()
	if round%roundsPerKind == 0 {
		widget, definition := w.Define("v1")
		dependent := w.Create(widget, "dependent", f.keeper.Blocking())
		w.Delete(f.keeper, foreground)
		w.AwaitGone(dependent, f.keeper)
		w.Delete(definition, background)
		w.AwaitGone(definition)
	}
	found, err := w.Client.Resource(world.Namespace.GroupVersionResource).Get(t.Context(), w.Namespace, metav1.GetOptions{})
	require.NoError(t, err)
	namespace = world.Object{Unstructured: found, Of: world.Namespace}
	w.Delete(namespace, background)
	return namespace
}

// footprint takes the least of a few readings, to leave out what is only passing.
func (r *replica) footprint() footprint {
	r.awaitMetric("cascadegc_queue_depth", 0)
	least := footprint{heap: math.Inf(1), goroutines: math.Inf(1)}
	for range 3 {
		r.page("/debug/pprof/heap?gc=1")
		m := r.metrics()
		least.heap, least.goroutines = min(least.heap, m["go_memstats_heap_alloc_bytes"]), min(least.goroutines, m["go_goroutines"])
		least.resident, least.objects = m["process_resident_memory_bytes"], m["cascadegc_graph_objects"]
	}
	require.Positive(r.w.T, min(least.heap, least.goroutines), "the runtime's metrics are served")
	return least
}
