package uses

import (
	"cmp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The details of RBAC.
var (
	Bindings = saved[Binding]("binding", BindingKinds...)
	Roles    = saved[Rules]("role", Role, ClusterRole)
)

// Binding is the detail of both [BindingKinds].
type Binding struct {
	Metadata Labelled         `json:"metadata"`
	RoleRef  rbacv1.RoleRef   `json:"roleRef"`
	Subjects []rbacv1.Subject `json:"subjects"`
}

// Rules is the detail of a Role or a ClusterRole.
type Rules struct {
	Rules []rbacv1.PolicyRule `json:"rules"`
}

func roleOf(b inventory.Item[Binding]) inventory.ID {
	if b.Value.RoleRef.Kind == Role.Kind {
		return inventory.NameID(Role, b.ID.Namespace, b.Value.RoleRef.Name)
	}
	return inventory.NameID(ClusterRole, "", b.Value.RoleRef.Name)
}

// AccountOf is the ServiceAccount that a subject stands for.
// It has no name if the subject is a person or a group, which are not objects.
func AccountOf(subject rbacv1.Subject, bindingNamespace string) inventory.ID {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return inventory.NameID(ServiceAccount, cmp.Or(subject.Namespace, bindingNamespace), subject.Name)
	}
	if account, ok := strings.CutPrefix(subject.Name, "system:serviceaccount:"); ok && subject.Kind == rbacv1.UserKind {
		namespace, name, _ := strings.Cut(account, ":")
		return inventory.NameID(ServiceAccount, namespace, name)
	}
	return inventory.ID{}
}

func bindingRole(b inventory.Item[Binding]) []Use { return []Use{{Used: roleOf(b)}} }

func bindingSubjects(b inventory.Item[Binding]) (found []Use) {
	for _, subject := range b.Value.Subjects {
		found = append(found, Use{Used: AccountOf(subject, b.ID.Namespace), Optional: true})
	}
	return found
}
