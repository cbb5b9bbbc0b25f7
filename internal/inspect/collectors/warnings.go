package collectors

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
	"github.com/cascadegc/cascadegc/propagation"
)

// Adviser gives other commands what they say of stock. It is called only if the answer
// depends on the facts, so that most commands do not pay for reading them.
type Adviser func() *Facts

// A harm is what an active stock collector does to some objects.
type harm string

const (
	ignoresHolds      harm = "obeys neither a suspension nor the breaker"
	ignoresProtection harm = "does not honour protection"
	deletesOrphans    harm = "may delete a dependent that it sees late, in place of orphaning it"
	endsEarly         harm = "may let an owner go before a dependent that it sees late"
	ignoresGrace      harm = "gives what it deletes first its own grace period, which can then only be shortened"
)

// exposure is a harm in a namespace, or with "" among cluster-scoped objects.
type exposure struct {
	harm
	namespace string
}

// OnPlan warns of how stock could make a deletion differ from its plan.
func (a Adviser) OnPlan(inv *inventory.Inventory, p *plan.Plan) []string {
	exposed := keptByGuards(inv, p)
	switch {
	case p.Policy == plan.Orphan && len(p.Orphaned) > 0:
		exposed = append(exposed, atTargets(deletesOrphans, p)...)
	case p.Policy == plan.Foreground && len(p.Deleted) > len(p.Targets):
		exposed = append(exposed, atTargets(endsEarly, p)...)
	}
	return a.warn(exposed)
}

// OnDeletion is for one that is carried out. It leaves out the races that every deletion beside stock has.
func (a Adviser) OnDeletion(inv *inventory.Inventory, p *plan.Plan, passesGraceDown bool) []string {
	exposed := keptByGuards(inv, p)
	if passesGraceDown && len(p.Deleted) > len(p.Targets) {
		exposed = append(exposed, atTargets(ignoresGrace, p)...)
	}
	return a.warn(exposed)
}

func atTargets(h harm, p *plan.Plan) (exposed []exposure) {
	for _, target := range p.Targets {
		exposed = append(exposed, exposure{h, target.Namespace})
	}
	return exposed
}

func keptByGuards(inv *inventory.Inventory, p *plan.Plan) (exposed []exposure) {
	for _, item := range p.Kept {
		n, known := inv.Graph.Node(item.UID)
		if !known {
			continue
		}
		if _, suspended := propagation.SuspensionOf(n, inv.Now); suspended {
			exposed = append(exposed, exposure{ignoresHolds, item.Namespace})
		} else if n.Marks().Protected {
			exposed = append(exposed, exposure{ignoresProtection, item.Namespace})
		}
	}
	return exposed
}

// OnWhy warns where stock could undo a guard that an explanation blames. Where that blames
// the lack of a collector, the note says what is known of one.
func (a Adviser) OnWhy(report *why.Report) (warnings []string, note string) {
	var exposed []exposure
	for _, cause := range report.Causes {
		for _, o := range cause.Objects {
			switch {
			case cause.Type == why.Suspended || cause.Type == why.Breaker:
				exposed = append(exposed, exposure{ignoresHolds, o.Namespace})
			case cause.Type == why.Protected:
				exposed = append(exposed, exposure{ignoresProtection, o.Namespace})
			case cause.Type == why.NoCollector && note == "":
				note = a().describeIdle(o.Namespace)
			}
		}
	}
	return a.warn(exposed), note
}

func (f *Facts) describeIdle(namespace string) string {
	switch serving := f.Serving(namespace); {
	case serving != nil:
		return "A collector is alive here: it renewed its record " + f.Ago(serving.Renewed) + "."
	case f.RecordsUnknown == "" && !f.Election.Held && f.StockIn(namespace).State == Fenced:
		return "No collector is alive here, and the fence refuses stock."
	}
	return ""
}

// warn names each harm once, if stock is known or likely to be able to do it.
func (a Adviser) warn(exposed []exposure) (warnings []string) {
	var named []harm
	for _, e := range slices.Compact(exposed) {
		if slices.Contains(named, e.harm) {
			continue
		}
		stock := a().StockIn(e.namespace)
		if stock.State != Active || a().refuses(e.harm) {
			continue
		}
		is := "is"
		if !stock.Proven {
			is = "seems to be"
		}
		named, warnings = append(named, e.harm), append(warnings, "the stock collector "+is+" active here, and "+string(e.harm)+".")
	}
	return warnings
}

// refuses reports whether a policy other than the fence prevents the harm.
func (f *Facts) refuses(h harm) bool {
	const protection = "cascadegc-protect" // the policy of deploy/protection, which refuses every account
	switch h {
	case ignoresHolds:
		return f.Policies.GuardHolds && f.PoliciesBind()
	case ignoresProtection:
		return f.Policies.GuardProtected && f.PoliciesBind() || f.Policies.Denying[protection]
	default:
		return false
	}
}

// OnSuspension says what a new suspension does not hold. Unlike the others it speaks
// when nothing is known, since somebody is about to rely on it.
func (f *Facts) OnSuspension(namespace string) string {
	switch {
	case !f.StockEmpties(namespace), f.refuses(ignoresHolds):
		return ""
	case f.StockIn(namespace).Stopped():
		return "This does not hold the stock namespace controller, which empties a deleted namespace if it runs."
	}
	return "This holds cascadegc alone, and not the stock collector in kube-controller-manager."
}

// Ago says how long ago something was, as in "5m ago".
func (f *Facts) Ago(then time.Time) string {
	return duration.HumanDuration(max(f.Now.Sub(then), 0)) + " ago"
}
