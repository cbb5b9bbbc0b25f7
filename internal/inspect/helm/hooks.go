package helm

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The events of an uninstall.
const (
	PreDelete  = "pre-delete"
	PostDelete = "post-delete"
)

// storedHook is a hook as a release's record has it.
type storedHook struct {
	Manifest       string
	Events         []string
	Weight         int
	DeletePolicies []string               `json:"delete_policies"`
	LastRun        struct{ Phase string } `json:"last_run"`

	objects []manifest
}

// Hook is an object that an uninstall creates.
type Hook struct {
	graph.Identity // with no UID
	Event          string
	// Phase is how its last run ended: Running, Succeeded or Failed. It is empty or Unknown if it never ran.
	Phase string
	// Awaited is true of a Job and a Pod, for whose end Helm waits.
	Awaited bool
	// Stays means that Helm leaves it when it has succeeded.
	Stays bool
	// ServiceAccount is the one that its Pod names.
	ServiceAccount string
}

// UninstallHooks lists them in the order in which Helm runs them.
func (r *Release) UninstallHooks(catalog *inventory.Catalog) (hooks []Hook) {
	for _, event := range []string{PreDelete, PostDelete} {
		due := slices.DeleteFunc(slices.Clone(r.storedHooks), func(h storedHook) bool {
			return len(h.objects) == 0 || !slices.Contains(h.Events, event)
		})
		slices.SortStableFunc(due, func(a, b storedHook) int {
			return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.objects[0].Metadata.Name, b.objects[0].Metadata.Name))
		})
		for _, h := range due {
			for _, m := range h.objects {
				hooks = append(hooks, Hook{
					Identity: r.identify(catalog, m), Event: event, Phase: h.LastRun.Phase, Awaited: m.Kind == "Job" || m.Kind == "Pod",
					Stays: !slices.Contains(h.DeletePolicies, "hook-succeeded"), ServiceAccount: m.serviceAccount(),
				})
			}
		}
	}
	return hooks
}

// serviceAccount is that of a Pod or of a Job's template.
func (m manifest) serviceAccount() string {
	type podSpec struct{ ServiceAccountName string }
	var spec struct {
		podSpec
		Template struct{ Spec podSpec }
	}
	_ = json.Unmarshal(m.Spec, &spec) // a custom kind may have any shape
	return cmp.Or(spec.ServiceAccountName, spec.Template.Spec.ServiceAccountName)
}
