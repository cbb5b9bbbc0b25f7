package why

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// keepData is the precaution that saves the data which the end of a PVC, a volume or a snapshot would destroy.
func (x *explainer) keepData(ctx context.Context, id inventory.ID) []Fix {
	switch id.GroupKind() {
	case inventory.PVC:
		pvc, _ := uses.PVCs.Get(ctx, x.inv, id)
		return x.retainVolume(ctx, inventory.NameID(inventory.PV, "", pvc.Value.Spec.VolumeName))
	case inventory.PV:
		return x.retainVolume(ctx, id)
	case uses.VolumeSnapshot:
		snapshot, _ := uses.Snapshots.Get(ctx, x.inv, id)
		if snapshot.Value.Status.ReadyToUse {
			return x.retainSnapshot(ctx, inventory.NameID(uses.VolumeSnapshotContent, "", snapshot.Value.Status.Content))
		}
	case uses.VolumeSnapshotContent:
		return x.retainSnapshot(ctx, id)
	}
	return nil
}

// retainVolume takes a policy that cannot be read for Delete.
func (x *explainer) retainVolume(ctx context.Context, id inventory.ID) []Fix {
	pv, presence := uses.PVs.Get(ctx, x.inv, id)
	if id.Name == "" || presence == inventory.Missing || pv.Value.Spec.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		return nil
	}
	return []Fix{{
		Stage: Precaution, Action: "To keep the data, set the volume's reclaim policy to Retain. Otherwise it is destroyed.",
		Risk:     "The disk stays, and costs money, until you delete it in the storage system.",
		Commands: []string{x.Speller.Kubectl(kubectl.On("patch", id, "-p", `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)...)},
	}}
}

func (x *explainer) retainSnapshot(ctx context.Context, id inventory.ID) []Fix {
	content, presence := uses.SnapshotContents.Get(ctx, x.inv, id)
	if id.Name == "" || presence == inventory.Missing || content.Value.Spec.DeletionPolicy == "Retain" {
		return nil
	}
	return []Fix{{
		Stage: Precaution, Action: "To keep the snapshot's data, set its deletion policy to Retain. Otherwise it is destroyed.",
		Risk:     "The snapshot stays, and costs money, until you delete it in the storage system.",
		Commands: []string{x.Speller.Kubectl(kubectl.On("patch", id, "--type=merge", "-p", `{"spec":{"deletionPolicy":"Retain"}}`)...)},
	}}
}
