package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// unserved blames a finalizer that waits for no object that is known, and says how its controller is.
func (x *explainer) unserved(ctx context.Context, n graph.Node, finalizer string, k known) {
	id := inventory.IDOf(n)
	c := uses.Controller{State: uses.BuiltIn, Manager: x.inv.Manager(n, finalizer)}
	if !k.builtIn {
		c = x.uses.Controller(ctx, id, finalizer)
	}
	complaints := x.complaints(ctx, id)
	cause, fixes := x.diagnose(ctx, n, c, k)
	cause.Type, cause.Summary = Finalizer, "The finalizer "+finalizer+" has not been removed"+cause.Summary
	if len(complaints) > 0 {
		fixes = slices.Insert(fixes, 0, look("Deal with what its conditions and Events report.", x.describe(id)))
	}
	removal := x.removal(n, finalizer, k.skipped)
	if app := x.gitops.App(ctx, n); app != nil && app.Finalizer == finalizer {
		fixes = x.pruningFixes(ctx, app, c, fixes, removal)
	} else {
		fixes = append(fixes, removal)
	}
	cause.Rights = append(cause.Rights, x.lackedRights(cmp.Or(id.Namespace, metav1.NamespaceDefault), eventKind)...)
	x.blame(n, cause, fixes...).note(complaints...)
}

// diagnose gives the end of a summary, the advice, and the fixes that would get a controller to do its work.
func (x *explainer) diagnose(ctx context.Context, n graph.Node, c uses.Controller, k known) (cause Cause, fixes []Fix) {
	who := c.Name
	if c.Workload.Name != "" {
		who = c.Workload.String()
	}
	if len(c.Evidence) > 0 {
		cause.Advice = "That this is the controller is a guess: " + strings.Join(c.Evidence, "; ") + "."
	}
	switch c.State {
	case uses.BuiltIn:
		cause.Advice = "It is removed by " + cmp.Or(k.controller, c.Manager, controllerManager) + ". If this lasts, look at that log."
		if k.while != "" {
			cause.Summary = ", although no object holds it any more"
		}
		return cause, nil
	case uses.Unidentified:
		return x.unidentified(n, c, k)
	case uses.Gone:
		cause.Summary = ": its controller " + who + " is gone"
		return cause, []Fix{revive(n, "Install "+who+" again, and uninstall it only when its objects have gone.")}
	case uses.ScaledToZero:
		cause.Summary = ": its controller, " + who + ", is scaled to zero"
		fixes = []Fix{revive(n, "Scale the controller up, unless somebody has stopped it on purpose.",
			x.Speller.Kubectl(kubectl.On("scale", c.Workload, "--replicas=1")...))}
	case uses.NotReady:
		cause.Summary = ": its controller, " + who + ", has no Pod that is ready"
		fixes = []Fix{look("See why the controller is not ready.", x.describe(c.Workload)), revive(n, "Get it running again.")}
	case uses.Running:
		cause.Summary = ": its controller, " + who + ", is running"
		if !c.LacksRights {
			fixes = []Fix{look("See what the controller logs.", x.logs(c.Workload))}
		}
	}
	if c.LacksRights {
		cause.Summary += fmt.Sprintf(", and its ServiceAccount %s has no right to change the object", c.Account.Name)
		fixes = append(fixes, x.restoreRights(ctx, n, c.Account))
	}
	return cause, fixes
}

// controllerKinds is what has to be read to find a controller.
var controllerKinds = []schema.GroupKind{uses.ClusterRoleBinding, uses.ClusterRole, uses.RoleBinding, uses.Lease, uses.Deployment}

func (x *explainer) unidentified(n graph.Node, c uses.Controller, k known) (cause Cause, fixes []Fix) {
	if c.Manager != "" {
		cause.Summary = " (its field manager is " + c.Manager + ")"
	}
	cause.Advice = "Its controller removes it after cleaning up."
	if k.controller != "" {
		cause.Advice = "It is removed by " + k.controller + "."
	}
	cause.Rights = x.lackedRights("", controllerKinds...)
	switch {
	case len(cause.Rights) > 0:
		cause.Advice += " You may not read what would show whether that is running."
	case x.Server == nil:
		cause.Advice += " Nothing in the dump points to its workload."
	default:
		cause.Advice += " Nothing points to its workload, so it may have been uninstalled, or run outside the cluster."
	}
	return cause, []Fix{revive(n, "Find the controller and read its log. If it was uninstalled, install it again.")}
}

// revive is a fix that lets a controller finish the object's deletion.
func revive(n graph.Node, action string, commands ...string) Fix {
	return cure(action, "It cleans up after every object of its own that is being deleted.", commands...).completing(n)
}

func (x *explainer) logs(workload inventory.ID) string {
	return x.Speller.Kubectl(kubectl.On("logs", workload, "--all-containers", "--tail=50")...)
}

// restoreRights spells a grant only for a custom kind. The account is a guess, and a right to all Secrets is too much to risk.
func (x *explainer) restoreRights(ctx context.Context, n graph.Node, account inventory.ID) Fix {
	fix := revive(n, "Give the controller its rights back.")
	if _, presence := x.inv.Lookup(ctx, account); presence == inventory.Missing {
		fix.Action = "Install the controller again, with its ServiceAccount and its rights, and restart its Pods."
		return fix
	}
	kind := x.inv.Catalog.ByKind(n.Kind())
	if !uses.IsCustom(kind.Group) {
		return fix
	}
	role, where := "clusterrole", []string{}
	if namespace, _ := x.inv.Lookup(ctx, inventory.NameID(inventory.Namespace, "", n.Namespace())); namespace.Terminating {
		fix.Action += " A terminating namespace takes no new RoleBinding, so they have to be cluster-wide."
	} else if n.Namespace() != "" {
		role, where = "role", []string{"-n", n.Namespace()}
	}
	resource := kind.GroupResource().String()
	name := "finish-" + resource + "-" + account.Name
	create := func(args ...string) string {
		return x.Speller.Kubectl(slices.Concat([]string{"create"}, args, where)...)
	}
	fix.Commands = []string{
		create(role, name, "--verb=get,list,watch,update,patch",
			fmt.Sprintf("--resource=%s,%[1]s/status,%[1]s/finalizers", resource)),
		create(role+"binding", name, "--"+role+"="+name, "--serviceaccount="+account.Namespace+":"+account.Name),
	}
	fix.Risk = "Check that this is the controller's account. Its clean-up may need more rights. Delete both objects afterwards."
	return fix
}
