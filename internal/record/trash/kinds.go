package trash

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// notListed is the failure of a kind that has just been found.
const notListed = "it has not been listed yet"

// starting reports whether a deletion could still pass unrecorded because its kind has not been tried.
func (s state) starting() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Streams)), func(p *progress) bool { return p.Failure == notListed })
}

// followKinds keeps a stream running for each kind in scope, until ctx ends.
func (r *Recorder) followKinds(ctx context.Context) error {
	found, err := r.client.Discover(ctx)
	if err != nil {
		return err
	}
	before, err := r.begin(ctx, r.origins(found))
	if err != nil {
		return err
	}
	var running wait.Group
	defer running.Wait()
	streams := map[string]*stream{}
	for key, p := range before.Streams {
		if p.Position != 0 && r.records(p.Origin) { // if it is no longer served, it has yet to be swept
			streams[key] = r.newStream(p.Origin, before)
		}
	}
	const longestPause = 30 * time.Second
	for pause, start := longestPause, true; ; start = false {
		wanted := r.origins(found)
		for key, o := range wanted {
			if s := streams[key]; s == nil || s.ended.Load() {
				streams[key] = r.newStream(o, before)
				if !start {
					streams[key].position, streams[key].arrival = 0, whileRunning
				}
			}
		}
		for key, s := range streams {
			if o, served := wanted[key]; served {
				s.served.Store(&o)
			} else if !failedFor(found, s.group) {
				s.served.Store(nil)
			}
			s.started.Do(func() { running.Start(func() { s.run(ctx) }) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.rediscover:
			pause = 250 * time.Millisecond // discovery lags behind a CRD
			kube.Sleep(ctx, pause)
		case <-time.After(pause):
		}
		pause = min(4*pause, longestPause)
		again, err := r.client.Discover(ctx)
		if err == nil {
			found = again
		}
	}
}

func failedFor(found kube.Discovery, group string) bool {
	failed := slices.Collect(maps.Keys(found.Failed))
	return slices.ContainsFunc(failed, func(v schema.GroupVersion) bool { return v.Group == group })
}

func (r *Recorder) kindsMayHaveChanged() {
	select {
	case r.rediscover <- struct{}{}:
	default:
	}
}

// origins has each kind in scope at its preferred version.
func (r *Recorder) origins(found kube.Discovery) map[string]origin {
	namespaces := r.options.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	all := map[string]origin{}
	for _, served := range slices.Backward(found.Resources) {
		for _, namespace := range namespaces {
			o := origin{served.Group, served.Version, served.Kind, served.Resource.Resource, namespace}
			if served.Collectable() && (served.Namespaced || namespace == "") && r.records(o) {
				all[o.key()] = o
			}
		}
	}
	return all
}

func (r *Recorder) records(o origin) bool {
	inScope := slices.Contains(r.options.Namespaces, o.Namespace) || len(r.options.Namespaces) == 0 && o.Namespace == ""
	return inScope && !kube.IgnoredByDefault(o.groupKind()) && !slices.ContainsFunc(r.options.Ignore, o.resource().Matches)
}

func (o origin) resource() kube.Resource {
	return kube.Resource{GroupVersionResource: o.groupResource().WithVersion(o.Version), Kind: o.Kind}
}

// begin takes the trash over, and returns its state as the last recorder left it.
func (r *Recorder) begin(ctx context.Context, origins map[string]origin) (before state, _ error) {
	cluster, err := r.clusterID(ctx)
	if err != nil {
		return before, err
	}
	err = r.store.view(func(t *transaction) error {
		before = t.state
		return nil
	})
	if err != nil {
		return before, err
	}
	if cluster != "" && before.Cluster != "" && cluster != before.Cluster {
		return before, fmt.Errorf("%w: %s is that of another cluster", errUnusable, r.options.Dir)
	}
	return before, r.commit(ctx, func(t *transaction) error {
		if t.Began.IsZero() {
			t.Began, t.Cluster = t.now, cluster
		}
		t.Scope = r.scope()
		for key, p := range t.Streams {
			if !r.records(p.Origin) {
				delete(t.Streams, key)
				_ = t.living.DeleteBucket([]byte(key)) // it may have none
			}
		}
		for _, o := range origins {
			if p := t.progressOf(o); p.Position == 0 {
				p.Failure = notListed
			}
		}
		return nil
	})
}

func (r *Recorder) scope() scope {
	return scope{slices.Sorted(slices.Values(r.options.Namespaces)), slices.Sorted(slices.Values(r.options.Ignore))}
}

// clusterID is empty for a recorder that may not read it.
func (r *Recorder) clusterID(ctx context.Context) (types.UID, error) {
	if len(r.options.Namespaces) > 0 {
		return "", nil
	}
	system, err := r.client.Get(ctx, kube.Namespaces, "", metav1.NamespaceSystem)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return "", nil
	}
	return system.UID, err
}

// arrival is when a kind came into the trash's scope, which says what its first list may have come too late for.
type arrival int

const (
	withTheScope arrival = iota // anything
	whileAway                   // what came and went since the last recorder stopped
	whileRunning                // nothing that its watch cache does not have
)

func (r *Recorder) newStream(o origin, before state) *stream {
	s := &stream{Recorder: r, origin: o, group: o.Group, heard: before.Written}
	s.served.Store(&o)
	if p := before.Streams[o.key()]; p != nil {
		s.position, s.failure = p.Position, p.Failure
	}
	if !before.Began.IsZero() && !before.starting() && reflect.DeepEqual(before.Scope, r.scope()) {
		s.arrival, s.arrivedAfter = whileAway, before.lastPosition()
	}
	return s
}

// lastPosition is a version that the cluster had reached when the state was written.
func (s state) lastPosition() (last deleted.Version) {
	for _, p := range s.Streams {
		if p.Origin.Group == "" { // an aggregated API counts for itself
			last = max(last, p.Position)
		}
	}
	return last
}
