package collector_test

// P5: a broken API never delays background collection of other kinds, and
// delays foreground deletion once. Orphan waits for it.

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/informers"
)

// An outage is a way to break a kind. It may hide a dependent of the owner there.
type outage func(s *scene, owner world.Object) broken

type broken struct {
	resource string // as --ignore-resource takes it
	hidden   []world.Object
	mend     func()
}

func TestADeadConversionWebhook(t *testing.T) { testOutage(t, deadWebhook) }

func TestAnUnavailableAPIService(t *testing.T) { testOutage(t, unavailableAPIService) }

func TestAForbiddenKind(t *testing.T) {
	t.Parallel()
	testOutage(t, unreadable(func(p *world.Proxy, reads world.Match) func() {
		return p.Inject(reads, world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	}))
}

func TestAKindThatNeverAnswers(t *testing.T) {
	t.Parallel()
	testOutage(t, unreadable((*world.Proxy).Stall))
}

func testOutage(t *testing.T, breakKind outage) {
	s := newStage(t)
	patient, impatient := s.Create(world.Secret, "patient"), s.Create(world.Secret, "impatient")
	freed := s.Create(world.ConfigMap, "freed", impatient.Ref())
	b := breakKind(s, patient)

	s.checkForegroundWaitsOnce(b)

	s.gc = s.Collect(s.proxy.Config, collector.Options{BarrierTimeout: time.Hour})
	s.awaitBroken(b.resource)
	s.Delete(impatient, orphan)
	event := s.AwaitEvent(impatient, "OrphanWaiting")
	assert.Equal(t, corev1.EventTypeWarning, event.Type)
	assert.Contains(t, event.Message, b.resource)
	assert.Contains(t, event.Message, "--ignore-resource")
	s.checkBackgroundGoesOn()
	s.gc.Stop()
	s.AwaitTerminating(impatient)

	ignoring := s.startProcess("--ignore-resource", b.resource)
	s.AwaitGone(impatient)
	s.assertFreed(freed)
	ignoring.Kill()

	// Orphan outlasts any timeout, and goes on by itself once the kind is back.
	s.Delete(patient, orphan)
	s.gc = s.Collect(s.proxy.Config, collector.Options{BarrierTimeout: time.Millisecond})
	s.AwaitEvent(patient, "OrphanWaiting")
	s.AwaitTerminating(patient)
	b.mend()
	s.AwaitGone(patient)
	s.assertFreed(b.hidden...)
}

func (s *scene) awaitBroken(resource string) {
	s.Await(resource+" is reported as broken", func() bool {
		return slices.ContainsFunc(s.gc.Status().Broken, func(b informers.Broken) bool { return b.Resource == resource })
	})
}

func (s *scene) checkBackgroundGoesOn() {
	owner := s.Create(world.Secret, "background")
	dependent := s.Create(world.ConfigMap, "background", owner.Ref())
	s.Delete(owner, background)
	s.AwaitGone(dependent)
}

func (s *scene) checkForegroundWaitsOnce(b broken) {
	const timeout = 3 * time.Second
	began := time.Now()
	s.gc = s.Collect(s.proxy.Config, collector.Options{BarrierTimeout: timeout})
	defer s.gc.Stop()
	owner := s.Create(world.Secret, "foreground")
	blocker := s.Held(world.ConfigMap, "blocker", held, owner.Blocking())

	s.Delete(owner, foreground)
	s.AwaitTerminating(blocker)
	assert.GreaterOrEqual(s.T, time.Since(began), timeout, "it did not wait for the broken kind")
	event := s.AwaitEvent(owner, "KindSkipped")
	assert.Equal(s.T, corev1.EventTypeWarning, event.Type)
	assert.Contains(s.T, event.Message, b.resource)
	s.AwaitTerminating(owner) // a blocker that is known still holds it
	s.Release(blocker)
	s.AwaitGone(owner)

	// A slow machine may need several tries. A collector that waits each time fails them all.
	s.Await("a later deletion does not wait again", func() bool {
		later, began := s.Create(world.Secret, "later"), time.Now()
		s.Delete(later, foreground)
		s.AwaitGone(later)
		return time.Since(began) < timeout
	})
}

func unreadable(fault func(*world.Proxy, world.Match) (mend func())) outage {
	return func(s *scene, owner world.Object) broken {
		hidden := s.Create(world.ServiceAccount, "hidden", owner.Ref())
		return broken{"serviceaccounts", []world.Object{hidden}, fault(s.proxy, world.Any().Of(world.ServiceAccount))}
	}
}

// deadWebhook stores an object at a version that only the webhook could convert.
func deadWebhook(s *scene, owner world.Object) broken {
	widget, definition := s.Define("v1", "v2")
	hidden := s.Create(widget, "hidden", owner.Ref())
	mend := s.setDeadWebhook(definition, `
		{"op": "replace", "path": "/spec/versions/0/storage", "value": false},
		{"op": "replace", "path": "/spec/versions/1/storage", "value": true},`)
	s.awaitUnreadable(widget, "v2")
	return broken{widget.GroupResource().String(), []world.Object{hidden}, mend}
}

// setDeadWebhook points the definition's conversion at a closed loopback port, after the other operations.
func (s *scene) setDeadWebhook(definition world.Object, operations string) (mend func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.T, err)
	require.NoError(s.T, listener.Close())
	convert := func(operations, conversion string) {
		patch := fmt.Appendf(nil, `[%s {"op": "replace", "path": "/spec/conversion", "value": %s}]`, operations, conversion)
		_, err := s.API(definition).Patch(context.Background(), definition.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
		require.NoError(s.T, err)
	}
	convert(operations, fmt.Sprintf(`{"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://%s"}}}`, listener.Addr()))
	mend = sync.OnceFunc(func() { convert("", `{"strategy": "None"}`) })
	s.T.Cleanup(mend)
	return mend
}

func (s *scene) awaitUnreadable(kind world.Kind, version string) {
	s.Await("the server cannot list "+version, func() bool {
		ctx, cancel := context.WithTimeout(s.T.Context(), time.Second) // client-go would sit out ten 429s
		defer cancel()
		_, err := s.Client.Resource(kind.GroupResource().WithVersion(version)).Namespace(s.Namespace).List(ctx, metav1.ListOptions{})
		return err != nil
	})
}

// unavailableAPIService registers a group whose Service does not exist.
func unavailableAPIService(s *scene, _ world.Object) broken {
	group := s.Namespace + ".example.com"
	service := s.CreateWith(world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
		Kind:                 "APIService", ClusterScoped: true,
		Body: fmt.Sprintf(`"spec": {"group": %q, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
			"service": {"namespace": %q, "name": "missing"}}`, group, s.Namespace),
	}, metav1.ObjectMeta{Name: "v1." + group})
	mend := sync.OnceFunc(func() {
		require.NoError(s.T, s.API(service).Delete(context.Background(), service.GetName(), metav1.DeleteOptions{}))
	})
	s.T.Cleanup(mend)
	return broken{resource: "*." + group, mend: mend}
}
