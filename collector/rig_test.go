//go:build go1.25

package collector_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
	hold       = "example.com/hold"
)

var (
	widget, gadget = memtest.Widget, memtest.Gadget
	pass           = memtest.Pass
	errWebhook     = errors.New("the webhook is down")
)

// A rig is one collector at a time on an in-memory cluster.
type rig struct {
	*memtest.Cluster
	t    *testing.T
	gc   *collector.Collector
	stop func()

	mu      sync.Mutex
	records []collector.Record
	log     []string
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, &rig{Cluster: memtest.New(t), t: t, stop: func() {}}) })
}

// startWith also ends the collector before.
func (r *rig) startWith(options collector.Options) {
	r.stop()
	options.Logger = slog.New(slog.NewTextHandler(io.MultiWriter(r.t.Output(), r), nil))
	options.OnRecord = func(record collector.Record) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.records = append(r.records, record)
	}
	var err error
	r.gc, err = collector.New(kube.InProcess(r.Faulty()), options)
	require.NoError(r.t, err)
	r.stop = r.Go(r.gc.Run)
}

// Write takes a line of the log.
func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, string(line))
	return len(line), nil
}

func (r *rig) logged(part string) []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.log), func(line string) bool { return !strings.Contains(line, part) })
}

func (r *rig) start() { r.startWith(collector.Options{}) }

func (r *rig) lead() (resign func()) {
	return r.Go(func(ctx context.Context) error { r.gc.Lead(ctx); return nil })
}

func (r *rig) settle() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Second)
	defer cancel()
	return r.gc.Settle(ctx)
}

func (r *rig) now(o graph.Object) graph.Object {
	r.t.Helper()
	synctest.Wait()
	current, exists := r.Get(o.Identity)
	require.True(r.t, exists, "%s is gone", o)
	return current
}

func (r *rig) recorded(wanted ...collector.RecordType) []collector.Record {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.records), func(record collector.Record) bool { return !slices.Contains(wanted, record.Type) })
}

// story is the steps and the departures, in order.
func (r *rig) story() (lines []string) {
	for _, record := range r.recorded(collector.Stepped, collector.Gone) {
		what := "gone"
		if record.Type == collector.Stepped {
			what = record.Action.String()
		}
		lines = append(lines, what+" "+record.Object.Name)
	}
	return lines
}

func (r *rig) events() (lines []string) {
	pass(time.Second)
	for _, event := range r.Events() {
		lines = append(lines, event.Reason+" "+event.About.Name)
	}
	return lines
}

func (r *rig) stuck() map[string]string {
	synctest.Wait()
	reasons := map[string]string{}
	for _, s := range r.gc.Stuck() {
		reasons[s.Object.Name] = s.Reason
	}
	return reasons
}

// onDelete intercepts the collector's DELETEs.
func (r *rig) onDelete(f func(memtest.Request) error) {
	r.Intercept(func(_ context.Context, request memtest.Request) error {
		if request.Verb != "delete" {
			return nil
		}
		return f(request)
	})
}

func (r *rig) suspend(namespace string, s annotations.Suspension) graph.Object {
	meta, err := s.Record(namespace, "suspension")
	require.NoError(r.t, err)
	defer synctest.Wait()
	return r.Put(memcluster.Lease, meta)
}

func (r *rig) many(prefix string, count int, owners ...graph.Object) (made []graph.Object) {
	for i := range count {
		made = append(made, r.Make(gadget, fmt.Sprint(prefix, i), owners...))
	}
	return made
}
