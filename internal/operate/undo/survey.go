package undo

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// scope is where the root's deletion can have reached, as far as the caller may look.
func (u *Undo) scope(ctx context.Context, root *deleted.Object) (deleted.Query, error) {
	id := root.Identity()
	query := deleted.Query{Namespace: id.Namespace, Since: root.Began - 1}
	configMaps := u.Server.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	_, err := configMaps.List(ctx, metav1.ListOptions{Limit: 1})
	tenant := apierrors.IsForbidden(err)
	if tenant && id.Kind == namespaceKind {
		query.Namespace, query.ClusterScoped = id.Name, true
	}
	if tenant || id.Namespace == "" {
		return query, nil
	}
	elsewhere, err := u.ownsElsewhere(ctx, query)
	if elsewhere {
		query.Namespace = ""
	}
	return query, err
}

// ownsElsewhere spares most undos the reading of every other namespace's past.
func (u *Undo) ownsElsewhere(ctx context.Context, query deleted.Query) (bool, error) {
	earlier, err := withEarlier(ctx, u.Earlier, deleted.Query{Since: query.Since}, &deleted.Record{})
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(earlier.Objects, func(o deleted.Object) bool {
		return deleted.OwnedFrom(query.Namespace, o.State.GetNamespace(), deleted.References(o.State)...)
	}) || slices.ContainsFunc(earlier.Unlinks, func(unlink deleted.Unlink) bool {
		return deleted.OwnedFrom(query.Namespace, unlink.Namespace, unlink.Reference)
	}) {
		return true, nil
	}
	return u.Server.OwnsElsewhere(ctx, query.Namespace, query.Since)
}

// survey reads the present and then the past, saves what it found, and plans. In that order,
// an object that goes meanwhile is in at least one of the two.
func (u *Undo) survey(ctx context.Context) (*Plan, error) {
	around := u.query
	around.ClusterScoped = true // for the namespace, and for owners
	present, unread, err := u.Server.Present(ctx, around)
	if err != nil {
		return nil, err
	}
	record, err := u.read(ctx)
	if err != nil {
		return nil, err
	}
	now := newCluster(u.Server.Catalog, present, unread, record)
	taken := newIndex(record).took(latest(record, u.root.UID))
	if err := u.addEarlierUnlinks(ctx, record, taken, present); err != nil {
		return nil, err
	}
	u.doomed = now.doomed(taken)
	living, err := u.readDoomed(ctx, record, taken[0].Began)
	if err != nil {
		return nil, err
	}
	u.file.Record = relevant(record, taken, living)
	u.file.Unlinks = append(u.file.Unlinks, now.toBeOrphaned(taken, record)...)
	u.Earlier = &u.file.Record
	if err := u.file.Save(u.path); err != nil {
		return nil, fmt.Errorf("save the deleted objects, for which --save chooses another file: %w", err)
	}
	u.readOwnersElsewhere(ctx, taken, now)
	u.readVolumes(ctx, taken, now)
	plan := newPlan(taken, record, now, u.Options)
	plan.Saved = u.path
	plan.Doomed = len(u.doomed)
	return plan, nil
}

// read joins the server's past with what was known before.
func (u *Undo) read(ctx context.Context) (*deleted.Record, error) {
	record, err := u.Server.Read(ctx, u.query)
	if err != nil {
		return nil, err
	}
	if latest(record, u.root.UID) == nil {
		record.Objects = append(record.Objects, u.found.Objects...)
	}
	record.Gaps = append(record.Gaps, u.found.Gaps...)
	record.Gaps = append(record.Gaps, unserved(record, u.Server.Catalog)...)
	return withEarlier(ctx, u.Earlier, u.query, record)
}

// unserved has a gap for the kind of each deleted CRD.
func unserved(record *deleted.Record, catalog *inventory.Catalog) (gaps []deleted.Gap) {
	for _, o := range record.Objects {
		if o.Identity().Kind != crdKind {
			continue
		}
		kind := definedKind(o.State)
		gap := deleted.Gap{
			Group: kind.Group, Kind: kind.Kind, Cause: deleted.NotServed, Reason: "its objects can be read only once its CRD is back",
		}
		if catalog.ByKind(kind) == nil && !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// addEarlierUnlinks looks further back if another deletion has been undone here. An object
// that this deletion took may have lost a reference to that one before.
func (u *Undo) addEarlierUnlinks(ctx context.Context, record *deleted.Record, taken []*deleted.Object, present []metadata) error {
	ours, others := uidsOf(taken), sets.New[types.UID]()
	for i := range present {
		if from := annotations.RestoredOf(identityOf(&present[i]).Kind, &present[i]).From; from != "" && !ours.Has(from) {
			others.Insert(from)
		}
	}
	if len(others) == 0 || u.lookedBack {
		return nil
	}
	u.lookedBack = true
	all := u.query
	all.Since, all.ClusterScoped = 0, true
	earlier, err := u.Server.Read(ctx, all)
	if err != nil {
		return err
	}
	began := map[types.UID]deleted.Version{}
	for _, o := range earlier.Objects {
		began[o.State.GetUID()] = o.Began
	}
	for _, unlink := range earlier.Unlinks {
		owner := unlink.Reference.UID
		if ours.Has(unlink.UID) && others.Has(owner) && began[owner] != 0 && began[owner] <= unlink.At {
			unlink.At = taken[0].Began // so that it is saved, and read again, with this deletion
			record.Unlinks = append(record.Unlinks, unlink)
		}
	}
	return nil
}

func uidsOf(objects []*deleted.Object) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, o := range objects {
		uids.Insert(o.State.GetUID())
	}
	return uids
}

// readDoomed reads what a running deletion has yet to take, which may go after the window has closed.
func (u *Undo) readDoomed(ctx context.Context, record *deleted.Record, began deleted.Version) ([]deleted.Object, error) {
	known := sets.New[types.UID]()
	for _, o := range record.Objects {
		known.Insert(o.State.GetUID())
	}
	states := make([]*unstructured.Unstructured, len(u.doomed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, o := range u.doomed {
		if known.Has(o.UID) {
			continue
		}
		group.Go(func() error {
			resource, err := resourceOf(u.Server.Catalog, identityOf(o).Kind, nil)
			if err == nil {
				err = insist(func() error {
					states[i], err = u.Server.Dynamic.Resource(resource).Namespace(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{})
					return err
				})
			}
			if err != nil && !apierrors.IsNotFound(err) { // the server's past has one that has just gone
				return fmt.Errorf("save %s: %w", identityOf(o), err)
			}
			return nil
		})
	}
	err := group.Wait()
	var living []deleted.Object
	for i, state := range states {
		if state != nil && state.GetUID() == u.doomed[i].UID {
			living = append(living, deleted.Object{State: state, Began: began})
		}
	}
	return living, err
}

// relevant is the part of a record that is worth saving. Other people's deletions stay out of the file.
func relevant(record *deleted.Record, taken []*deleted.Object, living []deleted.Object) deleted.Record {
	kept := deleted.Record{Gaps: record.Gaps}
	for _, o := range taken {
		kept.Objects = append(kept.Objects, *o)
	}
	kept.Objects = append(kept.Objects, living...)
	uids := uidsOf(taken)
	awaitsCRD := slices.ContainsFunc(record.Gaps, func(gap deleted.Gap) bool { return gap.Cause == deleted.NotServed })
	for _, unlink := range record.Unlinks {
		if awaitsCRD || uids.Has(unlink.UID) || uids.Has(unlink.Reference.UID) {
			kept.Unlinks = append(kept.Unlinks, unlink)
		}
	}
	for _, o := range record.Objects { // what the CRD's objects owned is known to be theirs only once they are
		if awaitsCRD && !uids.Has(o.State.GetUID()) && len(deleted.References(o.State)) > 0 {
			kept.Objects = append(kept.Objects, o)
		}
	}
	return kept
}

// readOwnersElsewhere adds the annotated owners that are outside the namespace that was listed.
func (u *Undo) readOwnersElsewhere(ctx context.Context, taken []*deleted.Object, now *cluster) {
	asked := sets.New[name]()
	for _, o := range taken {
		for _, ref := range deleted.References(o.State) {
			id := now.owner(ref, o.State.GetNamespace())
			if u.query.Covers(id, o.Began) || id.Namespace == "" || asked.Has(nameOf(id)) {
				continue
			}
			asked.Insert(nameOf(id))
			found, gaps, _ := u.Server.Present(ctx, deleted.Query{Namespace: id.Namespace, Kind: id.Kind, Name: id.Name})
			now.unread = append(now.unread, gaps...)
			if len(found) > 0 {
				now.byName[nameOf(id)] = &found[0]
			}
		}
	}
}

func (u *Undo) readVolumes(ctx context.Context, taken []*deleted.Object, now *cluster) {
	for _, o := range taken {
		name := text(o.State, "spec", "volumeName")
		if name == "" || o.Identity().Kind != pvcKind {
			continue
		}
		found, err := u.Server.Dynamic.Resource(volumes).Get(ctx, name, metav1.GetOptions{})
		volume := &corev1.PersistentVolume{}
		if apierrors.IsNotFound(err) {
			now.volumes[name] = nil
		} else if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, volume) == nil {
			now.volumes[name] = volume
		}
	}
}
