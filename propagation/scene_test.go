package propagation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

const hold = "example.com/hold"

var (
	configMap = schema.GroupKind{Kind: "ConfigMap"}
	secret    = schema.GroupKind{Kind: "Secret"}
	widget    = schema.GroupKind{Group: "example.com", Kind: "Widget"} // not served
	now       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

func in(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }

// A scene is a graph that a test sets up fact by fact. An object's name is also its UID.
type (
	scene []fact
	fact  func(*graph.Graph)
	trait func(*graph.Object)
)

func (s scene) graph() *graph.Graph {
	g := graph.New()
	g.Advance(now)
	for _, f := range append(scene{kindIs(configMap, served), kindIs(secret, served)}, s...) {
		f(g)
	}
	return g
}

var served = graph.Kind{Served: true, Namespaced: true}

func kindIs(kind schema.GroupKind, facts graph.Kind) fact {
	return func(g *graph.Graph) { g.SetKind(kind, facts) }
}

func identity(name string) graph.Identity {
	return graph.Identity{Kind: configMap, Namespace: "test", Name: name, UID: types.UID(name)}
}

func put(name string, traits ...trait) fact {
	o := graph.Object{Identity: identity(name)}
	for _, apply := range traits {
		apply(&o)
	}
	return func(g *graph.Graph) { g.Put(o) }
}

// waits and orphans put an object that is deleted with that policy and has passed the barrier.
func waits(name string, traits ...trait) fact {
	return all(put(name, append(traits, deleted(graph.FinalizerForeground))...), passed(name))
}

func orphans(name string, traits ...trait) fact {
	return all(put(name, append(traits, deleted(graph.FinalizerOrphan))...), passed(name))
}

func all(facts ...fact) fact {
	return func(g *graph.Graph) {
		for _, f := range facts {
			f(g)
		}
	}
}

func passed(name string) fact {
	return func(g *graph.Graph) {
		n, _ := g.Node(types.UID(name))
		g.PassBarrier(n.Request())
	}
}

func proven(name string) fact { return func(g *graph.Graph) { g.ProveAbsent(identity(name)) } }
func tried(name string) fact  { return func(g *graph.Graph) { g.MarkTried(types.UID(name)) } }

func suspension(s graph.Suspension) fact {
	return put("record", func(o *graph.Object) { o.Marks = &graph.Marks{Suspension: &s} })
}

func ownedBy(owners ...string) trait {
	return func(o *graph.Object) {
		for _, name := range owners {
			o.Owners = append(o.Owners, graph.Reference{Kind: configMap, Name: name, UID: types.UID(name), Blocking: true})
		}
	}
}

// loosely and asKind change the last reference.
func loosely(o *graph.Object) { o.Owners[len(o.Owners)-1].Blocking = false }

func asKind(kind schema.GroupKind) trait {
	return func(o *graph.Object) { o.Owners[len(o.Owners)-1].Kind = kind }
}

func within(namespace string) trait { return func(o *graph.Object) { o.Namespace = namespace } }

func with(finalizers ...string) trait {
	return func(o *graph.Object) { o.Finalizers = append(o.Finalizers, finalizers...) }
}

func deleted(finalizers ...string) trait {
	return func(o *graph.Object) { o.Deadline, o.Finalizers = now, append(o.Finalizers, finalizers...) }
}

// stopping is a Pod that was deleted now, with a grace period.
func stopping(grace int) trait {
	return func(o *graph.Object) { o.Deadline, o.Grace = in(grace), int64(grace) }
}

func protected(o *graph.Object) { o.Marks = &graph.Marks{Protected: true} }

func recorded(d graph.Deletion) trait {
	return func(o *graph.Object) { o.Marks = &graph.Marks{Deletion: &d} }
}

// A row says what a rule makes of the object x in a scene.
type row struct {
	name    string
	scene   scene
	want    string
	reason  string // checked if it is given
	rules   propagation.Rules
	seconds int // from the scene to the decision
}

func check(t *testing.T, rule func(propagation.Rules, graph.Node, time.Time) propagation.Step, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			x, ok := r.scene.graph().Node("x")
			require.True(t, ok)
			step := rule(r.rules, x, in(r.seconds))
			assert.Equal(t, r.want, describe(step), step.Reason())
			if r.reason != "" {
				assert.Equal(t, r.reason, step.Reason())
			}
		})
	}
}

// describe shows every field of a step that is set.
func describe(step propagation.Step) string {
	parts := []string{step.Action.String()}
	add := func(set bool, text ...any) {
		if set {
			parts = append(parts, fmt.Sprint(text...))
		}
	}
	add(step.Policy != "", step.Policy)
	add(len(step.References) > 0, step.References)
	add(step.Finalizer != "", step.Finalizer)
	add(len(step.Cycle) > 0, names(step.Cycle))
	if step.Grace != nil {
		add(true, "grace=", *step.Grace)
	}
	add(step.Hold != propagation.NotHeld, "hold=", step.Hold)
	for _, owner := range step.Ask {
		add(true, "ask=", owner.Name)
	}
	add(len(step.Confirm) > 0, "confirm=", names(step.Confirm))
	add(!step.Until.IsZero(), "until=", step.Until.Sub(now))
	return strings.Join(parts, " ")
}

func names(nodes []graph.Node) string {
	var found []string
	for _, n := range nodes {
		found = append(found, n.Identity().Name)
	}
	slices.Sort(found)
	return strings.Join(found, ",")
}
