package gctest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// An Option changes what [Start] and [InMemory] do.
type Option func(*settings)

type settings struct {
	collector  collector.Options
	timeout    time.Duration
	kubelet    bool
	paused     bool
	features   graph.Features
	namespaces []string
}

// WithKubelet plays the parts of a cluster that envtest lacks and that deletions
// wait for. A terminating Pod on a node stops at once, a terminating PVC goes
// when no such Pod uses it, and a terminating volume when its PVC is gone.
// It starts no Pod and binds no PVC.
func WithKubelet() Option { return func(s *settings) { s.kubelet = true } }

// WithNamespaces confines the collector, and the kubelet of [WithKubelet], to these namespaces, which need
// not exist yet. The rest of the cluster, cluster-scoped objects included, is as if no collector ran.
func WithNamespaces(first string, more ...string) Option {
	return func(s *settings) { s.namespaces = append(append(s.namespaces, first), more...) }
}

// Paused starts as after [Cluster.Pause], for a suite in which only some tests call [Cluster.Resume].
func Paused() Option { return func(s *settings) { s.paused = true } }

// WithFeatures makes optional annotations count, as gc run's --cross-namespace-owners and --config-depends-on do.
func WithFeatures(features graph.Features) Option { return func(s *settings) { s.features = features } }

// WithTimeout sets how long [Cluster.Settle] may take. The default is a minute.
func WithTimeout(timeout time.Duration) Option { return func(s *settings) { s.timeout = timeout } }

// WithCollector configures the collector. Its log goes to the test's unless the options name a logger.
func WithCollector(options collector.Options) Option {
	return func(s *settings) { s.collector = options }
}

func settingsFor(t testing.TB, options []Option) settings {
	s := settings{timeout: patience}
	for _, apply := range options {
		apply(&s)
	}
	s.collector.Namespaces = slices.Concat(s.collector.Namespaces, s.namespaces)
	s.collector.CrossNamespaceOwners = s.collector.CrossNamespaceOwners || s.features.CrossNamespaceOwners
	s.collector.ConfigDependsOn = s.collector.ConfigDependsOn || s.features.ConfigDependsOn
	if s.collector.Logger == nil {
		s.collector.Logger = slog.New(slog.NewTextHandler(testLog{t}, nil))
	}
	return s
}

type testLog struct{ testing.TB }

func (l testLog) Write(line []byte) (int, error) {
	l.Log(strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}

// Start runs the collector against an API server until the test ends, and
// returns when it is ready. It collects the whole cluster, terminating
// namespaces included, so give it a server that is there for testing.
// The server may be stopped before the test ends, as by a defer or an AfterSuite.
func Start(t testing.TB, config *rest.Config, options ...Option) *Cluster {
	t.Helper()
	s := settingsFor(t, options)
	c := &Cluster{t: t, timeout: s.timeout, writers: parallelWriters}
	if config == nil {
		c.must(errors.New("no client configuration: pass the one that envtest's Start returns"))
	}
	config, hangUp := kube.WithOwnConnections(config)
	t.Cleanup(hangUp)
	core, err := c.connect(config)
	c.must(err)
	var others []func(context.Context)
	k := &kubelet{core: core, log: s.collector.Logger, namespaces: s.collector.Namespaces}
	if s.kubelet {
		others = append(others, k.run)
	}
	c.must(c.runCollector(config, s, others...))
	c.background(func(ctx context.Context) { whenStopping(ctx, core.RESTClient(), hangUp) })
	if s.kubelet {
		c.settle = k.settleWith(c.settle)
	}
	return c
}

// connect fails on a server that is down, for which the collector would wait.
func (c *Cluster) connect(config *rest.Config) (corev1client.CoreV1Interface, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfigAndClient(config, http)
	if err != nil {
		return nil, err
	}
	c.store = dynamicStore{client}
	core, err := corev1client.NewForConfigAndClient(config, http)
	if err != nil {
		return nil, err
	}
	if err := core.RESTClient().Get().AbsPath("/api").MaxRetries(0).Timeout(patience).Do(context.Background()).Error(); err != nil {
		return nil, fmt.Errorf("reach the API server at %s: %w", config.Host, err)
	}
	return core, nil
}

// runCollector also runs the others, which pause with it.
func (c *Cluster) runCollector(config *rest.Config, s settings, others ...func(context.Context)) error {
	options := s.collector
	options.AdmissionLag = cmp.Or(options.AdmissionLag, time.Second) // a test has one API server
	options.Standby = true
	gc, err := collector.New(config, options)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	c.background(func(ctx context.Context) { ended <- gc.Run(ctx) })
	writers := &loops{all: append(others, gc.Lead)}
	c.t.Cleanup(writers.stop)
	c.settle, c.view = gc.Settle, gc.View
	c.pause = func(paused bool) error {
		if paused {
			writers.stop()
			return nil
		}
		writers.start()
		// Until it leads, Settle would find nothing queued.
		return wait.PollUntilContextTimeout(context.Background(), time.Millisecond, patience, true,
			func(context.Context) (bool, error) { return gc.Status().Leading, nil })
	}
	if err := c.setPaused(s.paused || s.collector.Standby); err != nil {
		return fmt.Errorf("start the collector: %w", err)
	}
	limit := max(c.timeout, patience)
	select {
	case <-gc.Ready():
		return nil
	case err := <-ended:
		return fmt.Errorf("start the collector: %w", err)
	case <-time.After(limit):
		return fmt.Errorf("the collector was not ready within %s", limit)
	}
}

// background does not use the test's context, which ends before the clean-ups
// that may still delete things.
func (c *Cluster) background(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	running.Start(func() { run(ctx) })
	c.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}
