package leftovers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// volumes passes over one whose claimRef has no UID, which is reserved for a PVC that is yet to come.
func (f *finder) volumes(ctx context.Context) {
	volumes, _ := uses.PVs.List(ctx, f.inv, inventory.Scope{Kind: inventory.PV})
	for _, pv := range volumes {
		spec, phase := pv.Value.Spec, pv.Value.Status.Phase
		pvc := spec.ClaimRef.ID(inventory.PVC)
		if pvc.UID == "" || !f.concerns(pvc.Namespace) || !f.settled(pv.Header) {
			continue
		}
		if phase != corev1.VolumeReleased && !f.gone(ctx, pvc) {
			continue
		}
		l := Leftover{Type: ReleasedVolume, ID: pv.ID, Commands: f.deletion(pv.ID)}
		l.Evidence = fmt.Sprintf("%s is gone; the volume has %s and the reclaim policy %s", pvc, pv.Value.Size(), spec.ReclaimPolicy)
		if spec.ReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
			l.Risk = "The data is still there, and a new PVC can have it once you remove spec.claimRef. " +
				"Deleting the PersistentVolume leaves its disk at the provider, where you must delete it too."
		} else {
			l.Evidence += ", which nothing has carried out"
			l.Risk = "The data may be destroyed at any time: to keep it, set the reclaim policy to Retain. " +
				"If the provisioner is gone, deleting the PersistentVolume leaves its disk at the provider."
		}
		f.add(l)
	}
}

func (f *finder) snapshots(ctx context.Context) {
	if f.inv.Catalog.ByKind(uses.VolumeSnapshotContent) == nil { // few dumps have the kind, and that is no news
		return
	}
	contents, _ := uses.SnapshotContents.List(ctx, f.inv, inventory.Scope{Kind: uses.VolumeSnapshotContent})
	for _, content := range contents {
		snapshot := content.Value.Spec.Snapshot.ID(uses.VolumeSnapshot)
		if snapshot.UID == "" || !f.concerns(snapshot.Namespace) || !f.settled(content.Header) || !f.gone(ctx, snapshot) {
			continue
		}
		f.add(Leftover{
			Type: ReleasedSnapshot, ID: content.ID, Commands: f.deletion(content.ID),
			Evidence: fmt.Sprintf("%s is gone; the deletion policy is %s", snapshot, content.Value.Spec.DeletionPolicy),
			Risk:     "With the deletion policy Delete, this destroys the snapshot. With Retain, it leaves it at the provider.",
		})
	}
}

// origins is what shows who made a PVC.
var origins = inventory.NewDetail[origin](inventory.DetailSpec{Name: "pvc-origin",
	Kinds: []schema.GroupKind{inventory.PVC}, Only: unowned})

func unowned(meta *metav1.ObjectMeta) bool { return len(meta.OwnerReferences) == 0 }

type origin struct {
	Metadata struct {
		Labels        map[string]string `json:"labels"`
		ManagedFields []struct {
			Manager string `json:"manager"`
			Fields  struct {
				Spec struct {
					AccessModes *struct{} `json:"f:accessModes"`
				} `json:"f:spec"`
			} `json:"fieldsV1"`
		} `json:"managedFields"`
	} `json:"metadata"`
}

// creator is the field manager of a field that only the creation can set. It is empty if that is not known.
func (o origin) creator() string {
	for _, entry := range o.Metadata.ManagedFields {
		if entry.Fields.Spec.AccessModes != nil {
			return entry.Manager
		}
	}
	return ""
}

// controllerManagers is the programs that have Kubernetes' own controllers in them.
var controllerManagers = []string{"kube-controller-manager", "k3s", "kubelite", "hyperkube"}

// labelledLike reports whether a label could come from the selector of the StatefulSet in "TEMPLATE-STATEFULSET".
func (o origin) labelledLike(stem string) bool {
	_, set, _ := strings.Cut(stem, "-")
	for _, value := range o.Metadata.Labels {
		if value != "" && strings.Contains("-"+set+"-", "-"+value+"-") {
			return true
		}
	}
	return false
}

// statefulSetPVCs has only names and field managers to go by, since such a PVC does not name its StatefulSet.
func (f *finder) statefulSetPVCs(ctx context.Context) {
	pvcs, _ := origins.List(ctx, f.inv, inventory.Scope{Kind: inventory.PVC, Namespace: f.inv.Namespace})
	for _, pvc := range pvcs {
		stem, numbered := uses.CutOrdinal(pvc.ID.Name)
		if !numbered || !strings.Contains(stem, "-") || len(pvc.Owners) > 0 || !f.settled(pvc.Header) {
			continue
		}
		l := Leftover{
			Type: StatefulSetPVC, ID: pvc.ID, Commands: f.deletion(pvc.ID),
			Risk: "This destroys the data, unless the volume's reclaim policy is Retain. " +
				"If you keep the PVC, the next StatefulSet of that name starts on the old data.",
		}
		switch creator := pvc.Value.creator(); {
		case slices.Contains(controllerManagers, creator):
			l.Evidence = "Kubernetes made it for a StatefulSet, and no StatefulSet or Pod uses it now"
		case creator == "" && pvc.Value.labelledLike(stem):
			l.Evidence, l.Guess = "it is named and labelled as a StatefulSet's, and no StatefulSet or Pod uses it", true
		default:
			continue
		}
		users := f.uses.Users(ctx, pvc.ID, uses.StatefulSetPVC, uses.PodPVC, uses.PodTemplate)
		if len(users) == 0 && f.uses.SeesWorkloads(ctx, pvc.ID.Namespace) {
			l.Evidence += f.volumeOf(ctx, pvc.ID)
			f.add(l)
		}
	}
}

func (f *finder) volumeOf(ctx context.Context, pvc inventory.ID) string {
	for _, use := range f.uses.Of(ctx, pvc, uses.PVCVolume) {
		if pv, presence := uses.PVs.Get(ctx, f.inv, use.Used); presence == inventory.Present {
			const format = "; its volume %s has %s and the reclaim policy %s"
			return fmt.Sprintf(format, pv.ID.Name, pv.Value.Size(), pv.Value.Spec.ReclaimPolicy)
		}
	}
	return ""
}
