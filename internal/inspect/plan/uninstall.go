package plan

import (
	"fmt"

	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// AddHooks completes the plan of a release's objects with what its uninstall runs.
func (p *Plan) AddHooks(inv *inventory.Inventory, release *helm.Release) {
	accounts := map[inventory.ID]inventory.ID{} // those that go, by name
	for _, item := range p.Deleted {
		if item.GroupKind() == uses.ServiceAccount {
			accounts[inventory.NameID(uses.ServiceAccount, item.Namespace, item.Name)] = item.ID
		}
	}
	for _, hook := range release.UninstallHooks(inv.Catalog) {
		id := inventory.IDFrom(hook.Identity)
		p.Hooks = append(p.Hooks, Hook{ID: id, Release: release.Name, Event: hook.Event, Reason: describeHook(hook)})
		account, goes := accounts[inventory.NameID(uses.ServiceAccount, id.Namespace, hook.ServiceAccount)]
		if goes && hook.Event == helm.PostDelete {
			reason := fmt.Sprintf("this hook runs as %s, which is gone by then, so the uninstall times out", account)
			p.Hangs = append(p.Hangs, Effect{ID: id, Cause: account, Reason: reason})
		}
	}
	p.tidy()
}

func describeHook(hook helm.Hook) string {
	reason := "Helm creates it"
	switch {
	case hook.Awaited && hook.Event == helm.PreDelete:
		reason = "Helm runs it, and deletes nothing unless it succeeds"
	case hook.Awaited:
		reason = "Helm runs it, and waits for it"
	}
	if hook.Stays {
		reason += "; it stays afterwards"
	}
	if hook.Phase == "Failed" {
		reason += "; its last run failed"
	}
	return reason
}
