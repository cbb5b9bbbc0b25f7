// Package why explains why objects still exist, down to the root causes.
// A new cause gets a CauseType here, and its rule in a cause_*.go file.
package why

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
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
	// Taken is when the cluster was read, if that is known.
	Taken time.Time `json:"taken,omitzero"`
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
	// Risk is that of the objects' Fix.
	Risk string `json:"risk"`
	// Fixes is all that can be done, in order.
	Fixes []*Fix `json:"fixes"`
	// Rights is what the asker would need in order to see more, each in the words of kubectl auth can-i.
	Rights []string `json:"rights,omitempty"`

	alone    string // a more exact summary, for a cause that holds one object
	expected bool   // nothing is wrong: nobody has asked for a deletion, or its time is not up
}

// Held is an object that a cause holds, and the command that would free it.
type Held struct {
	inventory.ID
	Fix string `json:"fix"`
	// Since is when the deletion that it holds up was asked for, if that is known.
	Since time.Time `json:"since,omitzero"`
	// Holders is the objects that its finalizer waits for.
	Holders []inventory.ID `json:"holders,omitempty"`
	// Evidence is what conditions, Events and other objects say of it.
	Evidence []string `json:"evidence,omitempty"`

	cause *Cause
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
	NamespaceGone     CauseType = "namespace-gone"
	InvalidObject     CauseType = "invalid-object"
	CollectorRefused  CauseType = "collector-refused"
	MadeAgain         CauseType = "made-again"
	DisruptionBudget  CauseType = "disruption-budget"
	FailedUninstall   CauseType = "failed-uninstall"
	Hidden            CauseType = "hidden"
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
	x.explain(ctx, targets)
	return x.finish(ctx)
}

func (x *explainer) explain(ctx context.Context, targets []graph.Node) {
	for _, n := range targets {
		x.walk(ctx, n)
	}
	x.weighGaps()
}

// Stuck explains every object that is terminating, or that its owners no longer keep.
func Stuck(ctx context.Context, inv *inventory.Inventory, options Options) *Report {
	x := newExplainer(inv, options)
	var stuck []graph.Node
	for n := range inv.Graph.Nodes() {
		isScope := n.Kind() == inventory.Namespace && n.Identity().Name == inv.Namespace
		if (inv.Covers(n) || isScope) && (x.isStuck(n) || x.namespaceIsGone(ctx, n.Namespace())) {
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
	return x.finish(ctx)
}

func (x *explainer) isStuck(n graph.Node) bool {
	if n.Phase() != graph.Live {
		return true
	}
	step := x.rules.AsDependent(n, x.inv.Now)
	return step.Action == propagation.Delete || step.Hold != propagation.NotHeld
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
	inv     *inventory.Inventory
	rules   propagation.Rules
	uses    *uses.Index
	gitops  *gitops.Index
	planner *plan.Planner

	report    *Report
	causes    map[causeKey]*Cause
	seen      map[graph.Node]bool
	top       graph.Node // where the present chain starts
	releaseOf map[graph.Node]release
	needed    map[schema.GroupKind]bool // the kinds among which holders were looked for

	// What has been read or worked out so far.
	trials         trials
	events         eventLog
	refusals       refusals
	goneNamespaces map[string]bool
	pruners        map[schema.GroupKind][]graph.Node
	passes         map[graph.Node]namespaces.Pass // by terminating namespace
	podsShown      map[graph.Node]bool            // likewise

	// These are nil until they are needed.
	deadlocks map[graph.Node]*propagation.Step // the release of each member
	cycleOf   map[graph.Node]int               // a number for each cycle of owners, from one
	restored  map[types.UID]bool               // what a repair would relink
}

func newExplainer(inv *inventory.Inventory, options Options) *explainer {
	return &explainer{
		Options: options, inv: inv, rules: inventory.Rules(),
		uses: uses.New(inv), gitops: gitops.New(inv), planner: plan.NewPlanner(inv),
		report: &Report{
			Chain: []Link{}, Causes: []*Cause{}, Partial: inv.Partial(), HoldsHidden: inv.HoldsHidden, Taken: inv.Taken,
		},
		causes: map[causeKey]*Cause{}, seen: map[graph.Node]bool{}, needed: map[schema.GroupKind]bool{},
		releaseOf: map[graph.Node]release{},
		trials:    trials{byKind: map[trialKey]trial{}}, events: eventLog{byNamespace: map[string]map[string][]event{}},
		refusals:       refusals{searched: map[inventory.ID]bool{}, messages: map[string]string{}},
		goneNamespaces: map[string]bool{}, pruners: map[schema.GroupKind][]graph.Node{},
		passes: map[graph.Node]namespaces.Pass{}, podsShown: map[graph.Node]bool{},
	}
}

func (x *explainer) finish(ctx context.Context) *Report {
	for _, c := range x.report.Causes {
		if len(c.Objects) == 1 {
			c.Summary = cmp.Or(c.alone, c.Summary)
			held := &c.Objects[0]
			held.Evidence = slices.DeleteFunc(held.Evidence, func(fact string) bool { return strings.HasPrefix(c.Summary, fact) })
		}
		x.judge(ctx, c)
		c.tidy()
	}
	slices.SortStableFunc(x.report.Causes, func(a, b *Cause) int {
		return cmp.Or(b.Type.urgency()-a.Type.urgency(), len(b.Objects)-len(a.Objects))
	})
	for _, gap := range x.inv.DetailGaps() {
		// Most dumps and most tenants lack something that would only have added evidence.
		usual := gap.Cause == inventory.NotInDump || gap.Cause == inventory.Forbidden
		kind := schema.GroupKind{Group: gap.Group, Kind: gap.Kind}
		said := slices.ContainsFunc(x.report.Partial, func(g inventory.Gap) bool { return g.Hides(kind) })
		if (!usual || x.needed[kind]) && !said {
			x.report.Partial = append(x.report.Partial, gap)
		}
	}
	return x.report
}

// urgency puts first the causes that would make the fixes for others fail.
func (t CauseType) urgency() int {
	return slices.Index([]CauseType{MadeAgain, DisruptionBudget, InvalidObject, AdmissionWebhook, NamespaceGone}, t)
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

// blame records that a cause holds an object, and returns that record. Causes with the same summary are one.
func (x *explainer) blame(n graph.Node, cause Cause, fixes ...Fix) *Held {
	held := x.record(Held{ID: inventory.IDOf(n), Since: x.since(n)}, cause, fixes)
	c := held.cause
	if top := inventory.IDOf(x.top); n != x.top && (len(c.Delays) == 0 || c.Delays[len(c.Delays)-1] != top) {
		c.Delays = append(c.Delays, top)
	}
	return held
}

func (x *explainer) record(held Held, cause Cause, fixes []Fix) *Held {
	held.Fix, cause.Risk = oneLine(fixes)
	key := causeKey{cause.Type, cause.Summary}
	c := x.causes[key]
	if c == nil {
		c = &cause
		x.causes[key] = c
		x.report.Causes = append(x.report.Causes, c)
	} else {
		c.Rights = append(c.Rights, cause.Rights...)
	}
	held.cause = c
	for _, fix := range fixes {
		c.add(fix)
	}
	if len(c.Objects) == 0 || c.Objects[len(c.Objects)-1].ID != held.ID {
		c.Objects = append(c.Objects, held)
	}
	return &c.Objects[len(c.Objects)-1]
}

// note adds evidence.
func (h *Held) note(facts ...string) { h.Evidence = append(h.Evidence, facts...) }
