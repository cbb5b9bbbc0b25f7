package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

func (f *forecast) addVolumes(ctx context.Context) {
	seen := map[inventory.ID]bool{}
	for _, n := range f.deleted {
		v, holdsData := f.volumeOf(ctx, n)
		if !holdsData || seen[v.ID] {
			continue
		}
		seen[v.ID] = true
		f.p.Volumes = append(f.p.Volumes, v)
		if v.Data == DataUnknown {
			f.p.Unknown = append(f.p.Unknown, Unknown{Risk: DataLoss, Reason: v.String() + ": " + v.Reason})
		}
	}
	slices.SortFunc(f.p.Volumes, func(a, b Volume) int { return cmp.Or(cmp.Compare(a.Data, b.Data), a.Compare(b.ID)) })
	if !f.inv.Catalog.Discovered && !f.inv.Listed(inventory.Scope{Kind: inventory.PVC}) {
		f.p.Unknown = append(f.p.Unknown, Unknown{DataLoss, inventory.NotInDump, "the dump has no PersistentVolumeClaims"})
	}
}

func (f *forecast) volumeOf(ctx context.Context, n graph.Node) (Volume, bool) {
	switch id := inventory.IDOf(n); n.Kind() {
	case inventory.PVC:
		return f.volumeOfPVC(ctx, id)
	case inventory.PV:
		return f.persistentVolume(ctx, id, inventory.ID{})
	case uses.VolumeSnapshot:
		return f.contentOfSnapshot(ctx, id)
	case uses.VolumeSnapshotContent:
		return f.snapshotContent(ctx, id, inventory.ID{})
	}
	return Volume{}, false
}

func unknownVolume(id, boundTo inventory.ID) Volume {
	return Volume{ID: id, BoundTo: boundTo, Data: DataUnknown, Reason: "what becomes of its data could not be read"}
}

func (f *forecast) volumeOfPVC(ctx context.Context, id inventory.ID) (Volume, bool) {
	pvc, presence := uses.PVCs.Get(ctx, f.inv, id)
	switch {
	case presence == inventory.Unknown:
		return unknownVolume(id, inventory.ID{}), true
	case pvc.Value.Spec.VolumeName == "":
		return Volume{}, false
	}
	return f.persistentVolume(ctx, inventory.NameID(inventory.PV, "", pvc.Value.Spec.VolumeName), id)
}

// persistentVolume is given the PVC through which the deletion reaches the volume, if it does.
func (f *forecast) persistentVolume(ctx context.Context, id, through inventory.ID) (Volume, bool) {
	pv, presence := uses.PVs.Get(ctx, f.inv, id)
	if presence == inventory.Unknown {
		return unknownVolume(id, through), true
	}
	pvc := pv.Value.Spec.ClaimRef.ID(inventory.PVC)
	if presence == inventory.Missing || !bindsBack(pvc, through) {
		return Volume{}, false
	}
	v := Volume{ID: pv.ID, Size: pv.Value.Size(), Policy: string(pv.Value.Spec.ReclaimPolicy)}
	switch pv.Value.Spec.ReclaimPolicy {
	case corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle:
		v.Data = DataDestroyed
	case corev1.PersistentVolumeReclaimRetain:
		v.Data = DataKept
	default:
		v.Data = DataUnknown
	}
	return f.explain(ctx, v, cmp.Or(through, pvc)), true
}

// bindsBack is false of a PVC or a snapshot that names what another one is bound to.
func bindsBack(bound, through inventory.ID) bool {
	if through.Name == "" || bound.Name == "" {
		return true
	}
	return bound.Namespace == through.Namespace && bound.Name == through.Name && (bound.UID == "" || bound.UID == through.UID)
}

func (f *forecast) contentOfSnapshot(ctx context.Context, id inventory.ID) (Volume, bool) {
	snapshot, presence := uses.Snapshots.Get(ctx, f.inv, id)
	name := cmp.Or(snapshot.Value.Status.Content, snapshot.Value.Spec.Source.Content)
	switch {
	case presence == inventory.Unknown:
		return unknownVolume(id, inventory.ID{}), true
	case name == "":
		return Volume{}, false
	}
	return f.snapshotContent(ctx, inventory.NameID(uses.VolumeSnapshotContent, "", name), id)
}

func (f *forecast) snapshotContent(ctx context.Context, id, through inventory.ID) (Volume, bool) {
	content, presence := uses.SnapshotContents.Get(ctx, f.inv, id)
	if presence == inventory.Unknown {
		return unknownVolume(id, through), true
	}
	snapshot := content.Value.Spec.Snapshot.ID(uses.VolumeSnapshot)
	if presence == inventory.Missing || !bindsBack(snapshot, through) {
		return Volume{}, false
	}
	v := Volume{ID: content.ID, Policy: content.Value.Spec.DeletionPolicy}
	v.Data = cmp.Or(map[string]DataFate{"Delete": DataDestroyed, "Retain": DataKept}[v.Policy], DataUnknown)
	return f.explain(ctx, v, cmp.Or(through, snapshot)), true
}

// explain completes a volume that may be bound to a PVC or a snapshot.
func (f *forecast) explain(ctx context.Context, v Volume, boundTo inventory.ID) Volume {
	if boundTo.Name != "" {
		if header, presence := f.inv.Lookup(ctx, boundTo); presence != inventory.Missing {
			v.BoundTo = cmp.Or(header.ID, boundTo)
		}
	}
	switch released := f.gone[v.BoundTo.UID]; {
	case v.Data == DataUnknown:
		v.Reason = "it states no known policy"
	case v.Data == DataKept && f.gone[v.UID]:
		v.Reason = "the object goes, and the storage behind it stays"
	case v.Data == DataKept:
		v.Reason = fmt.Sprintf("%s goes, and the volume stays, released", v.BoundTo)
	case released:
		v.Reason = fmt.Sprintf("%s goes, and the storage with it", v.BoundTo)
	case v.BoundTo.Name != "":
		v.Reason = fmt.Sprintf("it cannot be undeleted, and the storage goes as soon as %s does", v.BoundTo)
	default:
		v.Reason = "the storage goes with the object"
	}
	return v
}
