package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/propagation"
)

// Source is the part of a [collector.Collector] that a scrape reads.
type Source interface {
	Status() collector.Status
	Stuck() []collector.Stuck
}

// Counting what is stuck stops collection while it reads the whole graph. After
// each count, scrapes get the same answer for this many times as long as it took.
const (
	restFactor  = 100
	longestRest = time.Minute
)

// state is the gauges, which are read at each scrape.
type state struct {
	source Source

	leader, queue, objects, breaker *prometheus.Desc
	unreadable, unreadableAge       *prometheus.Desc
	stuck, stuckAge                 *prometheus.Desc
	suspensions, suspensionAge      *prometheus.Desc

	mu        sync.Mutex
	backlog   map[string]backlog // by hold
	nextCount time.Time
}

type backlog struct {
	objects int
	oldest  time.Time
}

// with counts one more. They come oldest first, after those whose time is not known.
func (b backlog) with(since time.Time) backlog {
	b.objects++
	if b.oldest.IsZero() {
		b.oldest = since
	}
	return b
}

func newState(source Source) *state {
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &state{
		source:        source,
		leader:        gauge("cascadegc_leader", "1 if this process takes steps, 0 if it stands by."),
		queue:         gauge("cascadegc_queue_depth", "Objects that wait for a write, have one in flight, or wait to retry one."),
		objects:       gauge("cascadegc_graph_objects", "Objects in the owner graph."),
		breaker:       gauge("cascadegc_breaker_tripped", "1 while the breaker holds objects whose owners went missing."),
		unreadable:    gauge("cascadegc_unreadable_kinds", "Kinds and groups in scope that cannot be read."),
		unreadableAge: gauge("cascadegc_unreadable_kind_age_seconds", "How long a kind or group has been unreadable.", "resource"),
		stuck:         gauge("cascadegc_stuck_objects", "Objects that are due to go and have not.", "hold"),
		stuckAge:      gauge("cascadegc_oldest_stuck_age_seconds", "How long ago the oldest stuck object was due to go.", "hold"),
		suspensions:   gauge("cascadegc_suspensions", "Suspensions that are in force.", "scope"),
		suspensionAge: gauge("cascadegc_oldest_suspension_age_seconds", "How long the oldest of them has been in force.", "scope"),
	}
}

func (s *state) Describe(out chan<- *prometheus.Desc) {
	all := []*prometheus.Desc{
		s.leader, s.queue, s.objects, s.breaker, s.unreadable, s.unreadableAge, s.stuck, s.stuckAge, s.suspensions, s.suspensionAge,
	}
	for _, desc := range all {
		out <- desc
	}
}

func (s *state) Collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	status := s.source.Status()
	send(s.leader, oneIf(status.Leading))
	send(s.queue, float64(status.Queued))
	send(s.objects, float64(status.Objects))
	send(s.breaker, oneIf(status.BreakerTripped))
	send(s.unreadable, float64(len(status.Broken)))
	for _, broken := range status.Broken {
		send(s.unreadableAge, age(broken.Since), broken.Resource)
	}
	for hold, b := range s.recentBacklog() {
		send(s.stuck, float64(b.objects), hold)
		send(s.stuckAge, age(b.oldest), hold)
	}
	for scope, b := range countSuspensions(status.Suspensions) {
		send(s.suspensions, float64(b.objects), scope)
		send(s.suspensionAge, age(b.oldest), scope)
	}
}

func countSuspensions(all []collector.Suspension) map[string]backlog {
	byScope := map[string]backlog{"cluster": {}, "namespace": {}, "tree": {}}
	for _, s := range all {
		scope := "cluster"
		if len(s.Roots) > 0 {
			scope = "tree"
		} else if s.Namespace != "" {
			scope = "namespace"
		}
		byScope[scope] = byScope[scope].with(s.Since)
	}
	return byScope
}

func (s *state) recentBacklog() map[string]backlog {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began := time.Now(); !began.Before(s.nextCount) {
		s.backlog = countBacklog(s.source, began)
		s.nextCount = time.Now().Add(min(restFactor*time.Since(began), longestRest))
	}
	return s.backlog
}

// What a guard keeps is counted apart, so that it need not raise the alert for a stuck deletion.
var holdLabels = map[propagation.Hold]string{
	propagation.NotHeld:     "none",
	propagation.Quarantined: "none",
	propagation.Protected:   "protected",
	propagation.Suspended:   "suspended",
	propagation.Breaker:     "breaker",
	propagation.Needed:      "none",
	propagation.Restored:    "restored",
}

func countBacklog(source Source, now time.Time) map[string]backlog {
	byHold := map[string]backlog{}
	for _, label := range holdLabels {
		byHold[label] = backlog{}
	}
	for _, stuck := range source.Stuck() {
		if label := holdLabels[stuck.Hold]; !stuck.Since.After(now) {
			byHold[label] = byHold[label].with(stuck.Since)
		}
	}
	return byHold
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since).Seconds(), 0) // another clock may have dated it
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
