package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// hangOnControllers finds the finalizers that nothing will remove. Which controller serves one is always a guess.
func (f *forecast) hangOnControllers(ctx context.Context) {
	for _, n := range f.deleted {
		for _, finalizer := range f.s.foreignFinalizers(n) {
			f.hangDeleted(ctx, n, finalizer)
		}
	}
	for _, workload := range f.hitWorkloads(ctx) {
		for _, use := range f.uses.Users(ctx, workload, uses.FinalizerWorkload) {
			if !f.gone[use.User.UID] {
				f.hangSurvivor(ctx, use.User, use.Via)
			}
		}
	}
}

func (f *forecast) hangDeleted(ctx context.Context, n graph.Node, finalizer string) {
	id := inventory.IDOf(n)
	c := f.uses.Controller(ctx, id, finalizer)
	if fault := faultOf(c); fault != "" {
		reason := servedBy(c, finalizer, fault)
		f.p.Hangs = append(f.p.Hangs, Effect{ID: id, Cause: c.Workload, Reason: reason, Guess: true})
		return
	}
	cause, lost := f.disabling(c)
	if !lost || f.goneBefore(id, cause) || f.returning[cause.UID] != never {
		return
	}
	reason := servedBy(c, finalizer, lossOf(c, cause)+" without waiting")
	if hang := (Effect{ID: id, Cause: cause, Reason: reason, Guess: true}); f.takes(n, cause) {
		f.p.Hangs = append(f.p.Hangs, hang)
	} else {
		f.hangUnlessFirst(hang, id)
	}
}

// hangSurvivor gives no command, since nobody has asked for the object to go.
func (f *forecast) hangSurvivor(ctx context.Context, id inventory.ID, finalizer string) {
	c := f.uses.Controller(ctx, id, finalizer)
	cause, lost := f.disabling(c)
	if !lost || f.returning[cause.UID] != never {
		return
	}
	format := "it stays, but %s. If it is ever to go, delete it first"
	if header, _ := f.inv.Lookup(ctx, id); header.Terminating {
		format = "it is being deleted, but %s. Wait for it first"
	}
	hang := Effect{ID: id, Cause: cause, Reason: fmt.Sprintf(format, servedBy(c, finalizer, lossOf(c, cause))), Guess: true}
	f.p.Hangs, f.remedies[hang] = append(f.p.Hangs, hang), []inventory.ID{id}
}

func servedBy(c uses.Controller, finalizer, trouble string) string {
	name := c.Name
	if c.Workload.Name != "" {
		name = c.Workload.String()
	}
	return fmt.Sprintf("its finalizer %s needs %s, which %s", finalizer, name, trouble)
}

// faultOf is what keeps a controller from working already.
func faultOf(c uses.Controller) string {
	switch {
	case c.State == uses.Gone:
		return "is gone"
	case c.State == uses.ScaledToZero:
		return "is scaled to zero"
	case c.LacksRights:
		return "lacks the right to remove it"
	}
	return ""
}

func lossOf(c uses.Controller, cause inventory.ID) string {
	if cause == c.Workload {
		return "goes"
	}
	return "loses its rights, as " + cause.String() + " goes"
}

// disabling finds the deletion that ends a controller's work: that of its workload, its account, or its last grant.
func (f *forecast) disabling(c uses.Controller) (cause inventory.ID, lost bool) {
	if c.Workload.Name == "" {
		return cause, false
	}
	var causes, grants []inventory.ID
	if f.stops(c.Workload) {
		causes = append(causes, c.Workload)
	}
	if f.loses(c.Account) {
		causes = append(causes, c.Account)
	}
	for _, g := range c.Grants {
		if parts := slices.DeleteFunc([]inventory.ID{g.Binding, g.Role}, f.keeps); len(parts) > 0 {
			grants = append(grants, slices.MinFunc(parts, f.byRequest))
		}
	}
	if len(grants) > 0 && len(grants) == len(c.Grants) {
		causes = append(causes, slices.MaxFunc(grants, f.byRequest))
	}
	if len(causes) == 0 {
		return cause, false
	}
	return slices.MinFunc(causes, f.byRequest), true
}

func (f *forecast) keeps(id inventory.ID) bool { return !f.loses(id) }

func (f *forecast) byRequest(a, b inventory.ID) int {
	return f.lostAt(a).afterStep - f.lostAt(b).afterStep
}

// goneBefore reports whether an object with a finalizer is gone by the time that another is deleted.
func (f *forecast) goneBefore(id, other inventory.ID) bool {
	step, lost := f.s.storyOf(id.UID).step, f.lostAt(other)
	return step > 0 && lost.afterFinalizer && lost.afterStep >= step
}

// takes reports whether deleting an object by itself would take the other too, so that it is no way out.
func (f *forecast) takes(n graph.Node, other inventory.ID) bool {
	if f.takers[other] == nil {
		taken, _ := f.inv.NodeOf(other)
		takers := map[graph.Node]bool{}
		for _, above := range slices.Concat([]graph.Node{taken}, slices.Collect(taken.Ancestors()), f.inv.Containers(taken)) {
			takers[above] = true
			if app := f.s.storyOf(above.UID()).deployedBy; app != nil {
				takers[app.Node] = true
			}
		}
		f.takers[other] = takers
	}
	return f.takers[other][n]
}

// hitWorkloads lists those that stop, or lose their account or some of its rights.
func (f *forecast) hitWorkloads(ctx context.Context) (workloads []inventory.ID) {
	var bindings, accounts []inventory.ID
	for _, n := range f.deleted {
		switch id := inventory.IDOf(n); {
		case !f.loses(id):
		case f.runsPods(n):
			workloads = append(workloads, id)
		case n.Kind() == uses.ServiceAccount:
			accounts = append(accounts, id)
		case slices.Contains(uses.BindingKinds, n.Kind()):
			bindings = append(bindings, id)
		case n.Kind() == uses.Role || n.Kind() == uses.ClusterRole:
			for _, use := range f.uses.Users(ctx, id, uses.BindingRole) {
				bindings = append(bindings, use.User)
			}
		}
	}
	for _, binding := range distinct(bindings) {
		for _, use := range f.uses.Of(ctx, binding, uses.BindingSubject) {
			accounts = append(accounts, use.Used)
		}
	}
	for _, account := range distinct(accounts) {
		for _, use := range f.uses.Users(ctx, account, uses.PodTemplate, uses.PodServiceAccount) {
			header, _ := f.inv.Lookup(ctx, use.User)
			if use.User.GroupKind() != inventory.Pod || f.uses.WorkloadOf(ctx, header) == use.User {
				workloads = append(workloads, use.User)
			}
		}
	}
	return distinct(workloads)
}

func distinct(ids []inventory.ID) []inventory.ID {
	slices.SortFunc(ids, inventory.ID.Compare)
	return slices.Compact(ids)
}

// losesController reports whether the controller of a custom object is known not to work after the deletion.
func (f *forecast) losesController(ctx context.Context, id inventory.ID) bool {
	c := f.uses.ControllerBy(ctx, id, "", "")
	_, lost := f.disabling(c)
	return lost || c.State == uses.ScaledToZero
}
