package why

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// known is a finalizer that Kubernetes or one of its storage sidecars sets.
type known struct {
	while      string // completes "It stays while", if it waits for other objects
	among      []schema.GroupKind
	holders    func(x *explainer, ctx context.Context, n graph.Node) []holder
	controller string
	builtIn    bool   // its controller is no workload
	skipped    string // the risk of removing it
}

// holder is an object that a finalizer waits for.
type holder struct {
	inventory.ID
	does  string // completes a sentence that starts with the holder
	fixes []Fix
}

const (
	controllerManager  = "kube-controller-manager"
	snapshotController = "the snapshot controller"
	csiProvisioner     = "the CSI driver's provisioner"
	attacherPrefix     = "external-attacher/"
	diskLeaks          = "The disk stays in the storage system, and nothing in the cluster records it."
	copyFails          = "The PVC that is being filled from it may never get its data."
)

var (
	amongPods = []schema.GroupKind{inventory.Pod}
	amongPVCs = []schema.GroupKind{inventory.PVC}
)

var knownFinalizers = map[string]known{
	"kubernetes.io/pvc-protection": {
		while: "a Pod on a node names the PVC", among: amongPods, holders: (*explainer).podsOfPVC,
		controller: controllerManager, builtIn: true,
		skipped: "The volume may be deleted, with its data, under a Pod that still writes to it.",
	},
	"kubernetes.io/pv-protection": {
		while: "a PVC is bound to the volume", among: amongPVCs, holders: (*explainer).pvcOfVolume,
		controller: controllerManager, builtIn: true,
		skipped: "The PVC loses its volume, and no Pod can mount it again. The disk may be left behind or deleted.",
	},
	"kubernetes.io/pv-controller": {
		while: "a PVC is bound to the volume", among: amongPVCs, holders: (*explainer).pvcOfVolume,
		controller: controllerManager, builtIn: true, skipped: diskLeaks,
	},
	"external-provisioner.volume.kubernetes.io/finalizer": {
		while: "a PVC is bound to the volume", among: amongPVCs, holders: (*explainer).pvcOfVolume,
		controller: csiProvisioner, skipped: diskLeaks,
	},
	attacherPrefix: {
		while: "the volume is attached to a node", among: []schema.GroupKind{uses.VolumeAttachment},
		holders: (*explainer).attachmentsOfVolume, controller: "the CSI driver's attacher",
		skipped: "The disk may stay attached to its machine, so that it can be neither deleted nor used on another.",
	},
	"provisioner.storage.kubernetes.io/cloning-protection": {
		while: "a PVC is being cloned from it", among: amongPVCs, holders: (*explainer).pendingCopies,
		controller: csiProvisioner, skipped: copyFails,
	},
	"provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection": {
		while: "a PVC is being restored from it", among: amongPVCs, holders: (*explainer).pendingCopies,
		controller: csiProvisioner, skipped: copyFails,
	},
	"snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection": {
		while: "a PVC is being restored from it", among: amongPVCs, holders: (*explainer).pendingCopies,
		controller: snapshotController, skipped: copyFails,
	},
	"snapshot.storage.kubernetes.io/pvc-as-source-protection": {
		while: "a snapshot of the PVC is not ready", among: []schema.GroupKind{uses.VolumeSnapshot},
		holders: (*explainer).unreadySnapshots, controller: snapshotController,
		skipped: "The volume may be deleted before the snapshot has its data, so that both are lost.",
	},
	"snapshot.storage.kubernetes.io/volumesnapshot-bound-protection": {
		while: "its content is being deleted", among: []schema.GroupKind{uses.VolumeSnapshotContent},
		holders: (*explainer).contentOfSnapshot, controller: snapshotController,
		skipped: "Its VolumeSnapshotContent, and the snapshot in the storage system, may be left behind.",
	},
	"snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection": {
		while: "a VolumeSnapshot is bound to it", among: []schema.GroupKind{uses.VolumeSnapshot},
		holders: (*explainer).snapshotOfContent, controller: "the CSI driver's snapshotter",
		skipped: "The snapshot stays in the storage system, and nothing can be restored from it.",
	},
	"snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection": {
		controller: snapshotController + ", when the VolumeGroupSnapshot is deleted",
		skipped:    "The group snapshot loses a member, and can no longer be restored as a whole.",
	},
	"kubernetes.io/vac-protection": {
		while: "a PVC or a volume names the class", among: []schema.GroupKind{inventory.PVC, inventory.PV},
		holders: (*explainer).usersOfClass, controller: controllerManager, builtIn: true,
		skipped: "Volumes go on naming a class that does not exist, and a change to it that is under way cannot finish.",
	},
	"resource.kubernetes.io/delete-protection": {
		while: "the ResourceClaim is reserved", among: amongPods, holders: (*explainer).consumersOfClaim,
		controller: controllerManager, builtIn: true,
		skipped: "Its devices may be given to another Pod while they are still in use.",
	},
	"networking.k8s.io/service-cidr-finalizer": {
		while: "a Service has an address that no other ServiceCIDR covers", among: []schema.GroupKind{ipAddress},
		holders: (*explainer).servicesInRange, controller: controllerManager, builtIn: true,
		skipped: "Services keep addresses that lie in no range, and the network may stop routing them.",
	},
	"batch.kubernetes.io/job-tracking": {
		controller: "the Job controller in " + controllerManager + ", once it has counted the Pod", builtIn: true,
		skipped: "The Job does not count this Pod's success or failure, and may run its work again.",
	},
	"service.kubernetes.io/load-balancer-cleanup": {
		controller: "the cloud provider's service controller, once it has deleted the load balancer",
		skipped:    "The load balancer, its address and its firewall rules are left behind at the provider, and go on costing money.",
	},
}

func knownAs(finalizer string) (known, bool) {
	if strings.HasPrefix(finalizer, attacherPrefix) { // the driver's name follows
		finalizer = attacherPrefix
	}
	k, ok := knownFinalizers[finalizer]
	return k, ok
}
