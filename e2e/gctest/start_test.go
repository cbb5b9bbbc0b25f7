package gctest_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
)

var patient = gctest.WithTimeout(world.Patience)

// recorder is a test that keeps its log and its fatal failure to itself.
type recorder struct {
	testing.TB
	mu           sync.Mutex
	log, failure strings.Builder
}

func (r *recorder) Log(args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintln(&r.log, args...)
}

func (r *recorder) Fatalf(format string, args ...any) {
	fmt.Fprintf(&r.failure, format, args...)
	runtime.Goexit()
}

// record returns when the test and its clean-ups have ended.
func record(t *testing.T, test func(testing.TB)) (log, failure string) {
	r := &recorder{}
	t.Run("recorded", func(t *testing.T) {
		r.TB = t
		var running wait.Group
		running.Start(func() { test(r) })
		running.Wait()
	})
	return r.log.String(), r.failure.String()
}

func TestStartCollectsLogsAndLeavesNothingRunning(t *testing.T) {
	w := world.New(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	log, failure := record(t, func(t testing.TB) {
		tree := gctest.Start(t, world.Plane.Config, patient, gctest.WithKubelet()).Load(w.Namespace, gctest.MustParse(`
			Deployment/web
			  Pod/a
			    web
			  ClusterRole/kept
		`))
		tree.Delete("web", foreground)
		tree.AssertRemaining("kept")
	})
	assert.Empty(t, failure)
	assert.Contains(t, log, fmt.Sprintf(`msg=delete object="Pod %s/a"`, w.Namespace))
}

func TestSettleCoversAKindThatWasJustDefined(t *testing.T) {
	w := world.New(t)
	cluster := gctest.Start(t, world.Plane.Config, patient)
	widget, _ := w.Define("v1")
	owner := w.Create(widget, "owner")
	child := w.Create(widget, "child", owner.Ref())
	w.Delete(owner, background)
	cluster.Settle()
	assert.Nil(t, w.Get(child))
}

func TestSettleSaysWhatIsLeftAndWhy(t *testing.T) {
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.Delete).Of(world.Secret), world.Refuse(http.StatusForbidden, metav1.StatusReasonForbidden))
	_, failure := record(t, func(t testing.TB) {
		cluster := gctest.Start(t, proxy.Config, gctest.WithTimeout(3*time.Second))
		cluster.Load(w.Namespace, gctest.MustParse("owner\n  Secret/guarded")).Delete("owner", background)
		w.Await("the collector has tried twice", func() bool { return proxy.Count(world.Any(world.Delete).Of(world.Secret)) > 1 })
		cluster.Settle()
	})
	assert.Contains(t, failure, fmt.Sprintf("Secret %[1]s/guarded: owner ConfigMap %[1]s/owner is gone, but the step to delete fails: injected: Forbidden", w.Namespace))
}

func TestStartFailsAtOnceOnAServerThatIsDownOrRefuses(t *testing.T) {
	proxy := world.NewProxy(t, world.Plane.Config)
	proxy.GoDown()
	stranger := rest.AnonymousClientConfig(world.Plane.Config)
	stranger.BearerToken = "wrong"
	for _, config := range []*rest.Config{proxy.Config, stranger} {
		_, failure := record(t, func(t testing.TB) { gctest.Start(t, config) })
		require.Contains(t, failure, "gctest: reach the API server at "+config.Host)
	}
}

func TestTheServerCanBeStoppedBeforeTheTestEnds(t *testing.T) {
	// With open watches, the server would take a minute.
	env := &envtest.Environment{UseExistingCluster: ptr.To(false), ControlPlaneStartTimeout: world.Patience, ControlPlaneStopTimeout: 55 * time.Second}
	config, err := env.Start()
	require.NoError(t, err)
	defer func() { assert.NoError(t, env.Stop()) }()
	gctest.Start(t, config, patient, gctest.WithKubelet()).Settle()
}
