package uses

import (
	"context"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// ControllerState is how the controller of a finalizer is.
type ControllerState string

// The states of a controller.
const (
	BuiltIn      ControllerState = "built-in" // it is part of Kubernetes
	Running      ControllerState = "running"
	NotReady     ControllerState = "not-ready"
	ScaledToZero ControllerState = "scaled-to-zero"
	Gone         ControllerState = "gone"         // its ServiceAccount, rights or Lease are left, but no workload
	Unidentified ControllerState = "unidentified" // nothing points to one, so it may be gone or run elsewhere
)

// Controller is what serves a finalizer. Unless it is built in, that is a guess, since no field states it.
type Controller struct {
	State ControllerState
	// Name is that of the workload, or else of what it left, or else the field manager's. It may be empty.
	Name string
	// Manager is the field manager that set the finalizer, if that is known.
	Manager string
	// Workload is a Deployment, a StatefulSet, a DaemonSet or a Pod. It is zero unless one was found.
	Workload inventory.ID
	// Account is the ServiceAccount, or zero. It has no UID unless it exists.
	Account inventory.ID
	// Grants lets the account change the object. Any one of them is enough.
	Grants []Grant
	// LacksRights means that RBAC is known to give the account no such right, or that the account is missing.
	LacksRights bool
	// Evidence is what the guess rests on, each a clause such as "it holds Lease ops/leader".
	Evidence []string
}

// question is all that the choice of a controller depends on.
type question struct {
	inventory.Scope
	finalizer, manager string
}

// Controller finds what serves a finalizer of an object.
func (x *Index) Controller(ctx context.Context, object inventory.ID, finalizer string) Controller {
	return x.ControllerBy(ctx, object, finalizer, x.finalizersOf(ctx, object)[finalizer])
}

// ControllerBy is Controller for a given field manager, such as the one that made the object. The finalizer may be empty.
func (x *Index) ControllerBy(ctx context.Context, object inventory.ID, finalizer, manager string) Controller {
	q := question{inventory.Scope{Kind: object.GroupKind(), Namespace: object.Namespace}, finalizer, manager}
	if _, known := x.controllers[q]; !known {
		x.controllers[q] = x.findController(ctx, q)
	}
	return x.controllers[q]
}

func (q question) builtIn() bool {
	return slices.Contains([]string{"kube-controller-manager", "kube-apiserver", "kube-scheduler"}, q.manager) ||
		strings.HasPrefix(q.finalizer, "kubernetes.io/") || slices.Contains([]string{
		graph.FinalizerOrphan, graph.FinalizerForeground, inventory.NamespaceFinalizer, inventory.CRDFinalizer,
		"batch.kubernetes.io/job-tracking", "resource.kubernetes.io/delete-protection",
		"networking.k8s.io/service-cidr-finalizer",
	}, q.finalizer)
}

func (x *Index) findController(ctx context.Context, q question) Controller {
	if q.builtIn() {
		return Controller{State: BuiltIn, Manager: q.manager}
	}
	best := x.likeliest(ctx, q)
	if best == nil {
		c := Controller{State: Unidentified, Manager: q.manager}
		if telling(q.manager) {
			c.Name = q.manager
		}
		return c
	}
	c := Controller{
		State: best.state, Name: best.name, Manager: q.manager, Workload: best.workload, Account: best.account,
		Evidence: best.evidence(),
	}
	if c.Account.Name == "" {
		return c
	}
	account, presence := x.inv.Lookup(ctx, c.Account)
	if presence == inventory.Present {
		c.Account = account.ID
	}
	var complete bool
	c.Grants, complete = x.Grants(ctx, c.Account, q.Scope)
	c.LacksRights = presence == inventory.Missing || complete && len(c.Grants) == 0
	return c
}
