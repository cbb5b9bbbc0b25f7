package dump

import "github.com/cascadegc/cascadegc/internal/inspect/inventory"

// builtinKinds stands in for discovery, which a dump lacks: it gives the common
// kinds their short names and their scope. Others are learnt from their objects.
func builtinKinds() []inventory.Kind {
	all := []string{"all"}
	return []inventory.Kind{
		{Kind: "Pod", Plural: "pods", Namespaced: true, Aliases: []string{"po"}, Categories: all},
		{Kind: "Service", Plural: "services", Namespaced: true, Aliases: []string{"svc"}, Categories: all},
		{Kind: "ReplicationController", Plural: "replicationcontrollers", Namespaced: true, Aliases: []string{"rc"}, Categories: all},
		{Kind: "ConfigMap", Plural: "configmaps", Namespaced: true, Aliases: []string{"cm"}},
		{Kind: "Secret", Plural: "secrets", Namespaced: true},
		{Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true, Aliases: []string{"sa"}},
		{Kind: "Endpoints", Plural: "endpoints", Namespaced: true, Aliases: []string{"ep"}},
		{Kind: "Event", Plural: "events", Namespaced: true, Aliases: []string{"ev"}},
		{Kind: "LimitRange", Plural: "limitranges", Namespaced: true, Aliases: []string{"limits"}},
		{Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true, Aliases: []string{"quota"}},
		{Kind: "PodTemplate", Plural: "podtemplates", Namespaced: true},
		{Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims", Namespaced: true, Aliases: []string{"pvc", "pvcs"}},
		{Kind: "PersistentVolume", Plural: "persistentvolumes", Aliases: []string{"pv", "pvs"}},
		{Kind: "Namespace", Plural: "namespaces", Aliases: []string{"ns"}},
		{Kind: "Node", Plural: "nodes", Aliases: []string{"no"}},
		{Group: "apps", Kind: "Deployment", Plural: "deployments", Namespaced: true, Aliases: []string{"deploy"}, Categories: all},
		{Group: "apps", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true, Aliases: []string{"rs"}, Categories: all},
		{Group: "apps", Kind: "StatefulSet", Plural: "statefulsets", Namespaced: true, Aliases: []string{"sts"}, Categories: all},
		{Group: "apps", Kind: "DaemonSet", Plural: "daemonsets", Namespaced: true, Aliases: []string{"ds"}, Categories: all},
		{Group: "apps", Kind: "ControllerRevision", Plural: "controllerrevisions", Namespaced: true},
		{Group: "batch", Kind: "Job", Plural: "jobs", Namespaced: true, Categories: all},
		{Group: "batch", Kind: "CronJob", Plural: "cronjobs", Namespaced: true, Aliases: []string{"cj"}, Categories: all},
		{Group: "autoscaling", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers", Namespaced: true, Aliases: []string{"hpa"}, Categories: all},
		{Group: "policy", Kind: "PodDisruptionBudget", Plural: "poddisruptionbudgets", Namespaced: true, Aliases: []string{"pdb"}},
		{Group: "networking.k8s.io", Kind: "Ingress", Plural: "ingresses", Namespaced: true, Aliases: []string{"ing"}},
		{Group: "networking.k8s.io", Kind: "NetworkPolicy", Plural: "networkpolicies", Namespaced: true, Aliases: []string{"netpol"}},
		{Group: "networking.k8s.io", Kind: "IngressClass", Plural: "ingressclasses"},
		{Group: "discovery.k8s.io", Kind: "EndpointSlice", Plural: "endpointslices", Namespaced: true},
		{Group: "coordination.k8s.io", Kind: "Lease", Plural: "leases", Namespaced: true},
		{Group: "rbac.authorization.k8s.io", Kind: "Role", Plural: "roles", Namespaced: true},
		{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true},
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Plural: "clusterroles"},
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding", Plural: "clusterrolebindings"},
		{Group: "storage.k8s.io", Kind: "StorageClass", Plural: "storageclasses", Aliases: []string{"sc"}},
		{Group: "storage.k8s.io", Kind: "VolumeAttachment", Plural: "volumeattachments"},
		{Group: "storage.k8s.io", Kind: "CSINode", Plural: "csinodes"},
		{Group: "storage.k8s.io", Kind: "CSIDriver", Plural: "csidrivers"},
		{Group: "scheduling.k8s.io", Kind: "PriorityClass", Plural: "priorityclasses", Aliases: []string{"pc"}},
		{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest", Plural: "certificatesigningrequests", Aliases: []string{"csr"}},
		{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration", Plural: "validatingwebhookconfigurations"},
		{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration", Plural: "mutatingwebhookconfigurations"},
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions", Aliases: []string{"crd", "crds"}},
		{Group: "apiregistration.k8s.io", Kind: "APIService", Plural: "apiservices"},
		{Group: "extensions", Kind: "Deployment", Plural: "deployments", Namespaced: true, Aliases: []string{"deploy"}, Categories: all},
		{Group: "extensions", Kind: "ReplicaSet", Plural: "replicasets", Namespaced: true, Aliases: []string{"rs"}, Categories: all},
		{Group: "extensions", Kind: "DaemonSet", Plural: "daemonsets", Namespaced: true, Aliases: []string{"ds"}, Categories: all},
		{Group: "extensions", Kind: "Ingress", Plural: "ingresses", Namespaced: true, Aliases: []string{"ing"}},
	}
}
