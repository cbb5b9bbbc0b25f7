package undo_test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const workloadControllers = "deployment,replicaset,statefulset,job,endpoint,endpointslice,serviceaccount,root-ca-cert-publisher," +
	"persistentvolume-binder,pvc-protection,pv-protection"

var (
	pod         = kind("", "pods", "Pod", "")
	pvc         = kind("", "persistentvolumeclaims", "PersistentVolumeClaim", "")
	service     = kind("", "services", "Service", "")
	replicaSet  = kind("apps", "replicasets", "ReplicaSet", "")
	statefulSet = kind("apps", "statefulsets", "StatefulSet", "")
	revision    = kind("apps", "controllerrevisions", "ControllerRevision", "")
	deployment  = kind("apps", "deployments", "Deployment", `"spec": {"replicas": 2, "strategy": {"type": "Recreate"},
		"selector": {"matchLabels": {"app": "web"}},
		"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "c", "image": "v1"}]}}}`)
	job = kind("batch", "jobs", "Job",
		`"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "none"}]}}}`)
)

func TestUnderStockAlone(t *testing.T) {
	underControllers(t, func() {
		world.StartControllers(t, workloadControllers+",garbage-collector-controller,namespace-controller")
	})
}

func TestUnderCascadegc(t *testing.T) {
	underControllers(t, func() {
		world.StartControllers(t, workloadControllers)
		world.StartCollector(t, world.Plane.Config, collector.Options{AdmissionLag: time.Millisecond})
	})
}

func underControllers(t *testing.T, start func()) {
	operator := newStage(t)
	widget, crd := operator.Define("v1") // first, since stock looks for new kinds only twice a minute
	operator.patch(crd, `{"spec": {"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
		"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`)
	start()
	for name, test := range map[string]func(stage){
		"a Deployment": testDeployment, "a namespace": testNamespace, "a finished Job": testFinishedJob,
		"a CRD": func(s stage) { testCRD(s, widget, crd) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newStage(t))
		})
	}
}

// awaitObserved waits until the object's controller has dealt with it as it is.
func (s stage) awaitObserved(o world.Object) {
	s.T.Helper()
	s.Await("the controller has seen "+o.String(), func() bool {
		now := s.holder(o)
		observed, _, _ := unstructured.NestedInt64(now.Object, "status", "observedGeneration")
		return observed == now.GetGeneration()
	})
}

func testDeployment(s stage) {
	web := s.Create(deployment, "web")
	pods := s.awaitCount(2, pod)
	s.patch(web, `{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "v2"}]}}}}`)
	s.AwaitGone(pods...)
	pods = s.awaitCount(2, pod)
	s.Await("the rollout has its revision", func() bool { return s.holder(web).GetAnnotations()["deployment.kubernetes.io/revision"] == "2" })
	before, history := s.picture(deployment, replicaSet), s.awaitCount(2, replicaSet)

	s.Delete(web, background)
	s.AwaitGone(append(pods, history...)...)
	assert.True(s.T, s.gc("deleted").Has("gc undo", "web"))
	assert.True(s.T, s.undo(web).Has("leave", pods[0].GetName(), "its controller makes it again"))

	s.awaitObserved(web)
	pods = s.awaitCount(2, pod)
	assert.Equal(s.T, before, s.picture(deployment, replicaSet))

	s.Delete(s.holder(web), background) // the new links are real ones
	s.AwaitGone(pods...)
}

func (s stage) helm(args ...string) string {
	s.T.Helper()
	cmd := exec.CommandContext(s.T.Context(), world.Program(s.T, "helm"), append(args, "--namespace", s.Namespace)...)
	cmd.Env = []string{"KUBECONFIG=" + s.kubeconfig, "HOME=" + s.T.TempDir()}
	output, err := cmd.CombinedOutput()
	require.NoError(s.T, err, "helm %q printed:\n%s", args, output)
	return string(output)
}

func (s stage) namespace() world.Object {
	o := world.Object{Unstructured: &unstructured.Unstructured{}, Of: world.Namespace}
	o.SetName(s.Namespace)
	return s.holder(o)
}

func (s stage) awaitPhase(o world.Object, phase string) {
	s.T.Helper()
	s.Await(o.String()+" is "+phase, func() bool { return text(s.holder(o), "status", "phase") == phase })
}

func testNamespace(s stage) {
	pv := kind("", "persistentvolumes", "PersistentVolume", fmt.Sprintf(`"spec": {"storageClassName": %q, "capacity": {"storage": "1Gi"},
		"accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Retain", "hostPath": {"path": "/data"}}`, s.Namespace))
	pv.ClusterScoped = true
	volume := s.Create(pv, "data")
	s.helm("install", "shop", "testdata/shop")
	claim := s.awaitCount(1, pvc)[0]
	s.awaitPhase(claim, string(corev1.ClaimBound))
	s.awaitCount(1, pod)
	s.awaitCount(1, world.ConfigMap)
	s.awaitCount(1, world.ServiceAccount)
	kinds := []world.Kind{statefulSet, revision, service, world.Secret, world.ConfigMap, world.ServiceAccount}
	before, namespace := s.picture(kinds...), s.namespace()

	s.Delete(namespace, background)
	s.AwaitGone(namespace)
	s.awaitPhase(volume, string(corev1.VolumeReleased))
	output := s.undo(namespace)
	assert.True(s.T, output.Has(claim.GetName(), "bound again to the volume "+volume.GetName()))
	assert.False(s.T, output.Has("open-sesame"))

	s.awaitPhase(claim, string(corev1.ClaimBound))
	assert.Equal(s.T, string(s.holder(claim).GetUID()), text(s.holder(volume), "spec", "claimRef", "uid"))
	s.awaitObserved(s.list(statefulSet)[0])
	s.awaitCount(1, pod)
	s.awaitCount(1, world.ConfigMap)
	s.awaitCount(1, world.ServiceAccount)
	assert.Equal(s.T, before, s.picture(kinds...), "that includes the Service's IP and node port")
	assert.Contains(s.T, s.helm("upgrade", "shop", "testdata/shop", "--set=password=another"), "REVISION: 2")
}

func testCRD(s stage, widget world.Kind, crd world.Object) {
	probe := s.Create(widget, "probe")
	canary := s.Create(world.Secret, "canary", probe.Ref())
	s.Delete(probe, background)
	s.AwaitGone(canary) // so the collector watches the kind

	parent := s.Create(with(widget, `"spec": {"size": 3}`), "parent")
	s.patch(parent, `{"status": {"externalID": "db-17"}}`, "status")
	child := s.Create(widget, "child", parent.Blocking())
	secret := s.Create(with(world.Secret, `"stringData": {"password": "open-sesame"}`), "credentials", child.Ref())
	keeper := s.Create(world.Secret, "keeper")
	shared := s.Create(world.Secret, "shared", keeper.Ref(), parent.Ref())
	before := s.picture(widget, world.Secret)

	s.Delete(crd, background)
	s.AwaitGone(crd, secret)
	s.AwaitOwners(shared, keeper)
	assert.True(s.T, s.exits(0, "undo", target(crd)).Stderr.Has("only once it is back"))
	s.undo(crd)

	assert.Equal(s.T, before, s.picture(widget, world.Secret))
	assert.Equal(s.T, "db-17", text(s.holder(parent), "status", "externalID"))
}

func testFinishedJob(s stage) {
	report := s.Create(job, "report")
	worker := s.awaitCount(1, pod)[0]
	s.patch(worker, `{"status": {"phase": "Succeeded"}}`, "status")
	s.Await("the Job is complete", func() bool { return text(s.holder(report), "status", "completionTime") != "" })
	completed := text(s.holder(report), "status", "completionTime")

	s.Delete(report, background)
	s.AwaitGone(worker)
	assert.True(s.T, s.undo(report).Has("it comes back finished"))
	s.CreateWith(job, metav1.ObjectMeta{Name: "later"}) // by whose Pod the controller has seen the other
	s.Await("the later Job has its Pod", func() bool { return len(s.list(pod)) > 0 })
	assert.Equal(s.T, "later", metav1.GetControllerOf(s.awaitCount(1, pod)[0]).Name)
	assert.Equal(s.T, completed, text(s.holder(report), "status", "completionTime"))

	s.Delete(s.holder(report), background)
	s.undo(report, "--rerun")
	s.awaitCount(2, pod)
}
