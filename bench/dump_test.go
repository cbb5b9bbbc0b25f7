package bench

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

var ownDump = flag.String("dump", "", "a dump of your own for BenchmarkOwnDump, by its absolute path")

// BenchmarkOwnDump runs the traversals and the plans on real objects:
//
//	go test ./bench -run '^$' -bench OwnDump -dump "$PWD/cluster.json"
func BenchmarkOwnDump(b *testing.B) {
	if *ownDump == "" {
		b.Skip("name a dump with -dump")
	}
	inv, _, err := dump.Read(b.Context(), []string{*ownDump}, dump.Options{})
	require.NoError(b, err)
	require.NotZero(b, inv.Graph.Len(), "the dump has no objects")

	// The walks start at the first object and at the last: the owner of the most, and the most owned.
	var objects []graph.Object
	reach := map[graph.Identity]int{}
	for n := range inv.Objects() {
		objects = append(objects, n.Object())
		reach[n.Identity()] = len(slices.Collect(n.Ancestors())) - len(slices.Collect(n.Descendants()))
	}
	slices.SortStableFunc(objects, func(a, b graph.Object) int { return reach[a.Identity] - reach[b.Identity] })
	for i := range objects { // the peers have no place for an owner that is missing
		objects[i].Owners = slices.DeleteFunc(objects[i].Owners, func(ref graph.Reference) bool {
			_, held := inv.Graph.Node(ref.UID)
			return !held
		})
	}
	benchmarkStores(b, func() []graph.Object { return objects })
	benchmarkPlans(b, func() *inventory.Inventory { return inv })
}

// BenchmarkCheckDump reads and checks a List in JSON. Ten times the objects
// should leave ns/object as it is, and live-B/object far below input-B/object.
func BenchmarkCheckDump(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("objects=", size), func(b *testing.B) {
			path, bytes := writeList(b, gctest.Deployments(size, 1))
			b.SetBytes(bytes)
			var inv *inventory.Inventory
			before := liveHeap()
			for b.Loop() {
				var err error
				inv, _, err = dump.Read(b.Context(), []string{path}, dump.Options{})
				require.NoError(b, err)
				require.Equal(b, size, check.Run(inv).Summary.Objects)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/object")
			b.ReportMetric(float64(bytes)/float64(size), "input-B/object")
			b.ReportMetric((liveHeap()-before)/float64(inv.Graph.Len()), "live-B/object")
		})
	}
}

// writeList gives each object a spec and a status of about a kilobyte together.
func writeList(b *testing.B, tree *gctest.Tree) (path string, size int64) {
	path = filepath.Join(b.TempDir(), "list.json")
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	containers := strings.Repeat(`{"name": "app", "image": "example.com/shop/app:1.4.2", "ports": [{"containerPort": 8080, "protocol": "TCP"}]},`, 5)
	conditions := strings.Repeat(`{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-02T15:04:05Z"},`, 5)
	out, separator := bufio.NewWriter(file), `{"apiVersion": "v1", "kind": "List", "items": [`
	for o := range tree.Objects("bench") {
		metadata, err := json.Marshal(inventorytest.Metadata(o))
		require.NoError(b, err)
		fmt.Fprintf(out, "%s\n"+`{"apiVersion": %q, "kind": %q, "metadata": %s, "spec": {"containers": [%s{}]}, "status": {"conditions": [%s{}]}}`,
			separator, o.Kind.WithVersion("v1").GroupVersion(), o.Kind.Kind, metadata, containers, conditions)
		separator = ","
	}
	fmt.Fprint(out, "]}\n")
	require.NoError(b, out.Flush())
	info, err := file.Stat()
	require.NoError(b, err)
	return path, info.Size()
}
