package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// DescribeStock adds the metrics of the canary.
func (m *Metrics) DescribeStock(found func() annotations.Canary) {
	for _, state := range []annotations.Evidence{annotations.Writing, annotations.Silent} {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "cascadegc_stock_collector", Help: "1 for what the canary shows of the stock collector. All 0 without evidence.",
			ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 { return oneIf(found().Stock == state) }))
	}
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "cascadegc_fence_installed", Help: "1 if the leader sees the fence's binding.",
	}, func() float64 { return oneIf(found().Fence != annotations.NoFence) }))
}
