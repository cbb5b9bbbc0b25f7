package uses

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The details of storage.
var (
	PVCs             = saved[PVC]("pvc", inventory.PVC)
	PVs              = saved[PV]("pv", inventory.PV)
	Snapshots        = saved[Snapshot]("snapshot", VolumeSnapshot)
	SnapshotContents = saved[Content]("snapshot-content", VolumeSnapshotContent)
	Attachments      = saved[Attachment]("attachment", VolumeAttachment)
)

// PVC is the detail of a PersistentVolumeClaim.
type PVC struct {
	Metadata Labelled `json:"metadata"`
	Spec     struct {
		VolumeName string `json:"volumeName"`
		DataSource struct {
			Group string `json:"apiGroup"`
			Kind  string `json:"kind"`
			Name  string `json:"name"`
		} `json:"dataSource"`
	} `json:"spec"`
	Status struct {
		Phase corev1.PersistentVolumeClaimPhase `json:"phase"`
	} `json:"status"`
}

// PV is the detail of a PersistentVolume.
type PV struct {
	Spec struct {
		Capacity struct {
			Storage *resource.Quantity `json:"storage"`
		} `json:"capacity"`
		ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"persistentVolumeReclaimPolicy"`
		ClaimRef      BoundTo                              `json:"claimRef"`
		CSI           struct {
			Driver string `json:"driver"`
		} `json:"csi"`
	} `json:"spec"`
	Status struct {
		Phase corev1.PersistentVolumePhase `json:"phase"`
	} `json:"status"`
}

// Size is as in "20Gi". It is empty if the volume states none.
func (v PV) Size() string {
	if v.Spec.Capacity.Storage == nil {
		return ""
	}
	return v.Spec.Capacity.Storage.String()
}

// BoundTo is how a cluster-scoped object names the namespaced one that it is bound to.
type BoundTo struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// ID completes the reference.
func (b BoundTo) ID(kind schema.GroupKind) inventory.ID {
	return inventory.ID{UID: b.UID, Group: kind.Group, Kind: kind.Kind, Namespace: b.Namespace, Name: b.Name}
}

// Snapshot is the detail of a VolumeSnapshot.
type Snapshot struct {
	Spec struct {
		Source struct {
			PVC     string `json:"persistentVolumeClaimName"`
			Content string `json:"volumeSnapshotContentName"`
		} `json:"source"`
	} `json:"spec"`
	Status struct {
		Content    string `json:"boundVolumeSnapshotContentName"`
		ReadyToUse bool   `json:"readyToUse"`
	} `json:"status"`
}

// Content is the detail of a VolumeSnapshotContent.
type Content struct {
	Spec struct {
		DeletionPolicy string  `json:"deletionPolicy"`
		Snapshot       BoundTo `json:"volumeSnapshotRef"`
	} `json:"spec"`
}

// Attachment is the detail of a VolumeAttachment.
type Attachment struct {
	Spec struct {
		Attacher string `json:"attacher"`
		NodeName string `json:"nodeName"`
		Source   struct {
			PV string `json:"persistentVolumeName"`
		} `json:"source"`
	} `json:"spec"`
}

func pvcVolume(pvc inventory.Item[PVC]) []Use {
	return one(inventory.PV, "", pvc.Value.Spec.VolumeName)
}

func volumePVC(pv inventory.Item[PV]) []Use {
	return []Use{{Used: pv.Value.Spec.ClaimRef.ID(inventory.PVC), Optional: true}}
}

// pvcDataSource is needed only until the volume has been filled.
func pvcDataSource(pvc inventory.Item[PVC]) []Use {
	source := pvc.Value.Spec.DataSource
	kind := schema.GroupKind{Group: source.Group, Kind: source.Kind}
	if kind != inventory.PVC && kind != VolumeSnapshot {
		return nil
	}
	return []Use{{Used: inventory.NameID(kind, pvc.ID.Namespace, source.Name),
		Optional: pvc.Value.Status.Phase == corev1.ClaimBound}}
}

// snapshotSource is needed only until the snapshot is ready.
func snapshotSource(s inventory.Item[Snapshot]) []Use {
	pvc := inventory.NameID(inventory.PVC, s.ID.Namespace, s.Value.Spec.Source.PVC)
	return []Use{{Used: pvc, Optional: s.Value.Status.ReadyToUse}}
}

func snapshotContent(s inventory.Item[Snapshot]) []Use {
	return append(one(VolumeSnapshotContent, "", s.Value.Spec.Source.Content),
		one(VolumeSnapshotContent, "", s.Value.Status.Content)...)
}

func contentSnapshot(c inventory.Item[Content]) []Use {
	return []Use{{Used: c.Value.Spec.Snapshot.ID(VolumeSnapshot), Optional: true}}
}

func attachmentVolume(a inventory.Item[Attachment]) []Use {
	return one(inventory.PV, "", a.Value.Spec.Source.PV)
}

func attachmentNode(a inventory.Item[Attachment]) []Use {
	return one(inventory.Node, "", a.Value.Spec.NodeName)
}
