package uses

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The kinds that relations name, beside those in package inventory.
var (
	Service                        = schema.GroupKind{Kind: "Service"}
	ServiceAccount                 = schema.GroupKind{Kind: "ServiceAccount"}
	Deployment                     = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet                     = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet                    = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet                      = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Job                            = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob                        = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Lease                          = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	Ingress                        = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	PodDisruptionBudget            = schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}
	ResourceClaim                  = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	PriorityClass                  = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	VolumeAttachment               = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttachment"}
	VolumeSnapshot                 = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
	VolumeSnapshotContent          = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"}
	Role                           = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "Role"}
	ClusterRole                    = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	RoleBinding                    = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}
	ClusterRoleBinding             = schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}
	MutatingWebhookConfiguration   = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}
	ValidatingWebhookConfiguration = schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}
)

// Kinds that share a detail.
var (
	WorkloadKinds = kinds{Deployment, StatefulSet, DaemonSet, CronJob}
	WebhookKinds  = kinds{MutatingWebhookConfiguration, ValidatingWebhookConfiguration}
	BindingKinds  = kinds{RoleBinding, ClusterRoleBinding}

	// backendKinds is what can run a server: a workload, or a Pod that belongs to none of these.
	backendKinds = kinds{Deployment, StatefulSet, DaemonSet, inventory.Pod}
)

// saved declares a detail that snapshots keep.
func saved[T any](name string, of ...schema.GroupKind) inventory.Detail[T] {
	return inventory.NewDetail[T](inventory.DetailSpec{Name: name, Kinds: of, Saved: true})
}
