package namespaces

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

// Need is why an object does not go yet.
type Need struct {
	User   graph.Identity
	Reason string
}

// An order is what the depends-on annotations mean for one reading. The zero value holds nothing.
type order struct {
	reading *graph.Graph
	needed  map[types.UID]Need
}

// orderOf applies the rules to a graph of the reading itself, so a lagging watch cannot hide a user.
func orderOf(g *graph.Graph, namespace types.UID, contents Contents, now time.Time) order {
	hasNeeds := func(o graph.Object) bool { marks := g.Honoured(o.Marks); return marks != nil && marks.Needs != nil }
	if len(contents.Objects) == 0 {
		return order{}
	}
	if !g.Orders(contents.Objects[0].Namespace) && !g.Orders("") && !slices.ContainsFunc(contents.Objects, hasNeeds) {
		return order{}
	}
	o := order{graphOf(g, namespace, contents, now), map[types.UID]Need{}}
	var rules propagation.Rules
	var held []graph.Node
	for _, object := range contents.Objects {
		n, _ := o.reading.Node(object.UID)
		if _, _, needed := rules.Holder(n, now); needed && n.Phase() == graph.Live {
			held = append(held, n)
		}
	}
	for _, cycle := range rules.NeedCycles(held, now) {
		o.reading.MarkTogether(cycle)
	}
	for _, n := range held {
		if user, need, needed := rules.Holder(n, now); needed {
			o.needed[n.UID()] = Need{user.Identity(), propagation.DescribeNeed(n.Identity(), user.Identity(), need)}
		}
	}
	return o
}

// graphOf adds to the reading what only the watches can know: the users and owners outside the
// namespace, and the objects of kinds that could not be read this time.
func graphOf(g *graph.Graph, namespace types.UID, contents Contents, now time.Time) *graph.Graph {
	name := contents.Objects[0].Namespace
	reading := graph.New()
	reading.Enable(g.Features())
	if !contents.complete() {
		for n := range g.Nodes() {
			if n.Namespace() == name {
				reading.Put(n.Object())
			}
		}
	}
	for _, o := range contents.Objects {
		reading.Put(o)
		n, _ := reading.Node(o.UID)
		for e := range n.Owners() {
			reading.SetKind(e.Referent().Kind, g.Kind(e.Referent().Kind))
		}
	}
	owners := clusterOwnersOf(reading, g)
	inherited := inheritedNeeds(g, owners)
	for n := range g.ClusterUsers() {
		if user, holds := clusterUserFor(n, name, now); holds {
			user.Marks.Needs = &graph.Needs{Names: slices.Concat(n.Needs(), inherited[n])}
			reading.Put(user)
		}
	}
	for _, owner := range owners {
		addOwnerInBetween(reading, owner, name)
	}
	id := graph.Identity{Kind: namespaceKind, Name: name, UID: namespace}
	reading.Put(graph.Object{Identity: id, Deadline: now})
	return reading
}

// clusterOwnersOf lists the cluster-scoped objects of g that own something in the reading.
func clusterOwnersOf(reading, g *graph.Graph) (owners []graph.Node) {
	listed := map[graph.Node]bool{}
	for n := range reading.Nodes() {
		for e := range n.Owners() {
			if owner, known := g.Node(e.Referent().UID); known && owner.Namespace() == "" && !listed[owner] {
				owners, listed[owner] = append(owners, owner), true
			}
		}
	}
	return owners
}

// inheritedNeeds gives each user the names of those owners that something it needs owns. The reading lacks the links.
func inheritedNeeds(g *graph.Graph, owners []graph.Node) map[graph.Node][]graph.Name {
	inherited := map[graph.Node][]graph.Name{}
	for _, owner := range owners {
		for _, n := range slices.AppendSeq([]graph.Node{owner}, owner.Ancestors()) {
			for e := range n.Owners() {
				if name := e.Referent().Named(); name.Namespace == "" {
					for user := range g.UsersOf(name) {
						inherited[user] = append(inherited[user], owner.Identity().Named())
					}
				}
			}
		}
	}
	return inherited
}

// addOwnerInBetween adds a cluster-scoped owner if one object of the namespace owns another through it.
func addOwnerInBetween(reading *graph.Graph, owner graph.Node, namespace string) {
	var inside graph.AnnotatedOwners
	for above := range owner.Ancestors() {
		if above.Namespace() == namespace {
			inside.Entries = append(inside.Entries, graph.AnnotatedOwner{Identity: above.Identity()})
		}
	}
	if _, isUser := reading.Node(owner.UID()); !isUser && len(inside.Entries) > 0 {
		reading.Put(graph.Object{Identity: owner.Identity(), Marks: &graph.Marks{Owners: &inside}})
	}
}

// clusterUserFor gives a cluster-scoped user that is due, with just those of its owners that the namespace
// has, since it may be in a cycle with them. One that goes only after the Namespace itself holds nothing.
func clusterUserFor(n graph.Node, namespace string, now time.Time) (user graph.Object, holds bool) {
	if !(propagation.Rules{}).Due(n, now) {
		return user, false
	}
	var inside graph.AnnotatedOwners
	reached := map[graph.Node]bool{n: true}
	for next := []graph.Node{n}; len(next) > 0; next = next[1:] {
		if next[0].Phase() != graph.Live {
			continue
		}
		for e := range next[0].Owners() {
			switch owner, exists := e.Owner(); {
			case !exists || reached[owner]:
			case owner.Identity().Named() == graph.Name{Kind: namespaceKind, Name: namespace} && owner.Phase() != graph.Waiting:
				return user, false
			case owner.Namespace() == namespace:
				inside.Entries = append(inside.Entries, graph.AnnotatedOwner{Identity: owner.Identity()})
			default:
				reached[owner], next = true, append(next, owner)
			}
		}
	}
	user = graph.Object{Identity: n.Identity(), Marks: &graph.Marks{Owners: &inside}}
	if len(inside.Entries) == 0 {
		user.Deadline = now
	}
	return user, true
}

// usersAmong keeps the candidates that have to go before the Pods can: their users, and those of all that they wait for.
func (o order) usersAmong(candidates, pods []graph.Object) []graph.Object {
	if o.reading == nil {
		return nil
	}
	users, reached := map[types.UID]bool{}, map[graph.Node]bool{}
	var next []graph.Node
	reach := func(n graph.Node) {
		if !reached[n] {
			reached[n], next = true, append(next, n)
		}
	}
	for _, pod := range pods {
		n, _ := o.reading.Node(pod.UID)
		reach(n)
	}
	for ; len(next) > 0; next = next[1:] {
		for user := range next[0].Users() {
			users[user.UID()] = true
			reach(user)
		}
		if next[0].Namespace() == "" && len(next[0].Needs()) > 0 { // that user goes only after its owners here
			for e := range next[0].Owners() {
				if owner, ok := e.Owner(); ok {
					users[owner.UID()] = true
					reach(owner)
				}
			}
		}
		if next[0].Phase() == graph.Waiting {
			for e := range next[0].Dependents() {
				reach(e.Dependent())
			}
		}
	}
	return slices.DeleteFunc(candidates, func(candidate graph.Object) bool { return !users[candidate.UID] })
}
