package informers

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// silence is how long a read may deliver nothing before it counts as stalled.
const silence = 2 * time.Second

var errUnanswered = errors.New("a list of it has had no answer")

// A source is something that a barrier round has to read, and its health.
type source struct {
	name       string
	namespaced bool
	namespace  string // if it covers only one

	done, tried uint64 // the last rounds for which a read succeeded, and ended
	err         error
	brokenSince time.Time
	silentSince time.Time // when the read in flight last made progress
}

func (s *source) succeed(round uint64) {
	s.done, s.tried, s.err, s.brokenSince, s.silentSince = round, round, nil, time.Time{}, time.Time{}
}

func (s *source) fail(err error, now time.Time) {
	if s.brokenSince.IsZero() {
		s.brokenSince = s.silentSince
		if s.silentSince.IsZero() {
			s.brokenSince = now
		}
	}
	s.err, s.silentSince = err, time.Time{}
}

// excuse takes an outage of the whole server out of the time that the source has been broken.
func (s *source) excuse(outage time.Duration, now time.Time) {
	for _, since := range []*time.Time{&s.brokenSince, &s.silentSince} {
		if !since.IsZero() {
			*since = since.Add(min(outage, now.Sub(*since)))
		}
	}
}

func (s *source) stalled(now time.Time) bool {
	return !s.silentSince.IsZero() && now.Sub(s.silentSince) >= silence
}

// Broken is a kind, or a group of kinds, that cannot be read.
type Broken struct {
	Resource string // in the form that Options.Ignore takes
	Since    time.Time
	Err      error
}

func (s *source) broken(now time.Time) (Broken, bool) {
	switch {
	case s.err != nil:
		return Broken{s.name, s.brokenSince, s.err}, true
	case s.stalled(now):
		return Broken{s.name, s.silentSince, errUnanswered}, true
	}
	return Broken{}, false
}

// covers reports whether the source could hold a dependent of an owner in the namespace.
func (s *source) covers(namespace string) bool {
	return namespace == "" || s.namespaced && (s.namespace == "" || s.namespace == namespace)
}

// sources yields every reflector in scope, and every gap.
func (in *Informers) sources() iter.Seq[*source] {
	return func(yield func(*source) bool) {
		for r := range in.reflectors() {
			if !r.forbidden && !yield(&r.source) {
				return
			}
		}
		for _, g := range in.catalog.gaps {
			if !yield(&g.source) {
				return
			}
		}
	}
}

// Broken lists what cannot be read and could hold a dependent of an owner in
// the namespace, or of a cluster-scoped owner if it is empty. The caller holds the lock.
func (in *Informers) Broken(namespace string) []Broken {
	now := time.Now()
	var all []Broken
	if b, ok := in.catalog.broken(now); ok {
		all = append(all, b)
	}
	for s := range in.sources() {
		if b, ok := s.broken(now); ok && s.covers(namespace) {
			all = append(all, b)
		}
	}
	return tidy(all)
}

// tidy sorts by resource, and names each once.
func tidy(all []Broken) []Broken {
	slices.SortFunc(all, func(a, b Broken) int { return strings.Compare(a.Resource, b.Resource) })
	return slices.CompactFunc(all, func(a, b Broken) bool { return a.Resource == b.Resource })
}

// backoff spaces out the retries of one goroutine.
type backoff struct {
	failures int
	last     time.Time
}

func (b *backoff) next() time.Duration {
	const first, longest, forgetAfter = 50 * time.Millisecond, 4 * time.Second, time.Minute
	if time.Since(b.last) > forgetAfter {
		b.failures = 0
	}
	b.failures++
	b.last = time.Now()
	return wait.Jitter(min(first<<min(b.failures-1, 10), longest), 0.25)
}
