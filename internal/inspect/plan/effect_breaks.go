package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// needs is the relations in which a user breaks without the other, unless the use is optional.
// A Pod needs its PriorityClass only to be created, and a Service needs only one of its backends.
var needs = []uses.Relation{
	uses.PodPVC, uses.PodSecret, uses.PodConfigMap, uses.PodServiceAccount, uses.PodNode, uses.PodResourceClaim, uses.PodTemplate,
	uses.PVCDataSource, uses.SnapshotSource, uses.SnapshotContent, uses.BindingRole,
	uses.WebhookService, uses.APIServiceService, uses.ConversionService, uses.IngressService, uses.IngressSecret,
}

// loss is an object that is no longer there for its users.
type loss struct {
	inventory.ID
	cause inventory.ID // the object itself, or a Service's last backend
}

func (l loss) String() string {
	if l.cause != l.ID {
		return "the backend of " + l.ID.String()
	}
	return l.ID.String()
}

func (f *forecast) addBreaks(ctx context.Context) {
	judged := map[inventory.ID]bool{}
	for _, n := range f.deleted {
		id := inventory.IDOf(n)
		if !f.loses(id) {
			continue
		}
		f.breakUsers(ctx, loss{id, id})
		if !f.runsPods(n) {
			continue
		}
		for _, use := range f.uses.Users(ctx, id, uses.ServiceWorkload) {
			if !judged[use.User] {
				judged[use.User] = true
				f.breakService(ctx, use.User)
			}
		}
	}
}

// runsPods is true of a workload, and of a Pod that belongs to none.
func (f *forecast) runsPods(n graph.Node) bool {
	if n.Kind() != inventory.Pod {
		return slices.Contains(uses.WorkloadKinds, n.Kind())
	}
	return !belongsToWorkload(n)
}

// belongsToWorkload looks at a Pod's owners, and through a ReplicaSet.
func belongsToWorkload(n graph.Node) bool {
	for e := range n.Owners() {
		switch e.Referent().Kind {
		case uses.Deployment, uses.StatefulSet, uses.DaemonSet:
			return true
		case uses.ReplicaSet:
			if set, exists := e.Owner(); exists && n.Kind() == inventory.Pod && belongsToWorkload(set) {
				return true
			}
		}
	}
	return false
}

// breakService passes over one that keeps a backend, or had none that ran.
func (f *forecast) breakService(ctx context.Context, service inventory.ID) {
	if !f.stays(ctx, service) {
		return
	}
	var last inventory.ID
	for _, backend := range f.uses.Of(ctx, service, uses.ServiceWorkload) {
		switch {
		case f.scaledToZero(ctx, backend.Used):
		case f.stops(backend.Used):
			last = backend.Used
		case f.gone[backend.Used.UID] || f.stays(ctx, backend.Used):
			return
		}
	}
	if last.Name != "" {
		f.addBreak(service, loss{last, last}, "it has no backend without "+last.String())
		f.breakUsers(ctx, loss{service, last})
	}
}

func (f *forecast) scaledToZero(ctx context.Context, id inventory.ID) bool {
	if id.GroupKind() == inventory.Pod {
		return false
	}
	workload, _ := uses.Workloads.Get(ctx, f.inv, id)
	return workload.Value.ScaledToZero()
}

func (f *forecast) addBreak(user inventory.ID, lost loss, reason string) {
	if f.returning[lost.cause.UID] == inTime {
		reason += ", until that comes back"
	}
	f.p.Breaks = append(f.p.Breaks, Effect{ID: user, Cause: lost.ID, Reason: reason})
}

func (f *forecast) breakUsers(ctx context.Context, lost loss) {
	for _, use := range f.uses.Users(ctx, lost.ID, needs...) {
		if use.Optional || !f.stays(ctx, use.User) {
			continue
		}
		if reason := f.consequence(ctx, use, lost); reason != "" {
			f.addBreak(use.User, lost, reason)
		}
	}
}

// consequence is empty if the user does not notice.
func (f *forecast) consequence(ctx context.Context, use uses.Use, lost loss) string {
	if use.User.GroupKind() == inventory.Pod {
		if pod, _ := uses.Pods.Get(ctx, f.inv, use.User); pod.Value.Finished() {
			return ""
		}
	}
	format := "it needs %s"
	switch use.Relation {
	case uses.PodPVC, uses.PodSecret, uses.PodConfigMap, uses.PodResourceClaim:
		format = "it cannot start again without %s"
	case uses.PodServiceAccount:
		format = "its token is refused without %s"
	case uses.PodNode:
		format = "Kubernetes removes it once %s is gone"
	case uses.PodTemplate:
		format = "its next Pod cannot start without %s"
	case uses.BindingRole:
		if !f.bindsSurvivor(ctx, use.User) {
			return ""
		}
		format = "its subjects lose the rights of %s"
	case uses.WebhookService:
		return f.breakWebhook(ctx, use, lost)
	case uses.APIServiceService:
		f.hangNamespaces(use.User)
		format = "its API fails, and no namespace in the cluster can finish its deletion, without %s"
	case uses.ConversionService:
		f.hangOnConversion(use.User)
		format = "its objects cannot be read or written at another version without %s"
	case uses.IngressService:
		format = "its requests fail without %s"
	case uses.IngressSecret:
		format = "it has no certificate without %s"
	default:
	}
	return fmt.Sprintf(format, lost)
}

// bindsSurvivor counts people and groups too.
func (f *forecast) bindsSurvivor(ctx context.Context, binding inventory.ID) bool {
	b, presence := uses.Bindings.Get(ctx, f.inv, binding)
	accounts := f.uses.Of(ctx, binding, uses.BindingSubject)
	return presence == inventory.Unknown || len(b.Value.Subjects) > len(accounts) ||
		slices.ContainsFunc(accounts, func(use uses.Use) bool { return use.Presence != inventory.Missing && !f.loses(use.Used) })
}
