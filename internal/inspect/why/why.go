// Package why explains why objects still exist, down to the root causes.
// A new cause gets a CauseType here, and its rule in a cause_*.go file.
package why

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
	"github.com/cascadegc/cascadegc/propagation"
)

// Report is an explanation.
type Report struct {
	// Chain leads from each object that was asked about to those that hold it, depth first.
	Chain   []Link          `json:"chain"`
	Causes  []*Cause        `json:"causes"`
	Partial []inventory.Gap `json:"partial,omitempty"`
	// HoldsHidden is that of the inventory.
	HoldsHidden bool `json:"holdsHidden,omitempty"`
}

// Link is one object on the way to a cause.
type Link struct {
	inventory.ID
	Depth  int    `json:"depth"`
	Reason string `json:"reason"`
}

// Cause is one root cause, and the objects that it holds.
type Cause struct {
	Type    CauseType `json:"type"`
	Summary string    `json:"summary"`
	Objects []Held    `json:"objects"`
	// Delays is the objects at the start of the chains that end here.
	Delays []inventory.ID `json:"delays,omitempty"`
	Advice string         `json:"advice,omitempty"`
	Risk   string         `json:"risk"`
}

// Held is an object that a cause holds, and the command that would free it.
type Held struct {
	inventory.ID
	Fix string `json:"fix"`
}

// CauseType tells causes apart.
type CauseType string

// The types of cause.
const (
	Finalizer         CauseType = "finalizer"
	GracePeriod       CauseType = "grace-period"
	DeadNode          CauseType = "dead-node"
	NotDeleted        CauseType = "not-deleted"
	LivingOwner       CauseType = "living-owner"
	UnresolvableOwner CauseType = "unresolvable-owner"
	UnknownOwner      CauseType = "unknown-owner"
	APIUnavailable    CauseType = "api-unavailable"
	ConversionWebhook CauseType = "conversion-webhook"
	AdmissionWebhook  CauseType = "admission-webhook"
	NoCollector       CauseType = "no-collector"
	Protected         CauseType = "protected"
	Suspended         CauseType = "suspended"
	Breaker           CauseType = "breaker"
)

// Options is what an explanation may use besides the inventory. The zero value suits a dump.
type Options struct {
	// Server, if set, is asked in dry runs whether it would accept the writes that are due.
	Server  Server
	Speller kubectl.Speller
}

// OptionsFor asks the view's cluster, if it has one.
func OptionsFor(v *target.View, speller kubectl.Speller) Options {
	if v.Cluster == nil {
		return Options{Speller: speller}
	}
	return Options{Server: v.Cluster, Speller: speller}
}

// Explain says why each target still exists. A live inventory should have been read with its facts.
func Explain(ctx context.Context, inv *inventory.Inventory, targets []graph.Node, options Options) *Report {
	x := newExplainer(inv, options)
	for _, n := range targets {
		x.walk(ctx, n)
	}
	return x.finish()
}

// Stuck explains every object that is terminating, or that its owners no longer keep.
func Stuck(ctx context.Context, inv *inventory.Inventory, options Options) *Report {
	x := newExplainer(inv, options)
	var stuck []graph.Node
	for n := range inv.Graph.Nodes() {
		isScope := n.Kind() == inventory.Namespace && n.Identity().Name == inv.Namespace
		if (inv.Covers(n) || isScope) && x.isStuck(n) {
			stuck = append(stuck, n)
		}
	}
	slices.SortFunc(stuck, inventory.Compare) // which puts namespaces and CRDs before their content
	for _, topsOnly := range []bool{true, false} {
		for _, n := range stuck {
			if !x.seen[n] && (!topsOnly || !awaited(n)) {
				x.walk(ctx, n)
			}
		}
	}
	return x.finish()
}

func (x *explainer) isStuck(n graph.Node) bool {
	step := x.rules.AsDependent(n, x.inv.Now)
	return n.Phase() != graph.Live || step.Action == propagation.Delete || step.Hold != propagation.NotHeld
}

func awaited(n graph.Node) bool {
	for e := range n.Owners() {
		if owner, ok := e.Owner(); ok && owner.Phase().Cascading() {
			return true
		}
	}
	return false
}

type causeKey struct {
	CauseType
	summary string
}

type explainer struct {
	Options
	inv    *inventory.Inventory
	rules  propagation.Rules
	report *Report
	causes map[causeKey]*Cause
	seen   map[graph.Node]bool
	cycles map[graph.Node]propagation.Step // the release of each member of a deadlock
	top    graph.Node                      // where the present chain starts
	trials trials

	restored map[types.UID]bool // what a repair would relink; nil until it is needed

	// By terminating namespace.
	passes    map[graph.Node]namespaces.Pass
	podsShown map[graph.Node]bool
}

func newExplainer(inv *inventory.Inventory, options Options) *explainer {
	return &explainer{
		Options: options, inv: inv, rules: inventory.Rules(), causes: map[causeKey]*Cause{}, seen: map[graph.Node]bool{},
		cycles: map[graph.Node]propagation.Step{}, passes: map[graph.Node]namespaces.Pass{}, podsShown: map[graph.Node]bool{},
		report: &Report{Chain: []Link{}, Causes: []*Cause{}, Partial: inv.Partial(), HoldsHidden: inv.HoldsHidden},
	}
}

func (x *explainer) finish() *Report {
	slices.SortStableFunc(x.report.Causes, func(a, b *Cause) int { return len(b.Objects) - len(a.Objects) })
	return x.report
}

func (x *explainer) walk(ctx context.Context, top graph.Node) {
	type visit struct {
		node  graph.Node
		depth int
	}
	x.top = top
	for stack := []visit{{top, 0}}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		link := Link{ID: inventory.IDOf(v.node), Depth: v.depth, Reason: "see above"}
		if !x.seen[v.node] {
			x.seen[v.node] = true
			var next []graph.Node
			link.Reason, next = x.examine(ctx, v.node)
			for _, n := range slices.Backward(next) {
				stack = append(stack, visit{n, v.depth + 1})
			}
		}
		x.report.Chain = append(x.report.Chain, link)
	}
}

// blame records that a cause holds an object. Causes with the same summary are one.
func (x *explainer) blame(n graph.Node, cause Cause, fix string) *Cause {
	key := causeKey{cause.Type, cause.Summary}
	c := x.causes[key]
	if c == nil {
		c = &cause
		x.causes[key], x.report.Causes = c, append(x.report.Causes, c)
	}
	if held := (Held{inventory.IDOf(n), fix}); len(c.Objects) == 0 || c.Objects[len(c.Objects)-1] != held {
		c.Objects = append(c.Objects, held)
	}
	if top := inventory.IDOf(x.top); n != x.top && (len(c.Delays) == 0 || c.Delays[len(c.Delays)-1] != top) {
		c.Delays = append(c.Delays, top)
	}
	return c
}
