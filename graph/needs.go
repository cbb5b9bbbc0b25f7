package graph

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Name is whichever object has this kind, namespace and name. It is comparable.
type Name struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
}

func (n Name) String() string {
	return Identity{Kind: n.Kind, Namespace: n.Namespace, Name: n.Name}.String()
}

// Named is the identity without its UID.
func (id Identity) Named() Name { return Name{id.Kind, id.Namespace, id.Name} }

// Needs is what a depends-on annotation says.
type Needs struct {
	Names  []Name
	Faults []string // why some entries are not among the names
}

func (n *Needs) value() Needs {
	if n == nil {
		return Needs{}
	}
	return *n
}

// needIndex is empty unless some object has a depends-on annotation.
type needIndex struct {
	users        map[Name][]nodeID
	within       map[string]int // by namespace: the needs for objects there
	fromCluster  map[string]int // those of them that cluster-scoped objects have
	clusterUsers map[nodeID]bool
	edits        int

	held     map[nodeID]bool
	heldBy   map[nodeID][]nodeID
	together map[nodeID]int // numbers each cycle
	cycles   int
}

func newNeedIndex() needIndex {
	return needIndex{
		users: map[Name][]nodeID{}, within: map[string]int{}, fromCluster: map[string]int{}, clusterUsers: map[nodeID]bool{},
		held: map[nodeID]bool{}, heldBy: map[nodeID][]nodeID{}, together: map[nodeID]int{},
	}
}

func (g *Graph) setNeeds(user nodeID, before, after []Name) {
	if slices.Equal(before, after) {
		return
	}
	x := &g.needs
	count := func(name Name, delta int) {
		tally(x.within, name.Namespace, delta)
		if g.nodes.at(user).namespace == 0 {
			tally(x.fromCluster, name.Namespace, delta)
		}
	}
	for _, name := range before {
		count(name, -1)
		i := slices.Index(x.users[name], user)
		x.users[name] = slices.Delete(x.users[name], i, i+1)
		if len(x.users[name]) == 0 {
			delete(x.users, name)
		}
	}
	for _, name := range after {
		count(name, +1)
		x.users[name] = append(x.users[name], user)
	}
	delete(x.clusterUsers, user)
	if len(after) > 0 && g.nodes.at(user).namespace == 0 {
		x.clusterUsers[user] = true
	}
	x.edits += len(after)
	g.touchHeldBy(user)
}

func tally(counts map[string]int, key string, delta int) {
	counts[key] += delta
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// Needs is what the object depends on.
func (n Node) Needs() []Name { return n.Marks().Needs.value().Names }

// Ordered reports whether something depends on an object in this one's namespace. For one with a
// cluster-scoped owner above it, a cluster-scoped object counts too.
func (n Node) Ordered() bool { return n.g.Orders(n.Namespace()) || n.orderedFromAbove() }

func (n Node) orderedFromAbove() bool {
	return n.g.Orders("") && slices.ContainsFunc(n.lineageNames(), func(name Name) bool { return name.Namespace == "" })
}

// Orders reports whether something depends on an object in the namespace, or with "" on a cluster-scoped one.
func (g *Graph) Orders(namespace string) bool { return g.needs.within[namespace] > 0 }

// lineageNames is the object's name, and those of all that owns it from its own namespace or from none.
func (n Node) lineageNames() []Name {
	names := []Name{n.Identity().Named()}
	inReach := func(w *walk, below nodeID) {
		for e := range (Node{n.g, below}).Owners() {
			name := e.Referent().Named()
			if _, mismatched := e.Mismatch(); mismatched || name.Namespace != "" && name.Namespace != n.Namespace() {
				continue
			}
			names = append(names, name)
			if owner, ok := e.Owner(); ok {
				w.visit(owner.id, owner.record(), true)
			}
		}
	}
	for range n.walk(inReach) {
	}
	return names
}

// UsersOf yields the objects that depend on the name.
func (g *Graph) UsersOf(name Name) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, user := range g.needs.users[name] {
			if !yield(Node{g, user}) {
				return
			}
		}
	}
}

// Users yields each object that depends on this one or on something that owns it, with what it
// names. An owner that is gone counts while something still refers to it. One may come up twice.
func (n Node) Users() iter.Seq2[Node, Name] {
	return func(yield func(Node, Name) bool) {
		if len(n.g.needs.users) == 0 {
			return
		}
		for _, name := range n.lineageNames() {
			for user := range n.g.UsersOf(name) {
				if user != n && !yield(user, name) {
					return
				}
			}
		}
	}
}

// ClusterUsers yields the cluster-scoped objects that depend on something.
func (g *Graph) ClusterUsers() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, id := range slices.Sorted(maps.Keys(g.needs.clusterUsers)) {
			if !yield(Node{g, id}) {
				return
			}
		}
	}
}

// NeedsAdded grows whenever an object gains a need.
func (g *Graph) NeedsAdded() int { return g.needs.edits }

// UnmetNeeds returns the names that some object depends on and none has. It reads the whole graph.
func (g *Graph) UnmetNeeds() map[Name]bool {
	unmet, kinds := map[Name]bool{}, map[schema.GroupKind]bool{}
	for name := range g.needs.users {
		unmet[name], kinds[name.Kind] = true, true
	}
	for kind := range kinds {
		for n := range g.NodesOf(kind) {
			delete(unmet, n.Identity().Named())
		}
	}
	return unmet
}

// MarkNeeded records that the object stays for a user. Changed yields it again when that user
// goes or changes its needs, and Needed returns it.
func (g *Graph) MarkNeeded(n, user Node) {
	g.needs.held[n.id] = true
	g.needs.heldBy[user.id] = append(g.needs.heldBy[user.id], n.id)
}

// TakeNeeded returns what MarkNeeded has recorded, forgets it, and has Changed yield those objects.
func (g *Graph) TakeNeeded() (needed []Node) {
	for _, id := range slices.Sorted(maps.Keys(g.needs.held)) {
		g.touch(id)
		needed = append(needed, Node{g, id})
	}
	clear(g.needs.held)
	clear(g.needs.heldBy)
	return needed
}

func (g *Graph) touchHeldBy(user nodeID) {
	for _, id := range g.needs.heldBy[user] {
		g.touch(id)
	}
	delete(g.needs.heldBy, user)
}

// MarkTogether records that the objects all wait for one another, so that none of them holds another.
// It lapses when any object's needs are edited.
func (g *Graph) MarkTogether(cycle []Node) {
	g.needs.cycles++
	for _, member := range cycle {
		g.needs.together[member.id] = g.needs.cycles
		g.touch(member.id)
	}
}

// GoesWith reports whether MarkTogether was called for both objects at once.
func (n Node) GoesWith(other Node) bool {
	cycle := n.g.needs.together[n.id]
	return cycle != 0 && cycle == n.g.needs.together[other.id]
}

func (x *needIndex) forget(id nodeID) {
	delete(x.held, id)
	delete(x.together, id)
}
