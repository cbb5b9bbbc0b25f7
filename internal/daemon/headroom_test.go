package daemon

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheHeadroomFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	LimitHeadroom()
	reaches := func(percent uint64) func() bool {
		return func() bool {
			runtime.GC()
			sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(sample)
			return sample[0].Value.Uint64() == percent
		}
	}
	live := make([]byte, 64<<20)
	assert.Eventually(t, reaches(25), time.Minute, time.Millisecond)
	runtime.KeepAlive(live)
	assert.Eventually(t, reaches(100), time.Minute, time.Millisecond)
}
