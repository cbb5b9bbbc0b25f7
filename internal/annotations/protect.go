package annotations

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// deploy/protection/policy.yaml repeats this file's rule in CEL.

// copiedFrom has the kinds that a controller gives all of their owner's annotations, and those owners.
var copiedFrom = map[schema.GroupKind][]schema.GroupKind{
	{Group: "apps", Kind: "ReplicaSet"}:                {{Group: "apps", Kind: "Deployment"}},
	{Group: "apps", Kind: "ControllerRevision"}:        {{Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}},
	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}: {{Kind: "Endpoints"}},
}

// controllerManagers are the field managers of Kubernetes' own controllers.
var controllerManagers = []string{"kube-controller-manager", "k3s"}

func protected(kind schema.GroupKind, o metav1.Object) bool {
	value, annotated := o.GetAnnotations()[Protect]
	return annotated && value != "false" && !protectedByCopy(kind, o)
}

// protectedByCopy reports proof that the annotation came from the object's owner.
// Such a copy outlives the original, and only managedFields tells it from one that a person wrote.
func protectedByCopy(kind schema.GroupKind, o metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil || !slices.Contains(copiedFrom[kind], schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()) {
		return false
	}
	managers := ProtectManagers(o)
	notController := func(manager string) bool { return !slices.Contains(controllerManagers, manager) }
	return len(managers) > 0 && !slices.ContainsFunc(managers, notController)
}

// ProtectManagers names the field managers of the annotation Protect, and any whose fields cannot be read.
func ProtectManagers(o metav1.Object) (managers []string) {
	for _, entry := range o.GetManagedFields() {
		var fields struct {
			Metadata struct {
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		err := json.Unmarshal(FieldsJSON(entry), &fields)
		if _, manages := fields.Metadata.Annotations["f:"+Protect]; manages || err != nil {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}
