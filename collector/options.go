package collector

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// Options configures a collector. The zero value collects the whole cluster.
type Options struct {
	// Logger gets a line for each step, with its reason. The default is slog.Default.
	Logger *slog.Logger
	// OnRecord, if set, is told of each step and of each object that is gone,
	// one call at a time and in order. Collection waits for it.
	OnRecord func(Record)
	// OnGone, if set, sees each object just before it leaves the graph because it is gone, with the step that its
	// owners called for. Collection stands still meanwhile. It must neither change nor keep its arguments.
	OnGone func(*graph.Graph, graph.Node, propagation.Step)

	// Workers is the most writes in flight at once, but for those that have hung for a second. The default is 64.
	Workers int
	// MaxQPS limits requests a second, in place of the configuration's QPS. The default is no limit.
	MaxQPS float64
	// BarrierTimeout is how long a broken kind or an unknown owner holds up a
	// foreground deletion. The default is 30 seconds.
	BarrierTimeout time.Duration

	// IgnoreResources puts resources out of scope: "widgets.example.com", or a
	// whole group as "*.example.com". Events and the metrics groups always are.
	IgnoreResources []string
	// Namespaces, if any, are the only ones in scope. Cluster-scoped kinds then are not.
	Namespaces []string
	// IgnoreForbidden takes a kind that may not be listed for out of scope, not for broken.
	IgnoreForbidden bool

	// CrossNamespaceOwners makes the owners in the annotation cascadegc.io/owners count.
	CrossNamespaceOwners bool
	// ConfigDependsOn makes config.kubernetes.io/depends-on order deletions, as cascadegc.io/depends-on always does.
	ConfigDependsOn bool

	// KeepNamespaces leaves terminating namespaces to another controller.
	KeepNamespaces bool
	// AdmissionLag is how long one API server may go on admitting objects to a namespace that
	// another has marked as terminating. None is finalized sooner. The default is five seconds.
	AdmissionLag time.Duration

	// Observe makes the collector decide and report, and write nothing.
	Observe bool
	// Standby makes Run only keep the graph warm. Steps are then taken during Lead alone.
	Standby bool
	// LeadsUntil, if set, is asked before each write, and none is sent from that time on. A
	// paused process learns late that its term is over, so Lead's context is not enough.
	LeadsUntil func() time.Time

	// MinGrace and MaxGrace bound the grace period that a stop or a cancel gives
	// to a descendant. The defaults are zero and one hour.
	MinGrace, MaxGrace time.Duration
	// ForceFinalizers are the finalizers that a hard kill may remove. The default is none.
	ForceFinalizers []string
	// MaxDangling switches the breaker on. It trips when more objects than this
	// would go, within a minute, for owners whose deletion the collector never
	// saw. So that none is lost first, each such object waits for that minute.
	MaxDangling int
	// RestoreHold is how long such an object is kept if, at the end of that minute, a live
	// object has its owner's kind and name. Setting it makes them wait for the minute too.
	RestoreHold time.Duration
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.BarrierTimeout = cmp.Or(o.BarrierTimeout, 30*time.Second)
	o.AdmissionLag = cmp.Or(o.AdmissionLag, 5*time.Second)
	o.MaxGrace = cmp.Or(o.MaxGrace, max(time.Hour, o.MinGrace))
	return o
}

func (o Options) validate() error {
	switch {
	case o.Workers < 0:
		return fmt.Errorf("the number of workers is negative: %d", o.Workers)
	case o.MaxQPS < 0 || math.IsNaN(o.MaxQPS):
		return fmt.Errorf("the limit on requests a second must be zero or more, not %g", o.MaxQPS)
	case o.MaxDangling < 0:
		return fmt.Errorf("the breaker's limit is negative: %d", o.MaxDangling)
	case o.RestoreHold < 0:
		return fmt.Errorf("the hold on restored objects is negative: %s", o.RestoreHold)
	case o.AdmissionLag < 0:
		return fmt.Errorf("the lag of admission is negative: %s", o.AdmissionLag)
	case o.MinGrace < 0 || o.MaxGrace < 0:
		return errors.New("a bound on the grace period is negative")
	case o.MaxGrace < o.MinGrace:
		return fmt.Errorf("the longest grace period, %s, is below the shortest, %s", o.MaxGrace, o.MinGrace)
	}
	for _, finalizer := range o.ForceFinalizers {
		if finalizer == graph.FinalizerOrphan || finalizer == graph.FinalizerForeground {
			return fmt.Errorf("the finalizer %q cannot be forced: it carries the deletion's policy", finalizer)
		}
		if faults := validation.IsQualifiedName(finalizer); len(faults) > 0 {
			return fmt.Errorf("%q is not a finalizer's name: %s", finalizer, strings.Join(faults, "; "))
		}
	}
	return nil
}
