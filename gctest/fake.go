package gctest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/cascadegc/cascadegc/gctest/internal/fakeserver"
	"github.com/cascadegc/cascadegc/graph"
)

// Fake is client-go's fake clients on one store that deletes as a cluster does:
// with policies, finalizers, preconditions and cascades. Each write returns
// when all that follows from it is done, so there is nothing to wait for.
// As on envtest, a Pod on a node stays terminating until it is deleted with no grace period.
// The clients are safe for concurrent use.
type Fake struct {
	*Cluster
	// Clientset and Dynamic record the test's requests, not those of a cascade, and take reactors as usual.
	Clientset interface {
		kubernetes.Interface
		clienttesting.FakeClient
	}
	Dynamic interface {
		dynamic.Interface
		clienttesting.FakeClient
	}

	server *fakeserver.Server
	scheme *runtime.Scheme
}

// NewFake returns fake clients that hold the objects. The scheme has your own
// kinds, and may be nil. An object without a UID is given one, and a reference
// without a UID is resolved by name, both in place.
//
// As in a cluster, an object is collected at once if its owners are all missing
// and of known kinds: built in, in the scheme, or stored before.
func NewFake(t testing.TB, scheme *runtime.Scheme, objects ...runtime.Object) *Fake {
	t.Helper()
	f := &Fake{scheme: withBuiltin(scheme)}
	f.server = fakeserver.New(f.scheme, slices.Collect(maps.Keys(f.scheme.AllKnownTypes())))
	t.Cleanup(f.server.Close)

	clientset := &clientset{kubefake.NewClientset(), f.server.Tracker(f.scheme)}
	clientset.tracker.Serve(clientset)
	f.Clientset, f.Dynamic = clientset, newDynamicClient(f.server)
	f.Cluster = &Cluster{
		// A client of its own keeps trees out of the test's actions and reactors.
		t: t, store: dynamicStore{newDynamicClient(f.server)}, timeout: patience, writers: 1,
		settle: func(context.Context) error { return nil }, pause: f.server.SetPaused, view: f.server.View,
	}
	if err := f.server.Seed(objects...); err != nil {
		f.must(fmt.Errorf("add the objects to the fake: %w", err))
	}
	return f
}

// Attach puts another fake clientset, such as the one generated for your own
// kinds, on the same store, so that cascades cross between them. Its kinds must
// be in the scheme and its objects given to [NewFake]: its own Tracker is not used.
func (f *Fake) Attach(client clienttesting.FakeClient) { f.server.Tracker(f.scheme).Serve(client) }

// SkipGracePeriods makes each later deletion of a Pod end as if a kubelet had stopped it at once.
func (f *Fake) SkipGracePeriods() { f.server.SkipGracePeriods() }

// Enable is [WithFeatures] for the fake. It also applies to the objects that the fake has, but
// those given to [NewFake] have been collected without it.
func (f *Fake) Enable(features graph.Features) {
	f.t.Helper()
	f.must(f.server.Enable(features))
}

func withBuiltin(own *runtime.Scheme) *runtime.Scheme {
	if own == nil {
		return fakeserver.Builtin()
	}
	both := runtime.NewScheme()
	for _, scheme := range []*runtime.Scheme{fakeserver.Builtin(), own} {
		for kind := range scheme.AllKnownTypes() {
			if o, err := scheme.New(kind); err == nil && !both.Recognizes(kind) {
				both.AddKnownTypeWithName(kind, o)
			}
		}
	}
	return both
}

// clientset exists so that Tracker gives the store that is in use.
type clientset struct {
	*kubefake.Clientset
	tracker *fakeserver.Tracker
}

func (c *clientset) Tracker() clienttesting.ObjectTracker { return c.tracker }
