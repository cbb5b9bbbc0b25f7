//go:build go1.25

package informers_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

var (
	widget, gadget = memtest.Widget, memtest.Gadget
	pass           = memtest.Pass
	errDown        = errors.New("its webhook is down")
)

// A rig is informers on an in-memory cluster, with no collector.
type rig struct {
	*memtest.Cluster
	t      *testing.T
	server *server
	in     *informers.Informers
	qps    float32

	mu      sync.Mutex
	graph   *graph.Graph
	gone    []string
	results map[string][]informers.BarrierResult
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Cluster: memtest.New(t), t: t, graph: graph.New(), results: map[string][]informers.BarrierResult{}}
		r.server = &server{Client: r.Faulty()}
		test(t, r)
	})
}

func (r *rig) prepare(options informers.Options) {
	options.Logger = r.Logger()
	options.OnGone = func(n graph.Node) { r.gone = append(r.gone, n.Identity().Name) }
	options.OnBarrier = func(n graph.Node, result informers.BarrierResult) {
		r.results[n.Identity().Name] = append(r.results[n.Identity().Name], result)
	}
	var err error
	config := kube.InProcess(r.server)
	config.QPS = r.qps
	r.in, err = informers.New(config, r.graph, &r.mu, options)
	require.NoError(r.t, err)
}

func (r *rig) startWith(options informers.Options) {
	r.prepare(options)
	r.Go(r.in.Run)
	pass(time.Second)
}

func (r *rig) start() { r.startWith(informers.Options{}) }

func (r *rig) locked(f func()) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// seen is the object as the graph has it, or the zero value.
func (r *rig) seen(o graph.Object) (seen graph.Object) {
	r.locked(func() {
		if n, ok := r.graph.Node(o.UID); ok {
			seen = n.Object()
		}
	})
	return seen
}

func (r *rig) holds(o graph.Object) bool { return r.seen(o).UID != "" }

// ownerOf is the state of the object's first reference.
func (r *rig) ownerOf(o graph.Object) (state propagation.State) {
	r.locked(func() {
		n, ok := r.graph.Node(o.UID)
		require.True(r.t, ok, "the graph lacks %s", o)
		state = propagation.StateOf(slices.Collect(n.Owners())[0])
	})
	return state
}

func (r *rig) announced() (names []string) {
	r.locked(func() { names = slices.Clone(r.gone) })
	return names
}

func (r *rig) resultsOf(name string) (results []informers.BarrierResult) {
	r.locked(func() { results = slices.Clone(r.results[name]) })
	return results
}

func (r *rig) ask(o graph.Object) { r.locked(func() { r.in.Ask(o.Identity) }) }

func (r *rig) broken() (names []string) {
	r.locked(func() { names = resources(r.in.Broken("")) })
	return names
}

func resources(broken []informers.Broken) (names []string) {
	for _, b := range broken {
		names = append(names, b.Resource)
	}
	return names
}

// await deletes an owner, and sends it to the barrier.
func (r *rig) await(owner graph.Object, policy metav1.DeletionPropagation) {
	r.Remove(owner, policy)
	r.locked(func() {
		n, ok := r.graph.Node(owner.UID)
		require.True(r.t, ok && n.Phase().Cascading())
		r.in.AwaitBarrier(n)
	})
}

func (r *rig) passed(owner graph.Object) (passed bool) {
	r.locked(func() {
		n, ok := r.graph.Node(owner.UID)
		passed = ok && n.PassedBarrier()
	})
	return passed
}

// aggregate makes the gadgets those of an aggregated API.
func (r *rig) aggregate() { r.Make(memtest.APIService, "v1."+gadget.Group) }

// A server bends what the cluster answers.
type server struct {
	kube.Client
	mu      sync.Mutex
	bends   bends
	deliver func(kube.WatchEvent) // of the last watch of gadgets
}

// bends apply to discovery, and to gadgets.
type bends struct {
	discovery func(*kube.Discovery)
	version   func(string) string
	request   func(*kube.WatchOptions)
	drops     func(kube.WatchEvent) bool
	listed    func(*kube.Page) // after the page is read, and before it arrives
}

func (s *server) bend(b bends) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bends = b
}

func (s *server) bendsFor(r kube.Resource) bends {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.GroupKind() != gadget.GroupKind() {
		return bends{}
	}
	return s.bends
}

func (b bends) object(o graph.Object) graph.Object {
	if b.version != nil {
		o.Version = b.version(o.Version)
	}
	return o
}

// send puts an event that never happened on the watch of gadgets.
func (s *server) send(event kube.WatchEvent) {
	synctest.Wait()
	s.deliver(event)
	synctest.Wait()
}

func (s *server) Discover(ctx context.Context) (kube.Discovery, error) {
	found, err := s.Client.Discover(ctx)
	if b := s.bendsFor(gadget.Resource); err == nil && b.discovery != nil {
		b.discovery(&found)
	}
	return found, err
}

func (s *server) List(ctx context.Context, r kube.Resource, options kube.ListOptions) (kube.Page, error) {
	b := s.bendsFor(r)
	page, err := s.Client.List(ctx, r, options)
	page.Version, page.Objects = b.object(graph.Object{Version: page.Version}).Version, slices.Clone(page.Objects)
	for i, o := range page.Objects {
		page.Objects[i] = b.object(o)
	}
	if err == nil && b.listed != nil {
		b.listed(&page)
	}
	return page, err
}

func (s *server) Watch(ctx context.Context, r kube.Resource, options kube.WatchOptions, deliver func(kube.WatchEvent)) error {
	if r.GroupKind() == gadget.GroupKind() {
		s.mu.Lock()
		s.deliver = deliver
		s.mu.Unlock()
	}
	if b := s.bendsFor(r); b.request != nil {
		b.request(&options)
	}
	return s.Client.Watch(ctx, r, options, func(event kube.WatchEvent) {
		if b := s.bendsFor(r); b.drops == nil || !b.drops(event) {
			deliver(kube.WatchEvent{Type: event.Type, Object: b.object(event.Object)})
		}
	})
}

func hide(kind memcluster.Kind, found *kube.Discovery) {
	found.Resources = slices.DeleteFunc(found.Resources, func(s kube.Served) bool { return s.GroupKind() == kind.GroupKind() })
}
