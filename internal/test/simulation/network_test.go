package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// usualLatency is the most for each direction of a request, unless the network is slow.
const usualLatency = 25 * time.Millisecond

type outage int

const (
	unrouted outage = iota
	failing
	throttled
	hanging
	forbidden
	outages
)

// The network stands between the collectors and the cluster, and makes the faults.
type network struct {
	checker *checker
	setup   setup

	mu        sync.Mutex
	random    *rand.Rand
	errorRate float64
	latency   time.Duration
	broken    map[schema.GroupKind]outage
	lagging   map[schema.GroupKind]bool
	watches   map[schema.GroupKind][]context.CancelFunc
	mended    chan struct{}
}

func newNetwork(h history, checker *checker) *network {
	return &network{
		checker: checker, setup: h.Setup, random: rand.New(rand.NewPCG(h.Seed, 0)), latency: usualLatency,
		broken: map[schema.GroupKind]outage{}, lagging: map[schema.GroupKind]bool{},
		watches: map[schema.GroupKind][]context.CancelFunc{}, mended: make(chan struct{}),
	}
}

func (n *network) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *network) lag(kind schema.GroupKind) {
	n.checker.note("watches of %s lag", kind)
	n.locked(func() { n.lagging[kind] = true })
}

func (n *network) setErrorRate(rate float64) {
	n.checker.becameFlaky(rate)
	n.locked(func() { n.errorRate = rate })
}

func (n *network) setLatency(most time.Duration) {
	n.checker.note("requests take up to %s each way", most)
	n.locked(func() { n.latency = most })
}

func (n *network) breakKind(kind schema.GroupKind, how outage) {
	n.checker.broke(kind, [...]string{"is not routed", "fails", "is throttled", "hangs", "is forbidden"}[how])
	n.locked(func() { n.broken[kind] = how })
	n.cutWatches(kind)
}

func (n *network) cutWatches(kind schema.GroupKind) {
	n.checker.note("watches of %s are cut", kind)
	n.locked(func() {
		for _, cut := range n.watches[kind] {
			cut()
		}
		delete(n.watches, kind)
	})
}

func (n *network) mend() {
	n.checker.mended()
	n.locked(func() {
		clear(n.broken)
		clear(n.lagging)
		close(n.mended)
		n.errorRate, n.latency, n.mended = 0, usualLatency, make(chan struct{})
	})
}

// fate is what the network does to one request.
type fate struct {
	there, back time.Duration
	refusal     error
	hangUntil   chan struct{}
	loseReply   bool
	overtaken   bool // its sender hears of a failure before it lands
}

var (
	errLost      = fmt.Errorf("%w: connection reset", kube.ErrUnreachable)
	errConflict  = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("injected"))
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("injected"))
	refusals     = [outages]error{
		unrouted: apierrors.NewGenericServerResponse(
			http.StatusNotFound, http.MethodGet, schema.GroupResource{}, "", "404 page not found", 0, true),
		failing:   apierrors.NewServiceUnavailable("injected"),
		throttled: apierrors.NewTooManyRequests("injected", 1),
		hanging:   errLost,
		forbidden: errForbidden,
	}
)

func (n *network) fateOf(kind schema.GroupKind) (f fate) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f.there, f.back = n.upTo(n.latency), n.upTo(n.latency)
	if how, broken := n.broken[kind]; broken {
		if f.refusal = refusals[how]; how == hanging {
			f.hangUntil = n.mended
		}
		return f
	}
	if n.errorRate == 0 || n.random.Float64() >= n.errorRate {
		return f
	}
	switch how, heads := outage(n.random.IntN(int(forbidden))), n.random.IntN(2) == 0; {
	case how == hanging && heads:
		f.overtaken, f.there = true, f.there+n.upTo(time.Second)
	case how == hanging:
		f.loseReply = true
	case how == failing && heads:
		f.refusal = errConflict
	default:
		f.refusal = refusals[how]
	}
	return f
}

func (n *network) upTo(most time.Duration) time.Duration {
	return 1 + time.Duration(n.random.Int64N(int64(most)))
}

// holdEvent delays an event of a watch.
func (n *network) holdEvent(ctx context.Context, kind schema.GroupKind) {
	n.mu.Lock()
	lagging, mended, delay := n.lagging[kind], n.mended, n.upTo(usualLatency/2)
	n.mu.Unlock()
	if lagging {
		select {
		case <-mended:
		case <-ctx.Done():
		}
	}
	time.Sleep(delay)
}
