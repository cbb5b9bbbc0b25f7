// Package uses knows which object uses which, beside who owns whom: a Pod uses the Secret that
// it mounts, a webhook its Service. It answers alike for a cluster and for a dump.
//
// To ask, load with target.Needs{Details: true}, and then:
//
//	index := uses.New(inv)
//	index.Of(ctx, id)                    // what this uses, which may be missing
//	index.Users(ctx, id)                 // what uses this; name relations to read fewer kinds
//	index.Controller(ctx, id, finalizer) // what serves a finalizer, and how it is
//	inv.DetailGaps()                     // at the end: what could not be read, so "no users" is not proven
//
// Objects are named by [inventory.ID], since a user may lie outside what was read into the
// graph. [inventory.Inventory.NodeOf] gives the node if there is one, and Lookup finds any object.
// A cluster is read when a question needs it, and each answer is kept. Nothing here is safe for concurrent use.
//
// To read other fields, of any kind, declare an [inventory.Detail] in a file of your own:
//
//	type event struct {
//		About  struct{ UID types.UID `json:"uid"` } `json:"involvedObject"`
//		Reason string                               `json:"reason"`
//	}
//	var events = inventory.NewDetail[event](inventory.DetailSpec{Name: "event", Kinds: []schema.GroupKind{{Kind: "Event"}}})
//
//	items, complete := events.ListWhere(ctx, inv, scope, "involvedObject.uid="+uid)
//	item, presence := events.Get(ctx, inv, id)
//
// A dump keeps every declared detail of every object, so select single labels and annotations
// with struct fields, and give a detail of any kind an Only. The details in this package, such as
// [Pods], [PVs] and [Workloads], are there to be read too. For tests, dumptest.Read makes an inventory from YAML.
//
// To add a relation, add an entry to the table in relations.go, and a case to its test.
package uses

import (
	"cmp"
	"context"
	"slices"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Use says that one object uses another.
type Use struct {
	User inventory.ID `json:"user"`
	// Used has no UID unless it is present, or the user names one.
	Used     inventory.ID       `json:"used"`
	Presence inventory.Presence `json:"presence"`
	Relation Relation           `json:"relation"`
	// Via is the part of the user that names the other, if it has several: a webhook or a finalizer.
	Via string `json:"via,omitempty"`
	// Optional means that the user works without the other, as a webhook with failurePolicy Ignore does.
	Optional bool `json:"optional,omitempty"`
	// Guess means that no field states the use.
	Guess bool `json:"guess,omitempty"`
}

// Index answers questions about one inventory.
type Index struct {
	inv         *inventory.Inventory
	byUsed      map[userScope]map[inventory.ID][]Use // by the name of what is used
	pods        map[string]*podsByLabel              // by namespace
	workloads   map[string]*workloadsByLabel         // by namespace
	pvcs        map[string]map[string][]inventory.ID // by namespace, and by their name without its ordinal
	grants      map[inventory.Scope]grants
	controllers map[question]Controller
}

// userScope is the users that one list gives.
type userScope struct {
	relation *relation
	inventory.Scope
}

// New reads nothing yet.
func New(inv *inventory.Inventory) *Index {
	return &Index{
		inv: inv, byUsed: map[userScope]map[inventory.ID][]Use{},
		pods: map[string]*podsByLabel{}, workloads: map[string]*workloadsByLabel{}, pvcs: map[string]map[string][]inventory.ID{},
		grants: map[inventory.Scope]grants{}, controllers: map[question]Controller{},
	}
}

// Of lists what an object uses, through the given relations or through all.
func (x *Index) Of(ctx context.Context, user inventory.ID, only ...Relation) []Use {
	var found []Use
	for _, r := range chosen(only) {
		if len(r.users) == 0 || slices.Contains(r.users, user.GroupKind()) {
			found = append(found, r.of(ctx, x, user)...)
		}
	}
	for i := range found {
		use := &found[i]
		header, presence := x.inv.Lookup(ctx, use.Used)
		use.Presence = presence
		if presence == inventory.Present {
			use.Used = header.ID
		}
	}
	return tidy(found)
}

// Users lists what uses an object, through the given relations or through all. The object need not exist.
func (x *Index) Users(ctx context.Context, used inventory.ID, only ...Relation) []Use {
	var found []Use
	for _, r := range chosen(only) {
		if len(r.used) > 0 && !slices.Contains(r.used, used.GroupKind()) {
			continue
		}
		for _, scope := range r.scopesOfUsers(ctx, x, used) {
			for _, use := range x.usesIn(ctx, userScope{r, scope})[byName(used)] {
				if use.Used.UID == "" || used.UID == "" || use.Used.UID == used.UID {
					found = append(found, use)
				}
			}
		}
	}
	for i := range found {
		found[i].Used.UID = cmp.Or(found[i].Used.UID, used.UID)
		_, found[i].Presence = x.inv.Lookup(ctx, found[i].Used)
	}
	return tidy(found)
}

func (x *Index) usesIn(ctx context.Context, scope userScope) map[inventory.ID][]Use {
	if x.byUsed[scope] == nil {
		byUsed := map[inventory.ID][]Use{}
		for _, use := range scope.relation.in(ctx, x, scope) {
			byUsed[byName(use.Used)] = append(byUsed[byName(use.Used)], use)
		}
		x.byUsed[scope] = byUsed
	}
	return x.byUsed[scope]
}

func byName(id inventory.ID) inventory.ID {
	id.UID = ""
	return id
}

// Around lists what some objects use, and what else uses them.
func (x *Index) Around(ctx context.Context, objects []inventory.ID) []Use {
	among := make(map[inventory.ID]bool, len(objects))
	for _, id := range objects {
		among[id] = true
	}
	var found []Use
	for _, id := range objects { // first, since the lists that this reads spare a request for each user
		found = append(found, slices.DeleteFunc(x.Users(ctx, id), func(use Use) bool { return among[use.User] })...)
	}
	for _, id := range objects {
		found = append(found, x.Of(ctx, id)...)
	}
	return found
}

// Routine reports whether Kubernetes gives the use to every Pod, so that it says nothing about this one.
func (u Use) Routine() bool {
	return u.Relation != BindingSubject && u.Relation != DependsOn &&
		(u.Used.GroupKind() == ServiceAccount && u.Used.Name == "default" ||
			u.Used.GroupKind() == inventory.ConfigMap && u.Used.Name == "kube-root-ca.crt")
}

// tidy orders uses and merges those that repeat. One that is needed outweighs one that is optional.
func tidy(found []Use) []Use {
	order := func(a, b Use) int {
		return cmp.Or(a.User.Compare(b.User), a.Used.Compare(b.Used), cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.Via, b.Via))
	}
	slices.SortFunc(found, order)
	var merged []Use
	for _, use := range found {
		if last := len(merged) - 1; last >= 0 && order(merged[last], use) == 0 {
			merged[last].Optional = merged[last].Optional && use.Optional
		} else {
			merged = append(merged, use)
		}
	}
	return merged
}
