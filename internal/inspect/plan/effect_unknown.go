package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// addPartial says which risks the kinds that could not be listed may hide.
func (f *forecast) addPartial() {
	gaps := slices.DeleteFunc(inventory.Mattering(f.p.Partial), inventory.Gap.Harmless)
	if len(gaps) == 0 {
		return
	}
	risks := Risks{Breaks, Hangs}
	if f.mayHideData(gaps) {
		risks = AllRisks()
	}
	reason := "the plan is partial, so the deletion may take more"
	if subjects := inventory.Subjects(gaps); len(subjects) > 0 {
		reason += " (" + phrase.Some(subjects, 3) + ")"
	}
	for _, risk := range risks {
		f.p.Unknown = append(f.p.Unknown, Unknown{Risk: risk, Reason: reason})
	}
}

// mayHideData is false if the unread kinds neither hold data nor lead to any other object.
func (f *forecast) mayHideData(gaps []inventory.Gap) bool {
	leads := map[schema.GroupKind]bool{
		inventory.PVC: true, inventory.PV: true, uses.VolumeSnapshot: true, uses.VolumeSnapshotContent: true,
		inventory.Namespace: true, inventory.CRD: true, gitops.Kustomization: true, gitops.HelmRelease: true, gitops.Application: true,
	}
	for n := range f.inv.Graph.Nodes() {
		for e := range n.Owners() {
			leads[e.Referent().Kind] = true
		}
	}
	for kind := range leads {
		if slices.ContainsFunc(gaps, func(g inventory.Gap) bool { return g.Hides(kind) || g.Subject() == "" }) {
			return true
		}
	}
	return false
}

// addUnread says which risks the details that could not be read may hide.
func (f *forecast) addUnread() {
	hasPods := f.inv.Listed(inventory.Scope{Kind: inventory.Pod})
	for _, gap := range inventory.Mattering(f.inv.DetailGaps()) {
		kind := schema.GroupKind{Group: gap.Group, Kind: gap.Kind}
		// Whoever dumps Pods dumps their workloads too, and a kind that has no objects leaves no trace.
		absent := gap.Cause == inventory.NotInDump && !f.inv.Listed(inventory.Scope{Kind: kind})
		if absent && hasPods && slices.Contains(uses.WorkloadKinds, kind) {
			continue
		}
		for _, risk := range risksBehind(kind) {
			f.p.Unknown = append(f.p.Unknown, Unknown{risk, gap.Cause, gap.Subject() + ": " + gap.Reason})
		}
	}
}

// risksBehind leaves data loss to the volumes, each of which says whether it is known.
func risksBehind(kind schema.GroupKind) Risks {
	switch kind {
	case gitops.Kustomization, gitops.HelmRelease, gitops.Application, inventory.PV, uses.VolumeSnapshotContent:
		return nil
	case uses.Ingress, inventory.CRD, uses.VolumeSnapshot:
		return Risks{Breaks}
	case uses.Lease, uses.Role, uses.ClusterRole:
		return Risks{Hangs}
	}
	return Risks{Breaks, Hangs}
}
