package gctest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// Chain is n ConfigMaps, n0, n1 and so on, each owned by the one before.
func Chain(n int) *Tree { return Balanced(n, 1) }

// Fan is n ConfigMaps, of which n0 owns all the others.
func Fan(n int) *Tree { return Balanced(n, max(n, 1)) }

// Balanced is n ConfigMaps under n0, filled level by level with width dependents to an owner.
func Balanced(n, width int) *Tree {
	if width < 1 {
		panic(fmt.Sprintf("gctest: a tree cannot have a width of %d", width))
	}
	t := numbered(n)
	for i := 1; i < n; i++ {
		t.own((i-1)/width, i, true)
	}
	return t
}

// Deployments is n objects in many small trees. Each Deployment, app-0, app-1 and
// so on, has up to three ReplicaSets, of which the last has up to twenty Pods.
func Deployments(n int, seed uint64) *Tree {
	t, random := sized(n), seeded(seed)
	for app := 0; t.Len() < n; app++ {
		deployment := t.add(deployments, "app-"+strconv.Itoa(app))
		// The suffixes are as long as real ones, and each ends in a digit or letter that sets it apart.
		replicaSet := deployment
		for i := range min(1+random.IntN(3), n-t.Len()) {
			replicaSet = t.add(replicaSets, fmt.Sprintf("app-%d-%09x%d", app, random.Int64N(1<<36), i))
			t.own(deployment, replicaSet, true)
		}
		for i := range min(1+random.IntN(20), n-t.Len()) {
			pod := t.add(pods, fmt.Sprintf("%s-%04x%c", t.members[replicaSet].name, random.IntN(1<<16), 'a'+i))
			t.own(replicaSet, pod, true)
		}
	}
	return t
}

// Shared is n ConfigMaps under n0, each with up to three owners among those before it.
func Shared(n int, seed uint64) *Tree {
	t, random := numbered(n), seeded(seed)
	for i := 1; i < n; i++ {
		for range 1 + random.IntN(3) {
			t.own(random.IntN(i), i, true)
		}
	}
	return t
}

// Cycles is n ConfigMaps in rings of one to eight that own one another. Each
// ring but that of n0 also has an owner in an earlier ring.
func Cycles(n int, seed uint64) *Tree {
	t, random := numbered(n), seeded(seed)
	for first := 0; first < n; {
		size := min(1+random.IntN(8), n-first)
		if first > 0 {
			t.own(random.IntN(first), first, true)
		}
		for i := range size {
			t.own(first+i, first+(i+1)%size, true)
		}
		first += size
	}
	return t
}

// Random is n objects, n0, n1 and so on, with some of everything: all kinds,
// several roots, shared owners, cycles, references that do not block or are out
// of reach, protected objects, and the finalizers example.com/hold, orphan and
// foregroundDeletion.
func Random(n int, seed uint64) *Tree {
	t, random := numbered(n), seeded(seed)
	oneIn := func(times int) bool { return random.IntN(times) == 0 }
	finalizers := []string{"example.com/hold", "example.com/hold", "orphan", "foregroundDeletion"}
	for i := range t.members {
		m := &t.members[i]
		m.kind, m.protected = treeKinds[random.IntN(len(treeKinds))], oneIn(25)
		if oneIn(6) {
			m.finalizers = []string{finalizers[random.IntN(len(finalizers))]}
		}
		if i > 0 && !oneIn(10) {
			t.own(random.IntN(i), i, !oneIn(4))
		}
		if oneIn(4) {
			t.own(random.IntN(n), i, !oneIn(4))
		}
	}
	return t
}

func sized(n int) *Tree {
	if n < 0 {
		panic(fmt.Sprintf("gctest: a tree cannot have %d objects", n))
	}
	return &Tree{members: make([]member, 0, n)}
}

func numbered(n int) *Tree {
	t := sized(n)
	for i := range n {
		t.add(configMaps, "n"+strconv.Itoa(i))
	}
	return t
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }
