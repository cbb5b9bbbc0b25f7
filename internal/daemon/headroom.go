package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// LimitHeadroom keeps the process's heap close to what is live, unless GOGC is set. Go would let it double.
// Most of a large heap is the graph, which has few pointers and so is quick to scan.
func LimitHeadroom() {
	if os.Getenv("GOGC") == "" {
		adjustAfterEachCycle(struct{}{})
	}
}

func adjustAfterEachCycle(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(headroomPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), adjustAfterEachCycle, struct{}{}) // garbage, so the next cycle finds it
}

// headroomPercent spares a small heap, whose cycles would otherwise take a quarter of a cascade's CPU.
func headroomPercent(live uint64) int {
	const least = 8 << 20
	return int(min(max(100*least/max(live, 1), 25), 100))
}
