package leftovers

import (
	"context"
	"fmt"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// bindings can judge only ServiceAccounts, since people and groups are not objects.
func (f *finder) bindings(ctx context.Context) {
	for _, kind := range uses.BindingKinds {
		bindings, _ := uses.Bindings.List(ctx, f.inv, inventory.Scope{Kind: kind, Namespace: f.inv.Namespace})
		for _, b := range bindings {
			if f.settled(b.Header) && !comesWithTheCluster(b) {
				f.binding(ctx, b)
			}
		}
	}
}

// comesWithTheCluster is true of those that are there for controllers that may never run, and that come back if deleted.
func comesWithTheCluster(b inventory.Item[uses.Binding]) bool {
	labels := b.Value.Metadata.Labels
	return labels["kubernetes.io/bootstrapping"] != "" || labels["addonmanager.kubernetes.io/mode"] != "" ||
		strings.HasPrefix(b.ID.Name, "system:") || strings.HasPrefix(b.ID.Name, "eks:")
}

func (f *finder) binding(ctx context.Context, b inventory.Item[uses.Binding]) {
	var stale []entry
	var names []string
	for i, subject := range b.Value.Subjects {
		account := uses.AccountOf(subject, b.ID.Namespace)
		if account.Name != "" && (b.ID.Namespace != "" || f.concerns(account.Namespace)) && f.accountGone(ctx, account) {
			stale = append(stale, entry{fmt.Sprint("/subjects/", i), subject.Name})
			names = append(names, account.String())
		}
	}
	if len(stale) == 0 {
		return
	}
	l := Leftover{
		Type: Binding, ID: b.ID, Commands: f.removal(b.ID, stale),
		Evidence: fmt.Sprintf("it gives %s %s to what does not exist: %s", b.Value.RoleRef.Kind,
			b.Value.RoleRef.Name, phrase.Some(names, 5)),
		Risk: "If you keep it, whoever creates a ServiceAccount of that name gets the rights. " +
			"One that is yet to be installed needs them.",
	}
	if len(stale) == len(b.Value.Subjects) {
		l.Commands = f.deletion(b.ID)
	}
	f.add(l)
}

// accountGone allows for the moment that Kubernetes takes to give a new namespace its default.
func (f *finder) accountGone(ctx context.Context, account inventory.ID) bool {
	if account.Name == "default" {
		return f.gone(ctx, inventory.NameID(inventory.Namespace, "", account.Namespace))
	}
	return f.gone(ctx, account)
}
