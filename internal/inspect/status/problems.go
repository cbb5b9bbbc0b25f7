package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Problem is something that needs a person.
type Problem struct {
	Type    ProblemType `json:"type"`
	Summary string      `json:"summary"`
	// Fix says what to do, and Command is the first step of that.
	Fix     string `json:"fix"`
	Command string `json:"command,omitempty"`
}

// ProblemType tells problems apart.
type ProblemType string

// The types of problem.
const (
	NoCollector       ProblemType = "no-collector"
	StaleRecord       ProblemType = "stale-record"
	StockActive       ProblemType = "stock-active"
	FenceBreached     ProblemType = "fence-breached"
	FenceLifted       ProblemType = "fence-lifted"
	CannotFence       ProblemType = "cannot-fence"
	NoAnchor          ProblemType = "no-anchor"
	NarrowedInFence   ProblemType = "narrowed-in-fence"
	UnreadableKind    ProblemType = "unreadable-kind"
	BreakerTripped    ProblemType = "breaker-tripped"
	OldSuspension     ProblemType = "old-suspension"
	UnboundSuspension ProblemType = "unbound-suspension"
	LingeringRecord   ProblemType = "lingering-record"
	ExemptsOnlyStock  ProblemType = "exempts-only-stock"
)

// oldSuspension is the age from which one that has no end looks forgotten.
const oldSuspension = 24 * time.Hour

func (r *reading) add(t ProblemType, summary, fix, command string) {
	r.Problems = append(r.Problems, Problem{t, summary, fix, command})
}

func (r *reading) findProblems() {
	r.collectorProblems()
	r.stockProblems()
	r.fenceProblems()
	for _, kind := range r.Unreadable {
		r.add(UnreadableKind, kind.Resource+" cannot be read, so orphan deletions and the deletions of namespaces wait.",
			"Mend its API, its conversion webhook or the collector's rights. If it is gone for good, remove it, "+
				"or give the collector --ignore-resource="+kind.Resource+".", r.speller.GC(append([]string{"why"}, r.scope()...)...))
	}
	for _, hold := range r.Holds {
		r.holdProblems(hold)
	}
	for _, e := range r.Exemptions {
		who := e.Short()
		if e.Webhook != "" {
			who = "The webhook " + e.Webhook + " of " + who
		}
		r.add(ExemptsOnlyStock, who+" names "+e.Names+" and not cascadegc, so it may refuse cascadegc what it allows stock.",
			"Exempt "+r.account()+" in the same expression.", r.speller.Kubectl(kubectl.On("edit", e.ID)...))
	}
}

func (r *reading) showPods() string {
	return r.speller.Kubectl("get", "pods", "-n", annotations.HomeNamespace)
}

// collectorProblems has none for a cluster that is left to stock, so that a check before an install can pass.
func (r *reading) collectorProblems() {
	switch state := r.Collector.State; {
	case state == Running, state == Hidden:
	case r.Fence.Up() && (r.Namespace == "" || r.Fence.Covers(r.Namespace)) && r.facts.PoliciesBind():
		r.add(NoCollector, "The fence refuses stock and no collector covers all that it fences, so deletions do not cascade.",
			"Start the collector. To hand back to stock, delete the binding "+annotations.FenceBinding+".", r.showPods())
	case state == Absent && r.facts.NoManager():
		r.add(NoCollector, "No collector runs, and there is no sign of kube-controller-manager, so deletions may not cascade.",
			"Install the collector, from a checkout.", r.speller.Kubectl("apply", "-k", "deploy"))
	}
	for _, record := range r.facts.Records {
		if !record.Alive {
			r.add(StaleRecord, "A collector last renewed the Lease "+record.Lease.String()+" "+r.facts.Ago(record.Renewed)+
				": it has crashed, is cut off, or was removed.", "Bring it back. If it is gone for good, delete its record.",
				r.speller.Kubectl(kubectl.On("delete", leaseID(record.Lease.Namespace, record.Lease.Name))...))
		}
	}
}

func (r *reading) stockProblems() {
	const switchOff = "Give it --use-service-account-credentials, or switch its collector off as docs/operations.md says."
	chosen := r.serving != nil && r.serving.KeepNamespaces // as deploy/overlays/beside-stock has it
	switch {
	case r.facts.Breached() && r.facts.Nameless():
		r.add(FenceBreached, "Stock writes through the fence: kube-controller-manager has no account for each controller.",
			switchOff, "")
	case r.facts.Breached():
		const stock = "--as=" + accountPrefix + "kube-system:" + collectors.CollectorAccount
		r.add(FenceBreached, "Stock writes although the fence is installed.",
			"If this dry run passes, the server does not enforce the fence: see Installing again in docs/managed.md. "+
				"If it is refused, kube-controller-manager writes under another name. "+switchOff,
			r.speller.Kubectl("delete", "lease", "-n", annotations.ClusterRecords, "-l", annotations.CanaryLabel,
				"--dry-run=server", stock))
	case chosen, r.Stock.Stopped():
	case r.facts.Nameless():
		r.add(CannotFence, "kube-controller-manager has no account for each controller, so no policy can tell stock from the rest.",
			switchOff, "")
	case r.facts.Policies.Unserved && !r.facts.NoManager():
		r.add(CannotFence, "The server has no ValidatingAdmissionPolicy, so stock cannot be fenced.",
			"Upgrade to Kubernetes 1.30, or switch stock off as docs/operations.md says.", "")
	case r.Collector.State == Running && r.Stock.State == collectors.Active && r.Stock.Proven && r.Fence == nil:
		r.add(StockActive, "Stock collects beside cascadegc, and can break P2, P3 and P7 to P11.",
			"Fence it as docs/managed.md says, or switch it off. To keep both, use deploy/overlays/beside-stock.",
			r.speller.Kubectl("apply", "-k", "deploy/anchor")+" && "+r.speller.Kubectl("apply", "-k", "deploy/overlays/managed"))
	}
}

func (r *reading) fenceProblems() {
	if r.Fence != nil && !r.Fence.Up() {
		r.add(FenceLifted, "The fence is lifted, since "+r.Fence.Lifted+".",
			"Bring the collector back, or remove the fence.", r.showPods())
	}
	if r.facts.Policies.Unanchored {
		r.add(NoAnchor, "deploy/anchor is missing, so the policies would not work after a reinstall, until the API server restarts.",
			"Apply it, from a checkout.", r.speller.Kubectl("apply", "-k", "deploy/anchor"))
	}
	if r.serving == nil || !r.Fence.Up() || r.serving.Scope() != "" {
		return
	}
	// A kind that is ignored because it is broken is out of stock's reach too.
	flags := slices.DeleteFunc(narrowing(r.serving.Collector), func(flag string) bool {
		resource, ignores := strings.CutPrefix(flag, "--ignore-resource=")
		return ignores && !r.serves(resource)
	})
	if len(flags) > 0 {
		r.add(NarrowedInFence, "The collector has "+phrase.Some(flags, 3)+", and the fence keeps stock from what that leaves out.",
			"Remove the flag, or the fence.",
			r.speller.Kubectl("edit", "deployment/"+annotations.HomeName, "-n", annotations.HomeNamespace))
	}
}

func (r *reading) serves(resource string) bool { return len(r.cluster.Catalog.Match(resource)) > 0 }

func (r *reading) holdProblems(h Hold) {
	subject := "The suspension of " + h.Target
	const ask = "Ask someone who may change Leases in kube-system."
	fix := func(own string) string {
		if len(h.Records) == 0 {
			return ask
		}
		return own
	}
	switch {
	case h.State == Expired && h.bindsStock && r.Collector.State != Running:
		r.add(LingeringRecord, subject+" has expired, but binds stock until a collector marks it.", "Remove its record.", h.Resume)
	case h.State == Expired:
	case h.Breaker:
		r.add(BreakerTripped, "The breaker is tripped "+h.Target+": too many owners went missing unseen.",
			"See what it holds. After a restore run gc repair, and for garbage gc resume --breaker.",
			r.speller.GC(append([]string{"check"}, r.scope()...)...))
	case h.Until.IsZero() && r.facts.Now.Sub(h.Since) >= oldSuspension:
		r.add(OldSuspension, fmt.Sprintf("%s began %s, and has no end.", subject, r.facts.Ago(h.Since)),
			fix("If it is forgotten, resume it: --dry-run shows what would go. Otherwise suspend again with --for."), h.Resume)
	case r.Unknown.Policies == "" && !r.Guards.Holds && r.facts.StockIn(h.Namespace).State == collectors.Active:
		r.add(UnboundSuspension, subject+" does not bind stock, which is active.", "Apply the guards' policies, from a checkout.",
			r.speller.Kubectl("apply", "-k", "deploy/anchor")+" && "+r.speller.Kubectl("apply", "-k", "deploy/guards"))
	}
}
