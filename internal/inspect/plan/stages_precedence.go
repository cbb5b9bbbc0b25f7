package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// tier orders the objects that no relation does.
type tier int

const (
	deadWebhooks  tier = iota // they refuse the other DELETEs
	customObjects             // nothing shows all that their clean-up needs
	otherObjects
	definitions
	unstaged // it goes when another object takes it
)

// inUse is the relations in which a user had better go first, although no deletion is sure to hang otherwise.
var inUse = []uses.Relation{
	uses.PodPVC, uses.PodSecret, uses.PodConfigMap, uses.PodServiceAccount, uses.PodNode, uses.PodResourceClaim,
	uses.PodPriorityClass, uses.PodTemplate, uses.StatefulSetPVC, uses.PVCVolume, uses.PVCDataSource, uses.SnapshotSource,
	uses.SnapshotContent, uses.BindingRole, uses.IngressService, uses.IngressSecret,
}

func (o *ordering) addPrecedence(ctx context.Context) {
	o.stageCustomObjects()
	for _, n := range slices.Concat(o.deleted, o.terminatingOutside()) {
		o.beforeControllers(ctx, n)
	}
	apis := map[string][]inventory.ID{} // the aggregated ones, by group
	for _, n := range o.deleted {
		id := inventory.IDOf(n)
		for _, use := range o.uses.Of(ctx, id, uses.WebhookService, uses.APIServiceService, uses.ConversionService) {
			o.beforeBackend(ctx, n, use)
			if _, group, _ := strings.Cut(id.Name, "."); use.Relation == uses.APIServiceService {
				apis[group] = append(apis[group], id)
			}
		}
		for user := range o.inv.Graph.UsersOf(n.Identity().Named()) {
			o.before(user, id, firm, "it depends on "+id.Short())
		}
	}
	for _, n := range o.deleted {
		for _, api := range apis[n.Kind().Group] {
			o.before(n, api, firm, api.Short()+" serves its kind")
		}
	}
	o.beforeConversions(ctx)
	o.beforeWhatIsUsed(ctx)
	o.addCascades(ctx)
}

// before has an object go before another, if both go. It stages the highest owner that leaves
// the other alone, since an owner that lives on would make the object again.
func (o *ordering) before(n graph.Node, other inventory.ID, strength strength, reason string) {
	later, read := o.inv.NodeOf(other)
	if !read || !o.gone[later.UID()] || !o.goes(n) {
		return
	}
	other = inventory.IDOf(later)
	if o.takes(n, other) {
		return
	}
	top := o.highestSparing(n, other)
	if top != n {
		reason = "it takes " + inventory.IDOf(n).Short() + ", which goes before " + other.Short()
	}
	o.stage(top, reason)
	o.schedule.add(top, later, strength, reason)
}

// goes is also true of what an earlier deletion, such as an interrupted run, has yet to finish.
func (o *ordering) goes(n graph.Node) bool { return o.gone[n.UID()] || o.s.rules.Due(n, o.inv.Now) }

// terminatingOutside lists what an earlier deletion has left waiting for a controller that this one takes.
func (o *ordering) terminatingOutside() (found []graph.Node) {
	for _, hang := range o.p.Hangs {
		if n, read := o.inv.NodeOf(hang.ID); read && !o.gone[hang.UID] && n.Phase() != graph.Live {
			found = append(found, n)
		}
	}
	return found
}

// stageCustomObjects takes those with a finalizer out of their namespace or CRD, whether or not their controller is known.
func (o *ordering) stageCustomObjects() {
	tops := map[graph.Node]graph.Node{}
	for _, n := range o.topDown {
		top := cmp.Or(tops[o.parent[n]], n)
		tops[n] = top
		if uses.IsCustom(n.Kind().Group) && uses.IsCustom(top.Kind().Group) && len(o.s.foreignFinalizers(n)) > 0 {
			o.stage(top, "a controller has to clean up after it")
		}
	}
}

func (o *ordering) beforeControllers(ctx context.Context, n graph.Node) {
	for _, finalizer := range o.s.foreignFinalizers(n) {
		c := o.uses.Controller(ctx, inventory.IDOf(n), finalizer)
		if _, lost := o.disabling(c); !lost {
			continue
		}
		parts := []inventory.ID{c.Workload, c.Account}
		for _, g := range c.Grants {
			parts = append(parts, g.Binding, g.Role)
		}
		for _, part := range parts {
			o.before(n, part, firm, "its finalizer "+finalizer+" needs "+c.Workload.Short())
		}
	}
}

// beforeBackend is for a use of a Service by the API server.
func (o *ordering) beforeBackend(ctx context.Context, n graph.Node, use uses.Use) {
	first, reason := []graph.Node{n}, "it is served by "+use.Used.Short()
	if use.Relation == uses.ConversionService { // a CRD with no objects needs no conversion
		first, reason = o.inv.Contents(n), "it is converted by "+use.Used.Short()
	}
	parts := []inventory.ID{use.Used}
	for _, backend := range o.uses.Of(ctx, use.Used, uses.ServiceWorkload) {
		parts = append(parts, backend.Used)
	}
	for _, user := range first {
		for _, part := range parts {
			o.before(user, part, firm, reason)
		}
	}
}

// beforeConversions is for the CRDs that stay.
func (o *ordering) beforeConversions(ctx context.Context) {
	for _, broken := range o.p.Breaks {
		if crd, read := o.inv.NodeOf(broken.ID); read && crd.Kind() == inventory.CRD {
			for _, use := range o.uses.Of(ctx, broken.ID, uses.ConversionService) {
				o.beforeBackend(ctx, crd, use)
			}
		}
	}
}

// beforeWhatIsUsed leaves alone two objects that one DELETE takes, or it would empty a namespace piece by piece.
// Staging a user parts it from others in turn, so it goes on until nothing more is staged.
func (o *ordering) beforeWhatIsUsed(ctx context.Context) {
	type pair struct{ user, used graph.Node }
	var pairs []pair
	for _, used := range o.deleted {
		for _, use := range o.usersOf(ctx, inventory.IDOf(used)) {
			if user, read := o.inv.NodeOf(use.User); read {
				pairs = append(pairs, pair{user, used})
			}
		}
	}
	for done := 0; done < len(o.inOrder); {
		for ; done < len(o.inOrder); done++ { // what depends on an object also holds all that it owns
			n := o.inOrder[done]
			for user, name := range n.Users() {
				if name != n.Identity().Named() && !o.takes(n, inventory.IDOf(user)) {
					o.before(user, inventory.IDOf(n), firm, "it depends on "+name.String())
				}
			}
		}
		home := o.homes()
		pairs = slices.DeleteFunc(pairs, func(p pair) bool {
			apart := home[p.user] != home[p.used]
			if id := inventory.IDOf(p.used); apart {
				o.before(p.user, id, weak, "it uses "+id.Short())
			}
			return apart
		})
	}
}

// usersOf takes a workload for a user of the bindings of its account.
func (o *ordering) usersOf(ctx context.Context, id inventory.ID) []uses.Use {
	found := o.uses.Users(ctx, id, inUse...)
	for _, subject := range o.uses.Of(ctx, id, uses.BindingSubject) {
		found = append(found, o.uses.Users(ctx, subject.Used, uses.PodTemplate, uses.PodServiceAccount)...)
	}
	return slices.DeleteFunc(found, uses.Use.Routine)
}

// addCascades keeps each DELETE back for as long as something that it would take has to stay.
func (o *ordering) addCascades(ctx context.Context) {
	for _, n := range o.deleted {
		for _, owner := range o.ownersThatGo(n) {
			o.schedule.add(n, owner, notAfter, "")
		}
		for _, container := range o.inv.Containers(n) {
			if !o.gone[container.UID()] {
				continue
			}
			o.schedule.add(n, container, notAfter, "")
			if o.isStaged(n) {
				o.schedule.add(n, container, weak, "")
			}
		}
	}
	for _, n := range o.inOrder {
		switch {
		case o.isDeadWebhook(ctx, n):
			o.schedule.rank(n, deadWebhooks)
		case uses.IsCustom(n.Kind().Group):
			o.schedule.rank(n, customObjects)
		case n.Kind() == inventory.CRD:
			o.schedule.rank(n, definitions)
		default:
			o.schedule.rank(n, otherObjects)
		}
	}
}

// isDeadWebhook is false of one that works, which may have good reason to refuse the DELETE of a custom object.
func (o *ordering) isDeadWebhook(ctx context.Context, n graph.Node) bool {
	return slices.ContainsFunc(o.uses.Of(ctx, inventory.IDOf(n), uses.WebhookService), func(use uses.Use) bool {
		service, presence := uses.Services.Get(ctx, o.inv, use.Used)
		if presence != inventory.Present || len(service.Value.Spec.Selector) == 0 {
			return presence == inventory.Missing
		}
		return !slices.ContainsFunc(o.uses.Of(ctx, use.Used, uses.ServiceWorkload), func(backend uses.Use) bool {
			if backend.Used.GroupKind() == inventory.Pod {
				pod, _ := uses.Pods.Get(ctx, o.inv, backend.Used)
				return pod.Value.Ready()
			}
			workload, _ := uses.Workloads.Get(ctx, o.inv, backend.Used)
			return workload.Value.Ready() > 0
		})
	})
}
