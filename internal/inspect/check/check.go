// Package check finds faulty owner references and annotations, and the repair of those that have one right answer.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/propagation"
)

// Report is the result of a check.
type Report struct {
	Summary  Summary         `json:"summary"`
	Findings []Finding       `json:"findings"`
	Partial  []inventory.Gap `json:"partial,omitempty"`
	// Namespace, unless empty, is the only one that was checked.
	Namespace string `json:"-"`
}

// Summary counts what was checked.
type Summary struct {
	Objects    int `json:"objects"`
	References int `json:"references"`
	// Resolved counts the references whose UID is in the input.
	Resolved    int `json:"resolved"`
	Terminating int `json:"terminating"`
}

// Finding is one fault of one object.
type Finding struct {
	Type Type `json:"type"`
	inventory.ID
	// Owner is what the faulty reference names, if the fault is in one reference.
	Owner *inventory.ID `json:"owner,omitempty"`
	// Cycle is the members of a cycle.
	Cycle  []inventory.ID `json:"cycle,omitempty"`
	Reason string         `json:"reason"`
	// Collector is what a collector will do about it.
	Collector string `json:"collector"`
	// Repair is nil unless the fault has one right answer.
	Repair *Repair `json:"repair,omitempty"`
}

// Type tells findings apart.
type Type string

// The types of finding.
const (
	Dangling         Type = "dangling"
	Restored         Type = "restored-owner"
	CrossNamespace   Type = "cross-namespace"
	NamespacedOwner  Type = "namespaced-owner"
	WrongName        Type = "wrong-name"
	ImpossibleName   Type = "impossible-name"
	WrongKind        Type = "wrong-kind"
	KindNotServed    Type = "kind-not-served"
	VersionNotServed Type = "version-not-served"
	TwoControllers   Type = "two-controllers"
	Cycle            Type = "cycle"

	DependsOnInvalid Type = "depends-on-invalid"
	DependsOnMissing Type = "depends-on-missing"
	OwnersInvalid    Type = "owners-invalid"
	OwnersCopied     Type = "owners-copied"
	OwnerNotSeen     Type = "owner-not-seen"
)

type checker struct {
	inv       *inventory.Inventory
	report    *Report
	namesakes map[graph.Identity][]graph.Node // of missing owners, by identity without the UID
	removed   map[typeName]string
	unmet     map[graph.Name]bool
}

// Run checks every object that the inventory's answers are about.
func Run(inv *inventory.Inventory) *Report {
	report := &Report{Findings: []Finding{}, Partial: inv.Partial(), Namespace: inv.Namespace}
	c := &checker{inv: inv, report: report, removed: map[typeName]string{}, unmet: inv.Graph.UnmetNeeds()}
	c.findNamesakes()
	for n := range inv.Objects() {
		c.object(n)
	}
	for _, members := range inv.Graph.Cycles() {
		c.cycle(members)
	}
	slices.SortStableFunc(c.report.Findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Type, b.Type), a.Compare(b.ID)) })
	return c.report
}

func (c *checker) object(n graph.Node) {
	summary := &c.report.Summary
	summary.Objects++
	if n.Phase() != graph.Live {
		summary.Terminating++
	}
	var controllers []graph.Edge
	for i, e := range inventory.References(n) {
		summary.count(e)
		if c.inv.Reference(n, i).Controller {
			controllers = append(controllers, e)
		}
		if f := c.reference(reference{e, i, c.inv.Reference(n, i)}); f.Type != "" {
			c.addAbout(e, f)
		}
	}
	if len(controllers) > 1 {
		c.twoControllers(n, controllers)
	}
	c.dependsOn(n)
	c.annotatedOwners(n, len(controllers) > 0)
}

func (s *Summary) count(e graph.Edge) {
	s.References++
	_, resolves := e.Owner()
	if _, mismatched := e.Mismatch(); resolves || mismatched {
		s.Resolved++
	}
}

// addAbout completes and adds the finding of one reference.
func (c *checker) addAbout(e graph.Edge, f Finding) {
	f.ID, f.Owner = inventory.IDOf(e.Dependent()), ptr.To(inventory.IDFrom(e.Referent()))
	f.Collector = cmp.Or(f.Collector, c.collectorOn(e))
	c.report.Findings = append(c.report.Findings, f)
}

// collectorOn puts into words what the rules say of an object with a faulty reference.
func (c *checker) collectorOn(e graph.Edge) string {
	n := e.Dependent()
	switch step := inventory.Rules().AsDependent(n, c.inv.Now); {
	case step.Hold != propagation.NotHeld:
		return "keeps the object for now: " + step.Reason()
	case step.Action == propagation.Delete && n.HasDependents() && !n.HasFinalizer(graph.FinalizerOrphan):
		return "deletes the object, and then what it owns"
	case step.Action == propagation.Delete:
		return "deletes the object"
	case drops(step, e):
		return "keeps the object, and removes this reference"
	case n.Phase() != graph.Live:
		return "does nothing: the object is already being deleted"
	}
	return "keeps the object while it cannot prove this owner gone"
}

func drops(step propagation.Step, faulty graph.Edge) bool {
	for i, e := range inventory.References(faulty.Dependent()) {
		if e == faulty {
			return slices.Contains(step.References, i)
		}
	}
	return slices.ContainsFunc(step.Disowned, func(owner graph.Identity) bool { return owner.UID == faulty.Referent().UID })
}

func (c *checker) twoControllers(n graph.Node, controllers []graph.Edge) {
	var names []string
	for _, e := range controllers {
		names = append(names, e.Referent().String())
	}
	c.report.Findings = append(c.report.Findings, Finding{
		Type: TwoControllers, ID: inventory.IDOf(n),
		Reason:    fmt.Sprintf("it has %d controllers, where the API server allows one: %s", len(names), phrase.Some(names, mostNamed)),
		Collector: "keeps the object until all its owners are gone; the server refuses any update that leaves two controllers",
	})
}

const mostNamed = 5

func (c *checker) cycle(members []graph.Node) {
	slices.SortFunc(members, inventory.Compare)
	if !c.inv.Covers(members[0]) {
		return
	}
	f := Finding{
		Type: Cycle, ID: inventory.IDOf(members[0]), Reason: "it owns itself",
		Collector: "keeps the cycle, even when all its other owners are gone, until somebody deletes a member",
	}
	var others []string
	for i, n := range members {
		f.Cycle = append(f.Cycle, inventory.IDOf(n))
		if i > 0 {
			others = append(others, n.Identity().String())
		}
	}
	if len(others) > 0 {
		f.Reason = "it owns, and is owned by, " + phrase.Some(others, mostNamed)
	}
	c.report.Findings = append(c.report.Findings, f)
}
