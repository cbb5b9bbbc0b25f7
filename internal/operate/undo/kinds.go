package undo

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	serviceKind   = schema.GroupKind{Kind: "Service"}
	endpointsKind = schema.GroupKind{Kind: "Endpoints"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
	pvcKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
)

// stage orders the objects whose owners are back.
type stage int

const (
	containers stage = iota - 2
	accounts         // a token or a binding is refused without them
	data             // what is not named below
	customs          // an operator should find its data in place
	replicas         // so that their controllers find them, and make no others
	workloads
	policies // they could refuse or change the rest
)

// rule is all that is particular to a kind.
type rule struct {
	stage stage
	// precedes says that this owner would make the object anew. It is then created first, and linked afterwards.
	precedes func(owner metav1.OwnerReference) bool
	// leave gives the reason not to restore an object, if there is one.
	leave func(o *unstructured.Unstructured, options Options) string
	// remade says that a controller's replacement for the object lacks nothing.
	remade func(o *unstructured.Unstructured) bool
	// adjust changes what is to be created.
	adjust func(d *draft)
	// yield gives up a part that the server refused, and says which. It is empty if there is no such part.
	yield func(o *unstructured.Unstructured, refusal metav1.StatusCause) string
}

var rules = map[schema.GroupKind]rule{
	namespaceKind: {stage: containers},
	crdKind:       {stage: containers},

	{Kind: "ServiceAccount"}:                                  {stage: accounts, remade: plainDefault},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}:        {stage: accounts},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}: {stage: accounts},

	{Kind: "ConfigMap"}:        {leave: rootCA},
	secretKind:                 {precedes: anOperator, adjust: renewToken},
	pvcKind:                    {precedes: anOperatorOrStatefulSet, adjust: bindAgain},
	{Kind: "PersistentVolume"}: {adjust: freeVolume},
	serviceKind:                {adjust: warnOfLoadBalancer, yield: yieldAddress},
	endpointsKind:              {leave: managedEndpoints},
	annotations.RecordKind:     {leave: suspensionRecord},

	{Group: "discovery.k8s.io", Kind: "EndpointSlice"}: {leave: managedSlice},
	{Group: "apps", Kind: "ControllerRevision"}:        {precedes: aWorkload},
	{Group: "apps", Kind: "ReplicaSet"}:                {stage: replicas, precedes: aWorkload, adjust: keepAsHistory},

	{Kind: "Pod"}:                        {stage: workloads, leave: replaceablePod, adjust: scheduleAgain},
	{Kind: "ReplicationController"}:      {stage: workloads},
	{Group: "apps", Kind: "Deployment"}:  {stage: workloads},
	{Group: "apps", Kind: "StatefulSet"}: {stage: workloads},
	{Group: "apps", Kind: "DaemonSet"}:   {stage: workloads},
	{Group: "batch", Kind: "CronJob"}:    {stage: workloads},
	{Group: "batch", Kind: "Job"}:        {stage: workloads, adjust: adjustJob},

	{Kind: "ResourceQuota"}: {stage: policies},
	{Kind: "LimitRange"}:    {stage: policies},

	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                             {stage: policies},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:     {stage: policies},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}:   {stage: policies},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicyBinding"}:   {stage: policies},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}: {stage: policies},
}

func ruleFor(kind schema.GroupKind) rule {
	r, listed := rules[kind]
	if !listed && !scheme.Scheme.IsGroupRegistered(kind.Group) {
		return rule{stage: customs, adjust: keepStatus}
	}
	return r
}

func groupOf(ref metav1.OwnerReference) string {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
}

func aWorkload(owner metav1.OwnerReference) bool { return groupOf(owner) == "apps" }

// anOperator would put a new password or an empty volume in the object's place.
func anOperator(owner metav1.OwnerReference) bool {
	return ptr.Deref(owner.Controller, false) && !scheme.Scheme.IsGroupRegistered(groupOf(owner))
}

func anOperatorOrStatefulSet(owner metav1.OwnerReference) bool {
	return anOperator(owner) || aWorkload(owner)
}

const madeAgain = "its controller makes it again"

func madeAgainIf(condition bool) string {
	if condition {
		return madeAgain
	}
	return ""
}

// plainDefault is for the ServiceAccount that each new namespace gets, if nobody had added to it.
func plainDefault(o *unstructured.Unstructured) bool {
	added := maps.Clone(o.GetAnnotations())
	delete(added, annotations.RestoredKey(o.GroupVersionKind().GroupKind()))
	return o.GetName() == "default" && len(added)+len(o.GetLabels()) == 0 &&
		o.Object["imagePullSecrets"] == nil && o.Object["automountServiceAccountToken"] == nil
}

func rootCA(o *unstructured.Unstructured, _ Options) string {
	return madeAgainIf(o.GetName() == "kube-root-ca.crt")
}

func managedEndpoints(o *unstructured.Unstructured, _ Options) string {
	_, stamped := o.GetAnnotations()[corev1.EndpointsLastChangeTriggerTime]
	return madeAgainIf(stamped || o.GetLabels()["endpoints.kubernetes.io/managed-by"] != "")
}

func managedSlice(o *unstructured.Unstructured, _ Options) string {
	return madeAgainIf(strings.HasSuffix(o.GetLabels()[discoveryv1.LabelManagedBy], "-controller.k8s.io"))
}

func suspensionRecord(o *unstructured.Unstructured, _ Options) string {
	if _, is := o.GetLabels()[annotations.SuspensionKey]; is {
		return "it recorded a suspension"
	}
	return ""
}

func replaceablePod(o *unstructured.Unstructured, options Options) string {
	phase := corev1.PodPhase(text(o, "status", "phase"))
	if controller := metav1.GetControllerOf(o); controller != nil {
		switch controller.Kind {
		case "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Node":
			return madeAgain
		case "Job":
			return "its Job makes the Pods that it needs"
		}
	}
	if (phase == corev1.PodSucceeded || phase == corev1.PodFailed) && !options.Rerun {
		return "it had finished; --rerun runs it again"
	}
	return ""
}

func scheduleAgain(d *draft) {
	pinned := slices.ContainsFunc(d.was.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return bytes.Contains(annotations.FieldsJSON(entry), []byte(`"f:nodeName"`))
	})
	if !pinned {
		d.remove("spec", "nodeName")
	}
	d.remove("spec", "ephemeralContainers")
	d.note("it starts afresh, without what its containers had written")
}

// keepAsHistory keeps an old template from running beside the one that somebody has applied since.
func keepAsHistory(d *draft) {
	if d.controllerReplaced {
		d.set(int64(0), "spec", "replicas")
		d.note("it comes back with no replicas, as history")
	}
}

func adjustJob(d *draft) {
	if manual, _, _ := unstructured.NestedBool(d.was.Object, "spec", "manualSelector"); !manual {
		d.remove("spec", "selector") // it has the old UID
		for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid"} {
			d.remove("metadata", "labels", label)
			d.remove("spec", "template", "metadata", "labels", label)
		}
	}
	conditions, _, _ := unstructured.NestedSlice(d.was.Object, "status", "conditions")
	finished := slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
	})
	if !finished || d.options.Rerun {
		d.note("it runs from the start")
		return
	}
	// A Job cannot be created with a status, so it is suspended until it has its old one.
	suspended, _, _ := unstructured.NestedBool(d.was.Object, "spec", "suspend")
	d.set(true, "spec", "suspend")
	d.status, _, _ = unstructured.NestedMap(d.was.Object, "status")
	d.unsuspend = !suspended
	d.note("it comes back finished; --rerun runs it again")
}

func keepStatus(d *draft) {
	status, _, _ := unstructured.NestedMap(d.was.Object, "status")
	if len(status) == 0 {
		return
	}
	// Generations start again at 1. A higher one in the status would tell a controller that it has seen later changes.
	renumber := func(item any) {
		if fields, _ := item.(map[string]any); fields["observedGeneration"] == d.was.GetGeneration() {
			fields["observedGeneration"] = int64(1)
		} else if _, numbered := fields["observedGeneration"].(int64); numbered {
			fields["observedGeneration"] = int64(0)
		}
	}
	renumber(status)
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		renumber(condition)
	}
	d.set(status, "status") // which is enough without a status subresource
	d.status = status
	d.statusYields = true
}

// renewToken drops a token that names its ServiceAccount by UID, for the token controller to fill in.
func renewToken(d *draft) {
	if text(d.was, "type") == string(corev1.SecretTypeServiceAccountToken) {
		d.remove("metadata", "annotations", corev1.ServiceAccountUIDKey)
		d.remove("data", corev1.ServiceAccountTokenKey)
		d.note("it gets a new token")
	}
}

func bindAgain(d *draft) {
	// With these, the volume controller would call it lost.
	d.remove("metadata", "annotations", "pv.kubernetes.io/bind-completed")
	d.remove("metadata", "annotations", "pv.kubernetes.io/bound-by-controller")
	name := text(d.was, "spec", "volumeName")
	volume, read := d.cluster.volumes[name]
	var lost string
	switch {
	case name == "":
	case !read:
		d.warn("its volume %s cannot be read; it binds once an administrator removes spec.claimRef.uid there", name)
	case volume == nil || volume.DeletionTimestamp != nil:
		lost = "was deleted, and its data cannot come back"
	case volume.Spec.ClaimRef == nil:
		d.note("it is bound again to the volume %s", name)
	case volume.Spec.ClaimRef.Namespace != d.was.GetNamespace() || volume.Spec.ClaimRef.Name != d.was.GetName():
		lost = "now belongs to another PVC"
	case volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain:
		d.volume = name
		d.warn("its volume %s is not retained, so its data may be gone", name)
	default:
		d.volume = name
		d.note("it is bound again to the volume %s", name)
	}
	if lost != "" {
		d.remove("spec", "volumeName")
		d.remove("metadata", "annotations", "volume.kubernetes.io/selected-node")
		d.warn("it comes back empty: its volume %s %s", name, lost)
	}
}

func freeVolume(d *draft) {
	d.remove("spec", "claimRef", "uid")
	d.remove("spec", "claimRef", "resourceVersion")
	if text(d.was, "spec", "persistentVolumeReclaimPolicy") != string(corev1.PersistentVolumeReclaimRetain) {
		d.warn("it was not retained: if its storage was deleted, the data cannot come back")
	}
}

func warnOfLoadBalancer(d *draft) {
	if text(d.was, "spec", "type") == string(corev1.ServiceTypeLoadBalancer) {
		d.warn("it gets a new load balancer, whose address may differ")
	}
}

func yieldAddress(o *unstructured.Unstructured, refusal metav1.StatusCause) string {
	spec, _ := o.Object["spec"].(map[string]any)
	ports, _ := spec["ports"].([]any)
	give := func(fields map[string]any, key, what string) string {
		value, had := fields[key]
		if !had {
			return ""
		}
		delete(fields, key)
		return fmt.Sprintf("its %s %v is not free, so it gets another", what, value)
	}
	switch {
	case strings.HasPrefix(refusal.Field, "spec.clusterIP"):
		delete(spec, "clusterIPs")
		return give(spec, "clusterIP", "cluster IP")
	case refusal.Field == "spec.healthCheckNodePort":
		return give(spec, "healthCheckNodePort", "health check port")
	}
	for i, item := range ports {
		if port, _ := item.(map[string]any); refusal.Field == fmt.Sprintf("spec.ports[%d].nodePort", i) {
			return give(port, "nodePort", "node port")
		}
	}
	return ""
}

// causes lists the fields that the server refused.
func causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}
