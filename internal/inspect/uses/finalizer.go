package uses

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// finalized is for objects outside the graph, of which a dump has none.
var finalized = inventory.NewDetail[withFinalizers](inventory.DetailSpec{
	Name: "finalizers", Only: func(*metav1.ObjectMeta) bool { return false },
})

type withFinalizers struct {
	Metadata struct {
		Finalizers    []string `json:"finalizers"`
		ManagedFields []struct {
			Manager string `json:"manager"`
			Fields  struct {
				Metadata struct {
					Finalizers map[string]struct{} `json:"f:finalizers"`
				} `json:"f:metadata"`
			} `json:"fieldsV1"`
		} `json:"managedFields"`
	} `json:"metadata"`
}

// managers is an object's finalizers, each with its field manager if that is known.
type managers map[string]string

func (w withFinalizers) managers() managers {
	found := managers{}
	for _, finalizer := range w.Metadata.Finalizers {
		found[finalizer] = ""
		for _, entry := range w.Metadata.ManagedFields {
			if _, set := entry.Fields.Metadata.Finalizers[`v:"`+finalizer+`"`]; set {
				found[finalizer] = entry.Manager
			}
		}
	}
	return found
}

func (x *Index) managersOf(n graph.Node) managers {
	found := managers{}
	for _, finalizer := range n.Object().Finalizers {
		found[finalizer] = x.inv.Manager(n, finalizer)
	}
	return found
}

func (x *Index) finalizersOf(ctx context.Context, id inventory.ID) managers {
	if n, ok := x.inv.NodeOf(id); ok {
		return x.managersOf(n)
	}
	item, _ := finalized.Get(ctx, x.inv, id)
	return item.Value.managers()
}

func (x *Index) servers(ctx context.Context, user inventory.ID, finalizers managers) (found []Use) {
	for finalizer, manager := range finalizers {
		if c := x.ControllerBy(ctx, user, finalizer, manager); c.Workload.Name != "" {
			found = append(found, Use{User: user, Used: c.Workload, Via: finalizer, Guess: true})
		}
	}
	return found
}

// byFinalizers takes a scope with no kind for the graph.
var byFinalizers = finder{
	of: func(ctx context.Context, x *Index, user inventory.ID) []Use {
		return x.servers(ctx, user, x.finalizersOf(ctx, user))
	},
	in: func(ctx context.Context, x *Index, scope userScope) (found []Use) {
		if scope.Kind.Empty() {
			for n := range x.inv.Graph.Nodes() {
				found = append(found, x.servers(ctx, inventory.IDOf(n), x.managersOf(n))...)
			}
			return found
		}
		users, _ := finalized.List(ctx, x.inv, scope.Scope)
		for _, user := range users {
			found = append(found, x.servers(ctx, user.ID, user.Value.managers())...)
		}
		return found
	},
	scopes: scopesServedBy,
}

// scopesServedBy is the graph, and whatever lies outside it that the workload has been given rights to.
func scopesServedBy(ctx context.Context, x *Index, workload inventory.ID) []inventory.Scope {
	scopes := []inventory.Scope{{}}
	if x.inv.Fetch == nil || x.inv.Namespace == "" {
		return scopes
	}
	if workload.GroupKind() == inventory.Pod {
		if pod, _ := x.inv.Lookup(ctx, workload); x.WorkloadOf(ctx, pod) != pod.ID {
			return nil
		}
	}
	_, account := x.stateOf(ctx, workload)
	// A controller of other namespaces has an account of its own, so a tenant need not doubt every other workload.
	if account.Name == "default" && Bindings.Forbidden(ctx, x.inv, inventory.Scope{Kind: ClusterRoleBinding}) {
		return scopes
	}
	everywhere, local := x.grantsIn(ctx, ""), x.grantsOf(ctx, inventory.Scope{Kind: RoleBinding})
	for _, g := range slices.Concat(everywhere.all, local.all) {
		if account.Name == "" || !g.binds(account) {
			continue
		}
		for _, kind := range x.inv.Catalog.Kinds {
			scope := inventory.Scope{Kind: kind.GroupKind(), Namespace: g.Binding.Namespace}
			meant := func(r rbacv1.PolicyRule) bool {
				return letsChange(r, kind) && (IsCustom(kind.Group) || slices.Contains(r.Resources, kind.Plural))
			}
			reaches := kind.Namespaced || scope.Namespace == ""
			if reaches && !kind.Ignored && !x.inv.Listed(scope) && slices.ContainsFunc(g.rules, meant) {
				scopes = append(scopes, scope)
			}
		}
	}
	return scopes
}
