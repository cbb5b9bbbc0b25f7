package informers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// pollInterval is for servers that announce a new kind in no other way.
const pollInterval = 30 * time.Second

// The catalog is the knowledge of which kinds there are.
type catalog struct {
	source
	wake    signal
	loaded  bool
	waiters []chan struct{} // each is closed by the next discovery to begin and succeed
	gaps    map[string]*gap
	custom  map[string]bool // the names of the CRDs
	// everRead has the versions whose kinds are known even if discovery now fails for them.
	everRead map[schema.GroupVersion]bool
}

// A gap is something that may have objects although discovery does not offer it.
type gap struct {
	source
	resource kube.Resource // as much of it as is known
	logged   bool
}

func newCatalog() catalog {
	return catalog{source: source{name: "discovery"}, wake: newSignal(), everRead: map[schema.GroupVersion]bool{}}
}

func (c *catalog) hasGapIn(group string) bool {
	for _, g := range c.gaps {
		if g.resource.Group == group {
			return true
		}
	}
	return false
}

func (in *Informers) runCatalog(ctx context.Context) error {
	discoverer := discoverer{in: in}
	var login kube.Login
	var retries backoff
	for {
		var round uint64
		var waiting int
		in.locked(func() { round, waiting, in.catalog.silentSince = in.barrier.round, len(in.catalog.waiters), time.Now() })
		found, err := discoverer.discover(ctx, round)
		if ctx.Err() != nil {
			return nil
		}
		if !in.catalog.loaded && login.Refused(err, in.log) {
			return fmt.Errorf("cannot log in to the API server: %w", err)
		}

		next := pollInterval
		in.locked(func() {
			if err != nil {
				in.catalogFailed(err)
			} else {
				in.adopt(ctx, found, round)
				for _, waiter := range in.catalog.waiters[:waiting] {
					close(waiter)
				}
				in.catalog.waiters = in.catalog.waiters[waiting:]
			}
			if err != nil || len(in.catalog.gaps) > 0 {
				next = max(retries.next(), kube.RetryAfter(err))
			} else {
				retries = backoff{}
			}
			in.barrier.wake.raise()
		})
		wake := in.catalog.wake
		if err != nil {
			wake = nil // every reflector is failing too, and each would wake it
		}
		select {
		case <-ctx.Done():
			return nil
		case <-wake:
		case <-time.After(next):
		}
	}
}

func (in *Informers) catalogFailed(err error) {
	if warned := !in.catalog.loaded && apierrors.IsForbidden(err); in.catalog.err == nil && !warned {
		in.log.Warn("waiting for the API server", "error", err)
	}
	in.catalog.fail(err, time.Now())
	if gatewayFailed(err) {
		in.graph.DoubtProofs()
	}
	in.doubtIfDown(err)
}

// gatewayFailed reports what a load balancer answers for a server that is down.
// One aggregated API can answer so too, so only discovery's failure settles it.
func gatewayFailed(err error) bool {
	var refusal *apierrors.StatusError
	ok := errors.As(err, &refusal)
	return ok && refusal.ErrStatus.Code >= http.StatusBadGateway && refusal.ErrStatus.Code <= http.StatusGatewayTimeout
}

// doubtIfDown allows for a server that comes back with a restored etcd.
func (in *Informers) doubtIfDown(err error) {
	if errors.Is(err, kube.ErrUnreachable) {
		in.graph.DoubtProofs()
	}
}

// adopt starts and ends reflectors to match a discovery.
func (in *Informers) adopt(ctx context.Context, found discovery, round uint64) {
	c := &in.catalog
	if c.err != nil {
		in.log.Info("the API server answers")
		in.graph.RestartWaits()
		now := time.Now()
		for s := range in.sources() {
			s.excuse(now.Sub(c.brokenSince), now)
		}
		for r := range in.reflectors() {
			r.lost = r.lost || r.err != nil // only a list would show a restored etcd
			r.wake.raise()
		}
	}
	c.succeed(round)
	c.custom = found.custom
	// A version that was removed has lost its kinds, so it is a gap if it comes back broken.
	maps.DeleteFunc(c.everRead, func(version schema.GroupVersion, _ bool) bool {
		return !found.lacks(kube.Resource{GroupVersionResource: version.WithResource("*")})
	})
	for _, version := range found.Versions {
		c.everRead[version] = true
	}
	in.setKinds(ctx, found)
	in.setGaps(found, round)
	if !c.loaded {
		c.loaded = true
		in.warnOfIdlePatterns(found)
	}
	in.checkReady()
}

func (in *Informers) setGaps(found discovery, round uint64) {
	now, old := time.Now(), in.catalog.gaps
	in.catalog.gaps = map[string]*gap{}
	for _, missing := range found.missing {
		known := missing.Resource.Resource == "*" && in.catalog.everRead[missing.GroupVersion()]
		if known || in.options.ignores(missing.Resource, missing.namespaced) {
			continue
		}
		g := old[missing.String()]
		if g == nil {
			g = &gap{source: source{name: missing.String()}, resource: missing.Resource}
		}
		g.namespaced, g.tried = missing.namespaced, round
		g.fail(missing.err, now)
		if !g.logged && now.Sub(g.brokenSince) >= silence { // a new CRD is a gap for a moment
			g.logged = true
			in.log.Warn("cannot read a kind", "resource", g.name, "error", g.err)
		}
		in.catalog.gaps[g.name] = g
	}
}

func (in *Informers) warnOfIdlePatterns(found discovery) {
	for _, pattern := range in.options.Ignore {
		if !slices.ContainsFunc(found.Resources, func(s kube.Served) bool { return s.Matches(pattern) }) &&
			!slices.ContainsFunc(found.missing, func(m missing) bool { return m.Matches(pattern) }) {
			in.log.Warn("an ignored resource matches nothing that the server has now", "resource", pattern)
		}
	}
}
