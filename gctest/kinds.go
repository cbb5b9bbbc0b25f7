package gctest

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// A kind is one that a tree can hold.
type kind struct {
	kube.Resource
	clusterScoped bool
	// body is the least that a real server accepts, as JSON. Workloads are
	// idle, so that their controllers add nothing to a tree.
	body string
}

const (
	podSpec     = `{"restartPolicy": "Never", "containers": [{"name": "none", "image": "none"}]}`
	idleJob     = `{"spec": {"suspend": true, "template": {"spec": ` + podSpec + `}}}`
	idleReplica = `{"spec": {"replicas": 0, "selector": {"matchLabels": {"gctest": "idle"}},
		"template": {"metadata": {"labels": {"gctest": "idle"}}, "spec": {"containers": [{"name": "none", "image": "none"}]}}}}`
)

var (
	configMaps   = &kind{Resource: resource("", "configmaps", "ConfigMap"), body: `{}`}
	secrets      = &kind{Resource: resource("", "secrets", "Secret"), body: `{}`}
	pods         = &kind{Resource: resource("", "pods", "Pod"), body: `{"spec": ` + podSpec + `}`}
	replicaSets  = &kind{Resource: resource("apps", "replicasets", "ReplicaSet"), body: idleReplica}
	deployments  = &kind{Resource: resource("apps", "deployments", "Deployment"), body: idleReplica}
	jobs         = &kind{Resource: resource("batch", "jobs", "Job"), body: idleJob}
	clusterRoles = &kind{Resource: resource(rbacv1.GroupName, "clusterroles", "ClusterRole"), clusterScoped: true, body: `{}`}

	treeKinds = []*kind{configMaps, secrets, pods, replicaSets, deployments, jobs, clusterRoles}

	namespaces = &kind{Resource: resource("", "namespaces", "Namespace"), clusterScoped: true, body: `{}`}
)

func resource(group, plural, kind string) kube.Resource {
	return kube.Resource{GroupVersionResource: schema.GroupVersion{Group: group, Version: "v1"}.WithResource(plural), Kind: kind}
}

func kindNamed(name string) *kind {
	if i := slices.IndexFunc(treeKinds, func(k *kind) bool { return k.Kind == name }); i >= 0 {
		return treeKinds[i]
	}
	return nil
}
