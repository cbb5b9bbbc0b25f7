// Package metrics describes a collector to Prometheus. No label holds the name
// of an object, since anyone who reaches the address may read them.
package metrics

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/daemon/version"
	"github.com/cascadegc/cascadegc/propagation"
)

// Metrics counts what one collector reports. It is safe for concurrent use.
type Metrics struct {
	steps    *prometheus.CounterVec
	cascades *prometheus.HistogramVec
	barrier  prometheus.Histogram
	registry *prometheus.Registry
}

// The results of a step.
const (
	succeeded = "success"
	failed    = "error"
	observed  = "observed"
)

// New starts the common series at zero, so that a rate sees their first step.
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		steps: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cascadegc_steps_total", Help: "Writes that the rules called for.",
		}, []string{"action", "policy", "result"}),
		cascades: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "cascadegc_cascade_duration_seconds", Help: "Time from seeing a root deleted to the end of its cascade.",
			Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300, 900, 3600},
		}, []string{"policy"}),
		barrier: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "cascadegc_barrier_duration_seconds", Help: "Time that an owner waited until all its dependents had been seen.",
			Buckets: []float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
		}),
	}
	for _, policy := range []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	} {
		m.cascades.WithLabelValues(string(policy))
		m.step(propagation.Delete, policy, succeeded)
		m.step(propagation.Delete, policy, failed)
	}
	return m
}

func (m *Metrics) step(action propagation.Action, policy metav1.DeletionPropagation, result string) prometheus.Counter {
	return m.steps.WithLabelValues(strings.ReplaceAll(action.String(), " ", "_"), cmp.Or(string(policy), "none"), result)
}

// Record is for [collector.Options.OnRecord].
func (m *Metrics) Record(r collector.Record) {
	switch r.Type {
	case collector.Stepped:
		m.step(r.Action, r.Policy, resultOf(r)).Inc()
	case collector.PassedBarrier:
		m.barrier.Observe(r.Took.Seconds())
	case collector.Finished:
		m.cascades.WithLabelValues(string(policyOf(r.Object))).Observe(r.Took.Seconds())
	default:
	}
}

func resultOf(r collector.Record) string {
	switch {
	case r.Err != nil:
		return failed
	case r.Observed:
		return observed
	}
	return succeeded
}

func policyOf(root graph.Object) metav1.DeletionPropagation {
	switch root.Phase() {
	case graph.Waiting:
		return metav1.DeletePropagationForeground
	case graph.Orphaning:
		return metav1.DeletePropagationOrphan
	default:
		return metav1.DeletePropagationBackground
	}
}

// CountLostEntries adds the metric of a journal.
func (m *Metrics) CountLostEntries(lost func() int) {
	m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "cascadegc_journal_lost_entries_total", Help: "Entries that the journal dropped because its disk was slow or full.",
	}, func() float64 { return float64(lost()) }))
}

// Handler serves the counts, the collector's state and the Go runtime's figures. Call it once.
func (m *Metrics) Handler(source Source) http.Handler {
	build := version.Current()
	info := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "cascadegc_build_info", Help: "Always 1. The labels name the build.",
		ConstLabels: prometheus.Labels{"version": build.Version, "commit": build.Commit},
	})
	info.Set(1)
	m.registry.MustRegister(m.steps, m.cascades, m.barrier, info, newState(source),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, DisableCompression: true})
}
