package uses

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Grant is a binding with its role.
type Grant struct {
	Binding inventory.ID `json:"binding"`
	Role    inventory.ID `json:"role"`

	subjects []rbacv1.Subject
	rules    []rbacv1.PolicyRule
}

type grants struct {
	all      []Grant
	complete bool
}

// grantsIn gives the ClusterRoleBindings, and the RoleBindings of a namespace unless that is empty.
func (x *Index) grantsIn(ctx context.Context, namespace string) grants {
	everywhere := x.grantsOf(ctx, inventory.Scope{Kind: ClusterRoleBinding})
	if namespace == "" {
		return everywhere
	}
	local := x.grantsOf(ctx, inventory.Scope{Kind: RoleBinding, Namespace: namespace})
	return grants{slices.Concat(everywhere.all, local.all), everywhere.complete && local.complete}
}

func (x *Index) grantsOf(ctx context.Context, scope inventory.Scope) grants {
	if known, ok := x.grants[scope]; ok {
		return known
	}
	bindings, complete := Bindings.List(ctx, x.inv, scope)
	found := grants{complete: complete}
	rules := map[inventory.ID][]rbacv1.PolicyRule{}
	for _, b := range bindings {
		role := roleOf(b)
		if _, known := rules[role]; !known {
			item, presence := Roles.Get(ctx, x.inv, role)
			rules[role] = item.Value.Rules
			found.complete = found.complete && presence != inventory.Unknown
		}
		header, presence := x.inv.Lookup(ctx, role)
		if presence == inventory.Present {
			found.all = append(found.all, Grant{Binding: b.ID, Role: header.ID, subjects: b.Value.Subjects, rules: rules[role]})
		}
	}
	x.grants[scope] = found
	return found
}

// Grants lists what lets a ServiceAccount change objects of a kind in a namespace, and so remove their
// finalizers. Only RBAC is considered. If complete is false, there may be more.
func (x *Index) Grants(ctx context.Context, account inventory.ID, scope inventory.Scope) (found []Grant, complete bool) {
	kind := x.inv.Catalog.ByKind(scope.Kind)
	if kind == nil {
		return nil, false
	}
	candidates := x.grantsIn(ctx, scope.Namespace)
	for _, g := range candidates.all {
		if g.binds(account) && slices.ContainsFunc(g.rules, func(r rbacv1.PolicyRule) bool { return letsChange(r, kind) }) {
			found = append(found, g)
		}
	}
	return found, candidates.complete
}

func (g Grant) binds(account inventory.ID) bool {
	groups := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.Namespace}
	return slices.ContainsFunc(g.subjects, func(s rbacv1.Subject) bool {
		return AccountOf(s, g.Binding.Namespace) == byName(account) || s.Kind == rbacv1.GroupKind && slices.Contains(groups, s.Name)
	})
}

func allows(listed []string, wanted string) bool {
	return slices.Contains(listed, wanted) || slices.Contains(listed, "*")
}

func writes(rule rbacv1.PolicyRule) bool {
	return allows(rule.Verbs, "update") || allows(rule.Verbs, "patch")
}

func letsChange(rule rbacv1.PolicyRule, kind *inventory.Kind) bool {
	return writes(rule) && allows(rule.APIGroups, kind.Group) && allows(rule.Resources, kind.Plural)
}

// IsCustom reports whether an API group is not one of Kubernetes' own, to which many accounts have rights.
func IsCustom(group string) bool {
	builtIn := strings.HasSuffix(group, ".k8s.io") && group != VolumeSnapshot.Group && group != "gateway.networking.k8s.io"
	return strings.Contains(group, ".") && !builtIn
}
