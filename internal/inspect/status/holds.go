package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Hold is a suspension, or the breaker's hold.
type Hold struct {
	Breaker bool      `json:"breaker,omitempty"`
	State   HoldState `json:"state"`
	// Target is what it holds, for people.
	Target    string    `json:"target"`
	Namespace string    `json:"namespace,omitempty"`
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until,omitzero"`
	Reason    string    `json:"reason,omitempty"`
	Requester string    `json:"requester,omitempty"`
	// Records is its Leases, as NAMESPACE/NAME. It is empty if only the collector's notice shows the hold.
	Records []string `json:"records"`
	// Resume is the command that ends it, or clears its record away.
	Resume string `json:"resume,omitempty"`

	id         string
	bindsStock bool // deploy/guards reads its record
}

// HoldState is whether a hold is in force.
type HoldState string

// The states of a hold.
const (
	Live    HoldState = "live"
	Expired HoldState = "expired"
)

func (r *reading) readHolds(ctx context.Context) {
	found := collectors.Leases(ctx, r.cluster, annotations.SuspensionKey, r.Namespace)
	inv := inventory.New(r.cluster.Catalog, false)
	type twins struct{ name, id string }
	listed := map[twins]int{}
	for i := range found.Leases {
		lease := &found.Leases[i].ObjectMeta
		record := inv.Add(inventory.Object{Kind: kube.Leases.GroupVersion().WithKind(kube.Leases.Kind), Meta: lease})
		hold, relevant := r.holdOf(inv, record, lease)
		key := twins{lease.Name, hold.id}
		switch at, copied := listed[key]; {
		case !relevant:
		case copied && hold.id != "" && !hold.Breaker && hold.Namespace == r.Holds[at].Namespace:
			r.Holds[at].Records = append(r.Holds[at].Records, hold.Records...)
			r.Holds[at].bindsStock = r.Holds[at].bindsStock || hold.bindsStock
		default:
			listed[key], r.Holds = len(r.Holds), append(r.Holds, hold)
		}
	}
	if found.CentralUnknown != "" && r.Namespace != "" && r.serving != nil && r.serving.IsNotice() {
		r.addPublicHolds(r.serving.Collector)
		if r.serving.MoreHolds == 0 {
			found.CentralUnknown = ""
		}
	}
	r.Unknown.Holds = cmp.Or(found.CentralUnknown, found.RestUnknown)
	slices.SortStableFunc(r.Holds, func(a, b Hold) int { return a.Since.Compare(b.Since) })
}

func (r *reading) holdOf(inv *inventory.Inventory, record graph.Node, lease *metav1.ObjectMeta) (_ Hold, relevant bool) {
	terms := record.Marks().Suspension
	hold := Hold{State: Live, Since: terms.Since, Records: []string{lease.Namespace + "/" + lease.Name}}
	hold.Breaker, hold.Namespace, hold.Until, hold.id = terms.Breaker, terms.Namespace, terms.Until, terms.ID
	hold.Reason, hold.Requester = terms.Reason, terms.Requester
	hold.bindsStock = r.Guards.Holds && lease.Labels[annotations.SuspensionKey] != annotations.Expired
	if !terms.ActiveAt(r.facts.Now) {
		hold.State = Expired
	}
	hold.Target = holds.Scope{Namespace: terms.Namespace}.String()
	switch {
	case terms.Breaker && terms.Namespaces != nil:
		hold.Target = holds.Describe(terms.Namespaces...)
	case terms.Breaker:
		hold.Target = "in " + hold.Target
	case len(terms.Roots) > 0:
		hold.Target = cmp.Or(terms.Target, "a tree in "+hold.Target)
	}
	if !terms.Breaker {
		hold.Resume = holds.ResumeCommand(r.speller, inv, record)
	}
	released := terms.Namespaces != nil && len(terms.Namespaces) == 0
	return hold, !released && (r.Namespace == "" || terms.Covers(r.Namespace))
}

// addPublicHolds adds those of a notice that have no copy in the namespace.
func (r *reading) addPublicHolds(notice annotations.Collector) {
	for _, public := range notice.HoldsIn(r.Namespace) {
		if public.ID != "" && slices.ContainsFunc(r.Holds, func(h Hold) bool { return h.id == public.ID }) {
			continue
		}
		hold := Hold{Breaker: public.Breaker, State: Live, Since: public.Since, Until: public.Until, Records: []string{}}
		if public.In != "" {
			hold.Namespace = r.Namespace
		}
		hold.Target = holds.Scope{Namespace: hold.Namespace}.String()
		if public.Breaker {
			hold.Target = "in " + hold.Target
		} else if public.Tree {
			hold.Target = "a tree in " + hold.Target + ", which may reach your objects"
		}
		r.Holds = append(r.Holds, hold)
	}
}
