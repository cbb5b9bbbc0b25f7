package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/cascadegc/cascadegc/internal/record/trash"
)

// DescribeTrash adds the metrics of a trash.
func (m *Metrics) DescribeTrash(status func() trash.Status) {
	gauge := func(name, help string, value func() float64) {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value))
	}
	counter := func(name, help string, count func() int) {
		value := func() float64 { return float64(count()) }
		m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, value))
	}
	gauge("cascadegc_trash_recording", "1 while deletions are being kept, by this process or one that shares its folder.",
		func() float64 {
			if status().Failure != nil {
				return 0
			}
			return 1
		})
	gauge("cascadegc_trash_size_bytes", "The size of the trash's entries.", func() float64 { return float64(status().Size) })
	gauge("cascadegc_trash_unreadable_kinds", "Watches of the trash that fail.",
		func() float64 { return float64(status().Unreadable) })
	counter("cascadegc_trash_kept_objects_total", "Objects that were put in the trash.", func() int { return status().Kept })
	counter("cascadegc_trash_lost_objects_total", "Objects that went unseen, and whose content the server no longer had.",
		func() int { return status().Lost })
	counter("cascadegc_trash_evicted_objects_total", "Objects that were removed early, for the limit of size.",
		func() int { return status().Evicted })
	counter("cascadegc_trash_gaps_total", "Stretches of one kind that no watch showed.", func() int { return status().Gaps })
}
