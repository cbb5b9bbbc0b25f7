package repair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/check"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Stripped is a reference that an object has in a backup, and lacks since it was restored.
const Stripped check.Type = "stripped-reference"

// comparison matches a backup's objects with a cluster's by name, since a restore gives each a new UID.
type comparison struct {
	now     *inventory.Inventory
	cluster Cluster
	owners  map[inventory.ID]lookup // by name
}

type lookup struct {
	*metav1.PartialObjectMetadata
	err error
}

// ProposeFrom adds a repair for each reference that a restore from the backup has stripped.
// It returns how many of the backup's objects are in the cluster under their names.
func (r *Repairs) ProposeFrom(ctx context.Context, backup, now *inventory.Inventory, cluster Cluster) (matched int) {
	c := comparison{now: now, cluster: cluster, owners: map[inventory.ID]lookup{}}
	before := slices.SortedFunc(backup.Objects(), func(a, b graph.Node) int { return inventory.IDOf(a).Compare(inventory.IDOf(b)) })
	for _, was := range before {
		is, found := now.NodeOf(inventory.NameID(was.Kind(), was.Namespace(), was.Identity().Name))
		if !found || !now.Covers(is) {
			continue
		}
		matched++
		// One that was never restored has lost its references to somebody who meant it.
		if is.UID() == was.UID() || is.Phase() != graph.Live {
			continue
		}
		for i, e := range inventory.References(was) {
			if !hasOwnerNamed(is, e.Referent()) {
				r.propose(c.link(ctx, is, e, backup.Reference(was, i)))
			}
		}
	}
	return matched
}

func (r *Repairs) propose(a Attempt, doubt error) {
	if doubt == nil {
		r.Repairs = append(r.Repairs, a)
		return
	}
	a.Reason = fmt.Sprintf("%s, but %v", a.Reason, doubt)
	r.Unlinked = append(r.Unlinked, a)
}

func hasOwnerNamed(n graph.Node, owner graph.Identity) bool {
	return slices.ContainsFunc(n.Object().Owners, func(ref graph.Reference) bool {
		return ref.Kind == owner.Kind && ref.Name == owner.Name
	})
}

// link returns an error if the reference should not be put back.
func (c *comparison) link(ctx context.Context, dependent graph.Node, e graph.Edge, ref inventory.Reference) (Attempt, error) {
	named := e.Referent()
	id, kind := inventory.NameID(named.Kind, dependent.Namespace(), named.Name), c.now.Catalog.ByKind(named.Kind)
	a := Attempt{ID: inventory.IDOf(dependent), Type: Stripped, Reason: "in the backup it is owned by " + id.Short()}
	switch {
	case kind == nil || len(kind.Versions) == 0:
		return a, errors.New("that kind is not served")
	case !kind.Namespaced:
		id.Namespace = ""
	case id.Namespace == "":
		return a, errors.New("a cluster-scoped object cannot have a namespaced owner")
	}
	owner := c.lookUp(ctx, id)
	_, inBackup := e.Owner()
	switch {
	case apierrors.IsNotFound(owner.err):
		return a, errors.New("that is not in the cluster")
	case owner.err != nil:
		return a, fmt.Errorf("that cannot be read: %w", owner.err)
	case owner.DeletionTimestamp != nil:
		return a, errors.New("that is being deleted")
	case !inBackup && owner.UID != named.UID:
		return a, errors.New("the backup lacks that, so the one in the cluster may only share its name")
	case ref.Controller && c.hasController(dependent):
		return a, errors.New("it has another controller now")
	}
	id.UID = owner.UID
	added := check.Change{Field: "owner", To: fmt.Sprintf("%s (uid %s)", id.Short(), id.UID)}
	a.Repair = &check.Repair{Owner: id, Changes: []check.Change{added}}
	a.Reference = &metav1.OwnerReference{APIVersion: ref.APIVersion, Kind: id.Kind, Name: id.Name, UID: id.UID}
	if !slices.ContainsFunc(kind.Versions, func(v string) bool { return apiVersion(kind, v) == ref.APIVersion }) {
		a.Reference.APIVersion = apiVersion(kind, kind.Versions[0])
	}
	if ref.Controller {
		a.Reference.Controller = ptr.To(true)
	}
	if e.Blocking() {
		a.Reference.BlockOwnerDeletion = ptr.To(true)
	}
	return a, nil
}

func apiVersion(kind *inventory.Kind, version string) string {
	return kind.GroupKind().WithVersion(version).GroupVersion().String()
}

func (c *comparison) hasController(n graph.Node) bool {
	for i := range inventory.References(n) {
		if c.now.Reference(n, i).Controller {
			return true
		}
	}
	return false
}

// lookUp asks the server, since the reading of a namespace lacks the cluster-scoped objects that nothing names.
func (c *comparison) lookUp(ctx context.Context, id inventory.ID) lookup {
	found, asked := c.owners[id]
	if !asked {
		client, err := c.cluster.ClientFor(id)
		found.err = err
		if err == nil {
			found.PartialObjectMetadata, found.err = client.Get(ctx, id.Name, metav1.GetOptions{})
		}
		c.owners[id] = found
	}
	return found
}

// addReference keeps the references that the object has gained since it was read, as by adoption.
func (a *Attempt) addReference(ctx context.Context, client metadata.ResourceInterface) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		o, err := client.Get(ctx, a.Name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case o.UID != a.UID:
			return errors.New("another object has taken its name")
		case slices.ContainsFunc(o.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == a.Reference.UID }):
			return nil
		}
		change := metav1.ObjectMeta{ResourceVersion: o.ResourceVersion, OwnerReferences: append(o.OwnerReferences, *a.Reference)}
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
		if err != nil {
			return err
		}
		_, err = client.Patch(ctx, a.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "cascadegc"})
		return err
	})
}
