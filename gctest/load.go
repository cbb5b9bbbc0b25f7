package gctest

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Loaded is a tree in a cluster. Its methods take the names in the tree, and
// fail the cluster's test on an error.
type Loaded struct {
	cluster *Cluster
	tree    *Tree
	ids     []graph.Identity
	index   map[string]int
}

// Load creates a tree's objects in a namespace, and the namespace if need be.
// A cluster-scoped object gets the namespace and a hyphen before its name.
func (c *Cluster) Load(namespace string, tree *Tree) *Loaded {
	c.t.Helper()
	l := &Loaded{cluster: c, tree: tree, ids: make([]graph.Identity, tree.Len()), index: make(map[string]int, tree.Len())}
	for i, m := range tree.members {
		l.ids[i], l.index[m.name] = m.identity(namespace), i
	}
	ctx := context.Background()
	if _, err := c.store.create(ctx, namespaces, metav1.ObjectMeta{Name: namespace}); err != nil && !apierrors.IsAlreadyExists(err) {
		c.must(fmt.Errorf("create the namespace %q: %w", namespace, err))
	}
	c.must(l.createAll(ctx))
	return l
}

// createAll goes level by level, since a reference needs its owner's UID.
// References to later objects, which close the cycles, are added at the end.
func (l *Loaded) createAll(ctx context.Context) error {
	var levels [][]int
	var unfinished []int
	depths := make([]int, l.tree.Len())
	for i, m := range l.tree.members {
		for _, owner := range m.owners {
			if owner.to < i {
				depths[i] = max(depths[i], depths[owner.to]+1)
			}
		}
		if depths[i] == len(levels) {
			levels = append(levels, nil)
		}
		levels[depths[i]] = append(levels[depths[i]], i)
		if slices.ContainsFunc(m.owners, func(owner link) bool { return owner.to >= i }) {
			unfinished = append(unfinished, i)
		}
	}
	for _, level := range levels {
		if err := l.each(ctx, level, l.create); err != nil {
			return err
		}
	}
	return l.each(ctx, unfinished, func(ctx context.Context, i int) error {
		return l.cluster.store.setOwners(ctx, l.tree.members[i].kind, l.ids[i], l.references(i, l.tree.Len()))
	})
}

func (l *Loaded) each(ctx context.Context, members []int, write func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.cluster.writers)
	for _, i := range members {
		group.Go(func() error {
			if err := write(ctx, i); err != nil {
				return fmt.Errorf("create %s: %w", l.ids[i], err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (l *Loaded) create(ctx context.Context, i int) (err error) {
	m, id := l.tree.members[i], &l.ids[i]
	meta := metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Finalizers: slices.Clone(m.finalizers)}
	meta.OwnerReferences = l.references(i, i)
	if m.protected {
		meta.Annotations = map[string]string{annotations.Protect: "true"}
	}
	id.UID, err = l.cluster.store.create(ctx, m.kind, meta)
	return err
}

// references gives a member's references to the members before the limit.
func (l *Loaded) references(i, limit int) (refs []metav1.OwnerReference) {
	for _, owner := range l.tree.members[i].owners {
		if owner.to < limit {
			refs = append(refs, l.reference(owner))
		}
	}
	return refs
}

func (l *Loaded) reference(owner link) metav1.OwnerReference {
	k, id := l.tree.members[owner.to].kind, l.ids[owner.to]
	version := k.GroupVersion().String()
	return metav1.OwnerReference{APIVersion: version, Kind: k.Kind, Name: id.Name, UID: id.UID, BlockOwnerDeletion: &owner.blocking}
}

func (l *Loaded) find(name string) int {
	l.cluster.t.Helper()
	i, ok := l.index[name]
	if !ok {
		l.cluster.must(fmt.Errorf("the tree has no object named %q:\n%s", name, shortened(l.tree.String())))
	}
	return i
}

// Reference is a blocking reference to an object, with which to hang objects of your own on the tree.
func (l *Loaded) Reference(name string) metav1.OwnerReference {
	l.cluster.t.Helper()
	return l.reference(link{l.find(name), true})
}

// Delete sends one DELETE. It does not wait for what follows from it.
func (l *Loaded) Delete(name string, policy metav1.DeletionPropagation) {
	l.cluster.t.Helper()
	i := l.find(name)
	options := metav1.DeleteOptions{PropagationPolicy: &policy, Preconditions: metav1.NewUIDPreconditions(string(l.ids[i].UID))}
	if err := l.cluster.store.delete(context.Background(), l.tree.members[i].kind, l.ids[i], options); err != nil {
		l.cluster.must(fmt.Errorf("delete %s: %w", l.ids[i], err))
	}
}

// RemoveFinalizer lets the cluster settle and then does what the finalizer's
// controller would. It does not wait for what follows from it.
func (l *Loaded) RemoveFinalizer(name, finalizer string) {
	l.cluster.t.Helper()
	i := l.find(name)
	l.cluster.Settle()
	state := l.read()
	o := state[i]
	if o == nil || !slices.Contains(o.Finalizers, finalizer) {
		l.cluster.must(fmt.Errorf("%s has no finalizer %s:\n%s", name, finalizer, shortened(l.describe(state))))
		return
	}
	patch := kube.RemoveFinalizer(*o, finalizer)
	if err := l.cluster.store.patch(context.Background(), l.tree.members[i].kind, l.ids[i], patch); err != nil {
		l.cluster.must(fmt.Errorf("remove %s from %s: %w", finalizer, l.ids[i], err))
	}
}

// A snapshot has each member of a tree as the cluster holds it, or nil if it is gone.
type snapshot []*graph.Object

func (l *Loaded) read() snapshot {
	l.cluster.t.Helper()
	state := make(snapshot, l.tree.Len())
	listed, found := map[*kind]bool{}, map[types.UID]*graph.Object{}
	for i, m := range l.tree.members {
		if !listed[m.kind] {
			objects, err := l.cluster.store.list(context.Background(), m.kind, l.ids[i].Namespace)
			l.cluster.must(err)
			for j := range objects {
				found[objects[j].UID] = &objects[j]
			}
			listed[m.kind] = true
		}
		state[i] = found[l.ids[i].UID]
	}
	return state
}
