package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/propagation"
)

// Warning is something to read before deleting.
type Warning struct {
	inventory.ID
	Type   WarningType `json:"type"`
	Reason string      `json:"reason"`
}

// WarningType tells warnings apart.
type WarningType string

// The types of warning.
const (
	DataAtStake      WarningType = "data"
	GuardBypassed    WarningType = "guard"
	InvalidReference WarningType = "invalid-reference"
	Refused          WarningType = "refused"
	Unseen           WarningType = "unseen"
	UserStays        WarningType = "user-stays"
)

var permanentNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// warn adds the warnings about an object that is deleted.
func (p *Plan) warn(s *simulation, n graph.Node, story *story) {
	id := inventory.IDOf(n)
	add := func(about inventory.ID, t WarningType, reason string) {
		p.Warnings = append(p.Warnings, Warning{about, t, reason})
	}
	if stake := atStake(s.inv, n); stake != "" {
		add(id, DataAtStake, stake)
	}
	if n.Marks().Protected && story.direct {
		add(id, GuardBypassed, "it is protected from cascades, but not from its own DELETE or that of its CRD")
	}
	if spared := s.spared(n); spared > 0 && (s.inv.SafeFromStock == nil || !s.inv.SafeFromStock(id.Name)) {
		const format = "only cascadegc keeps %s in it: the stock namespace controller, if it runs, honours no guard"
		add(id, GuardBypassed, fmt.Sprintf(format, phrase.Count(spared, "object")))
	}
	if id.GroupKind() == inventory.Namespace && slices.Contains(permanentNamespaces, id.Name) {
		add(id, Refused, "the API server refuses to delete this namespace")
	}
	for _, user := range s.usersThatStay(n) {
		add(user, UserStays, fmt.Sprintf("it depends on %s, but is not being deleted, and so does not hold it", id))
	}
	for e := range n.Mismatches() {
		if d := e.Dependent(); s.stories[d.UID()] == nil {
			const format = "it refers to the UID of %s, yet this deletion has no say in its fate: %s"
			add(inventory.IDOf(d), InvalidReference, fmt.Sprintf(format, id, propagation.Describe(e)))
		}
	}
}

// spared counts the objects in a namespace that no collector deletes with it.
func (s *simulation) spared(n graph.Node) (count int) {
	if c := s.emptied[n.UID()]; c != nil {
		for _, member := range s.remaining(c) {
			if member.Phase() == graph.Live {
				count++
			}
		}
	}
	return count
}

func atStake(inv *inventory.Inventory, n graph.Node) string {
	const snapshots = "snapshot.storage.k8s.io"
	contents := func() string { return phrase.Count(len(inv.Contents(n)), "object") }
	switch n.Kind() {
	case inventory.PVC:
		return "its volume and the data on it go too, unless the volume's reclaim policy is Retain"
	case schema.GroupKind{Kind: "PersistentVolume"}:
		return "the data on it goes too, unless its reclaim policy is Retain"
	case schema.GroupKind{Group: snapshots, Kind: "VolumeSnapshot"},
		schema.GroupKind{Group: snapshots, Kind: "VolumeSnapshotContent"}:
		return "the snapshot's data goes too, unless its deletion policy is Retain"
	case inventory.Namespace:
		return fmt.Sprintf("everything in it goes, under any policy (%s)", contents())
	case inventory.CRD:
		return fmt.Sprintf("every object of its kind goes, in all namespaces and under any policy (%s)", contents())
	}
	return ""
}
