package controllers_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// Each test runs the commands that gc why prints, in the printed order, and checks that the deletion ends and what is lost.
func TestTheAdviceOfWhyWorks(t *testing.T) {
	world.StartControllers(t, "pvc-protection,pv-protection,persistentvolume-binder", "--pvclaimbinder-sync-period=1s")
	for name, test := range map[string]func(*desk){
		"a finished Pod holds a PVC":            testFinishedPod,
		"a bound volume is deleted":             testBoundVolume,
		"a snapshot holds a PVC":                testSnapshot,
		"an attachment holds a volume":          testAttachment,
		"a budget holds a drain":                testBudget,
		"two finalizers":                        testTwoFinalizers,
		"a namespace's spec.finalizers":         testSpecFinalizers,
		"a namespace was forced away":           testForcedNamespace,
		"a binding is owned by an account":      testNamespacedOwner,
		"a protected PVC's owner is back":       testReinstalledOwner,
		"a policy refuses the removal":          testRefusingPolicy,
		"a webhook undoes the removal":          mutating("/metadata/finalizers", `["`+world.Hold+`"]`, "puts back"),
		"a webhook makes the removal invalid":   mutating("/metadata/labels", `{"not valid": ""}`, "invalid"),
		"dependents are made again":             testMadeAgain,
		"a controller is down, with no rights":  testIdleController,
		"Argo CD is gone":                       testArgo,
		"a Helm hook fails, and is mended":      failedHook(true),
		"a Helm hook fails, and is passed over": failedHook(false),
		"a tenant may not see the holder":       testHiddenHolder,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newDesk(t))
		})
	}
}

const (
	background = metav1.DeletePropagationBackground
	rbac       = "rbac.authorization.k8s.io"
	admission  = "admissionregistration.k8s.io"
	onNode     = `"nodeName": "$NS", "terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "none"}]`
	mounting   = `"spec": {` + onNode + `, "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}`
	oneGi      = `"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}`
)

var pvcKind = kind("", "persistentvolumeclaims", "PersistentVolumeClaim", `"spec": {`+oneGi+`}`)

func (d *desk) volume(finalizers ...string) world.Object {
	return d.add(clusterKind("", "persistentvolumes", "PersistentVolume"), `"spec": {"accessModes": ["ReadWriteOnce"],
		"capacity": {"storage": "1Gi"}, "persistentVolumeReclaimPolicy": "Delete", "claimRef": {"namespace": "$NS", "name": "data"},
		"csi": {"driver": "disk.example.com", "volumeHandle": "h"}}`, named("$NS", finalizers...))
}

func (d *desk) boundVolume(pvcFinalizers ...string) (pv, pvc world.Object) {
	pv, pvc = d.volume(), d.add(pvcKind, `"spec": {"volumeName": "$NS", `+oneGi+`}`, named("data", pvcFinalizers...))
	d.Await("the PVC is bound", func() bool { return d.field(pvc, "status", "phase") == "Bound" })
	return pv, pvc
}

func (d *desk) awaitFinalizers(o world.Object, wanted ...string) {
	d.Await(fmt.Sprint(o, " has only ", wanted), func() bool { return slices.Equal(d.Get(o).GetFinalizers(), wanted) })
}

// finishCleanUp does what the object's controller would.
func (d *desk) finishCleanUp(o world.Object) {
	d.Edit(o, func(u *unstructured.Unstructured) { u.SetFinalizers(nil) })
}

func testFinishedPod(d *desk) {
	pv, pvc := d.boundVolume()
	export := d.add(pod, mounting, named("export"))
	d.setStatus(export, `{"phase": "Succeeded"}`)
	d.Delete(pvc, background)

	assert.Contains(d.T, d.ask("pvc/data"), "export has finished")
	d.paste(d.cures...)
	d.onlyLost(pvc, export)
	assert.Equal(d.T, "Retain", d.field(pv, "spec", "persistentVolumeReclaimPolicy"))
}

func testBoundVolume(d *desk) {
	pv, pvc := d.boundVolume()
	user := d.add(pod, mounting, named("db"))
	d.Delete(pv, background)

	d.ask("pv/" + d.Namespace)
	d.paste(d.cures[0])
	assert.Equal(d.T, "Retain", d.field(pv, "spec", "persistentVolumeReclaimPolicy"))
	d.AssertAlive(pvc, user)
	d.paste(d.cures[1:]...)
	d.onlyLost(pv, pvc, user)
}

func testSnapshot(d *desk) {
	const finalizer = "snapshot.storage.kubernetes.io/pvc-as-source-protection"
	snapshots := d.define("snapshot.storage.k8s.io", "VolumeSnapshot")
	_, pvc := d.boundVolume(finalizer)
	snapshot := d.add(snapshots, `"spec": {"source": {"persistentVolumeClaimName": "data"}}`, named("nightly"))
	d.Delete(pvc, background)
	d.awaitFinalizers(pvc, finalizer)

	assert.Contains(d.T, d.ask("pvc/data"), "nightly is a snapshot of it that is not ready")
	d.paste(slices.Concat(d.cures, d.lastResorts)...) // no snapshot controller runs
	d.onlyLost(pvc, snapshot)
}

func testAttachment(d *desk) {
	const finalizer = "external-attacher/disk-example-com"
	pv := d.volume(finalizer)
	attachment := d.add(clusterKind("storage.k8s.io", "volumeattachments", "VolumeAttachment"),
		`"spec": {"attacher": "disk.example.com", "nodeName": "retired", "source": {"persistentVolumeName": "$NS"}}`, named("$NS"))
	d.Delete(pv, background)
	d.awaitFinalizers(pv, finalizer)

	assert.Contains(d.T, d.ask("pv/"+d.Namespace), "attaches it to the node retired, which does not exist")
	d.paste(slices.Concat(d.cures, d.lastResorts)...) // no attacher runs
	d.onlyLost(pv, attachment)
}

func testBudget(d *desk) {
	node := d.add(clusterKind("", "nodes", "Node"), "", named("$NS", world.Hold))
	broker := d.add(pod, `"spec": {`+onNode+`}`, metav1.ObjectMeta{Name: "broker", Labels: map[string]string{"app": "broker"}})
	d.setStatus(broker, `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`)
	d.add(kind("policy", "poddisruptionbudgets", "PodDisruptionBudget", ""),
		`"spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "broker"}}}`, named("quorum"))
	d.Delete(node, background)

	assert.Contains(d.T, d.ask("node/"+d.Namespace), "budget "+d.Namespace+"/quorum keeps the node")
	d.paste(d.cures...)
	d.AwaitGone(broker)
	d.finishCleanUp(node)
	d.onlyLost(node, broker)
}

func testTwoFinalizers(d *desk) {
	o := d.add(world.ConfigMap, "", named("held", "example.com/first", "example.com/second"))
	d.Delete(o, background)

	d.ask("configmap/held")
	require.Len(d.T, d.lastResorts, 2)
	d.paste(d.lastResorts[0])
	assert.Equal(d.T, []string{"example.com/second"}, d.Get(o).GetFinalizers())
	d.paste(d.lastResorts[1])
	d.onlyLost(o)
}

// finalize deletes a namespace, and leaves only the given entries in its spec.finalizers.
func (d *desk) finalize(name string, left ...string) world.Object {
	namespaces := d.Client.Resource(world.Namespace.GroupVersionResource)
	require.NoError(d.T, namespaces.Delete(d.T.Context(), name, metav1.DeleteOptions{}))
	namespace, err := namespaces.Get(d.T.Context(), name, metav1.GetOptions{})
	require.NoError(d.T, err)
	require.NoError(d.T, unstructured.SetNestedStringSlice(namespace.Object, left, "spec", "finalizers"))
	_, err = namespaces.Update(d.T.Context(), namespace, metav1.UpdateOptions{}, "finalize")
	require.NoError(d.T, err)
	return world.Object{Unstructured: namespace, Of: world.Namespace}
}

func testSpecFinalizers(d *desk) {
	namespace := d.add(world.Namespace, `"spec": {"finalizers": ["example.com/project", "example.com/billing"]}`, named("$NS-old"))
	d.finalize(namespace.GetName(), "example.com/project", "example.com/billing")

	d.ask("namespace/" + namespace.GetName())
	d.paste(slices.Concat(d.cures, d.lastResorts)...)
	d.onlyLost(namespace)
}

func testForcedNamespace(d *desk) {
	o := d.add(world.ConfigMap, "", named("left", world.Hold))
	d.Delete(o, background)
	d.AwaitGone(d.finalize(d.Namespace))

	assert.Contains(d.T, d.ask("configmap/left"), "is gone, but its content is not")
	d.paste(slices.Concat(d.cures, d.lastResorts)...)
	d.onlyLost(o)
}

func testNamespacedOwner(d *desk) {
	account := d.add(world.ServiceAccount, "", named("agent"))
	binding := d.add(clusterKind(rbac, "clusterrolebindings", "ClusterRoleBinding"), `"roleRef": {"kind": "ClusterRole", "name": "view"}`,
		metav1.ObjectMeta{Name: "$NS", OwnerReferences: []metav1.OwnerReference{account.Ref()}})
	d.Delete(account, background)

	assert.NotContains(d.T, d.ask("clusterrolebinding/"+d.Namespace), "Install its kind")
	d.paste(d.cures...)
	d.onlyLost(binding, account)
}

func testReinstalledOwner(d *desk) {
	old := d.add(world.Secret, "", named("db"))
	pvc := d.add(pvcKind, "", metav1.ObjectMeta{Name: "data", Annotations: protection, OwnerReferences: []metav1.OwnerReference{old.Ref()}})
	d.Delete(old, background)
	owner := d.add(world.Secret, "", named("db"))

	d.ask("pvc/data")
	d.paste(d.cures...)
	d.AwaitOwners(pvc, owner)
	d.onlyLost(old)
	assert.Subset(d.T, d.Get(pvc).GetAnnotations(), protection)
}

// awaitAdmission waits until admission lets the finalizers go, or no longer does. Its caches take a moment.
func (d *desk) awaitAdmission(o world.Object, admits bool) {
	d.Await("admission has caught up", func() bool {
		patched, err := d.API(o).Patch(d.T.Context(), o.GetName(), types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return admits == (err == nil && len(patched.GetFinalizers()) == 0)
	})
}

// passAdmission follows the advice for an object whose finalizer admission will not let go.
func (d *desk) passAdmission(o world.Object, wanted string) {
	other := d.add(world.ConfigMap, "", named("live", world.Hold))
	d.Delete(o, background)
	d.awaitAdmission(o, false)

	assert.Regexp(d.T, "Cause: .*"+d.Namespace+".*"+wanted, d.ask("configmap/"+o.GetName()))
	d.paste(d.cures...)
	d.awaitAdmission(o, true)
	d.paste(d.lastResorts...)
	d.onlyLost(o)
	d.awaitAdmission(other, false) // it still checks the objects that stay
}

const (
	inNamespace      = `"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}}`
	configMapUpdates = `[{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"]}]`
)

func testRefusingPolicy(d *desk) {
	o := d.add(world.ConfigMap, "", named("held", world.Hold))
	d.add(clusterKind(admission, "validatingadmissionpolicies", "ValidatingAdmissionPolicy"), `"spec": {"validations": [{"expression": "false"}],
		"matchConstraints": {`+inNamespace+`, "resourceRules": `+configMapUpdates+`}}`, named("$NS"))
	d.add(clusterKind(admission, "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"),
		`"spec": {"policyName": "$NS", "validationActions": ["Deny"]}`, named("$NS"))
	d.passAdmission(o, "refuses")
}

func mutating(path, value, wanted string) func(*desk) {
	return func(d *desk) {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var review admissionv1.AdmissionReview
			if !assert.NoError(d.T, json.NewDecoder(r.Body).Decode(&review)) {
				return
			}
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch),
				Patch: fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %s}]`, path, value),
			}
			_ = json.NewEncoder(w).Encode(review) // the test notices a lost reply
		}))
		d.T.Cleanup(server.Close)
		authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
		require.NoError(d.T, err)
		o := d.add(world.ConfigMap, "", named("held", world.Hold))
		d.add(clusterKind(admission, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration"), fmt.Sprintf(
			`"webhooks": [{"name": "$NS.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], %s, "rules": %s,
			"clientConfig": {"url": %q, "caBundle": %s}}]`, inNamespace, configMapUpdates, server.URL, authority), named("$NS"))
		d.passAdmission(o, wanted)
	}
}

func testMadeAgain(d *desk) {
	owner := d.add(world.Secret, "", named("grid"))
	d.Delete(owner, metav1.DeletePropagationForeground)
	deleted := d.Get(owner).GetDeletionTimestamp()
	d.Await("the server's clock has moved on", func() bool { return time.Since(deleted.Time) > time.Second })
	member := d.add(world.ConfigMap, "", metav1.ObjectMeta{Name: "member", OwnerReferences: []metav1.OwnerReference{owner.Blocking()}})

	assert.Contains(d.T, d.ask("secret/grid"), "makes dependents again")
	d.paste(d.cures...)
	d.AwaitGone(owner)
	d.Collect(world.Plane.Config, collector.Options{})
	d.onlyLost(owner, member)
}

// The namespace's deletion has taken the RoleBinding, and it accepts no other.
func testIdleController(d *desk) {
	home := newDesk(d.T)
	name := d.Namespace + "-operator"
	home.add(world.ServiceAccount, "", named(name))
	operator := home.add(deployment, `"spec": {"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": {
		"metadata": {"labels": {"app": "a"}}, "spec": {"serviceAccountName": "`+name+`", "containers": [{"name": "c", "image": "none"}]}}}`,
		named(name))
	queue := d.add(d.define(d.Namespace+".example.com", "Queue"), `"spec": {"size": 1}`, named("mail"))
	setFinalizers := func(client dynamic.Interface, list string) error {
		_, err := client.Resource(queue.Of.GroupVersionResource).Namespace(d.Namespace).Patch(d.T.Context(), "mail", types.MergePatchType,
			[]byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{FieldManager: name})
		return err
	}
	require.NoError(d.T, setFinalizers(d.Client, `["example.com/drain"]`))
	d.Delete(queue, background)
	require.NoError(d.T, d.Client.Resource(world.Namespace.GroupVersionResource).Delete(d.T.Context(), d.Namespace, metav1.DeleteOptions{}))

	assert.Regexp(d.T, name+", is scaled to zero, and .* has no right", d.ask("queues."+queue.Of.Group+"/mail"))
	d.paste(d.cures...)
	assert.Equal(d.T, "1", home.field(operator, "spec", "replicas"))
	asOperator := rest.CopyConfig(world.Plane.Config)
	asOperator.Impersonate.UserName = "system:serviceaccount:" + home.Namespace + ":" + name
	d.Await("the operator may finish", func() bool { return setFinalizers(dynamic.NewForConfigOrDie(asOperator), "null") == nil })
	d.onlyLost(queue)
	home.onlyLost()
}

func testArgo(d *desk) {
	elsewhere := newDesk(d.T)
	elsewhere.add(world.Secret, "", named("deployed"))
	app := d.add(d.define("argoproj.io", "Application"), `"spec": {"destination": {"name": "in-cluster"}},
		"status": {"resources": [{"kind": "Secret", "namespace": "`+elsewhere.Namespace+`", "name": "deployed"}]}`,
		named("shop", "resources-finalizer.argocd.argoproj.io"))
	d.Delete(app, background)

	assert.Regexp(d.T, `(?s)Last resort: .*install it again.*Deletes +Secret \S+/deployed`, d.ask("applications.argoproj.io/shop"))
	d.paste(d.cures...)
	d.onlyLost(app)
	elsewhere.onlyLost()
}

func failedHook(mended bool) func(*desk) {
	return func(d *desk) {
		helm := world.Program(d.T, "helm") + " -n " + d.Namespace
		tr := &tree{World: d.World}
		// As the Job controller would, for the next Job that has not ended.
		endHook := func(command, status string) error {
			shell := d.shell(command)
			require.NoError(d.T, shell.Start())
			d.Await("Helm starts the hook", func() bool {
				jobs := tr.list(job)
				return len(jobs) == 1 && d.field(jobs[0], "status", "conditions") == "<nil>"
			})
			d.setStatus(tr.list(job)[0], status)
			return shell.Wait()
		}
		const times = `"startTime": "2026-01-01T00:00:00Z"`
		d.paste(helm + " install shop testdata/hooked")
		settings := tr.list(world.Secret)
		require.Error(d.T, endHook(helm+" uninstall shop", `{`+times+`, "failed": 1, "conditions": [
			{"type": "FailureTarget", "status": "True", "reason": "BackoffLimitExceeded"},
			{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded", "message": "too many tries"}]}`))

		answer := d.ask("helm/shop")
		assert.Contains(d.T, answer, "stuck on its pre-delete hook Job/backup, which has failed")
		assert.Contains(d.T, answer, "too many tries")
		assert.NotContains(d.T, answer, "Nobody has uninstalled")
		again := len(d.cures) - 1
		d.paste(d.cures[:again]...)
		if mended {
			require.NoError(d.T, endHook(d.cures[again], `{`+times+`, "completionTime": "2026-01-01T00:00:01Z", "succeeded": 1,
				"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}`))
		} else {
			d.paste(d.lastResorts...)
		}
		d.onlyLost(settings...)
	}
}

func testHiddenHolder(d *desk) {
	pvc := d.add(pvcKind, "", named("data"))
	d.add(pod, mounting, named("db"))
	owner := d.add(world.ConfigMap, "", named("owner"))
	d.add(world.Secret, "", metav1.ObjectMeta{Name: "unseen", OwnerReferences: []metav1.OwnerReference{owner.Blocking()}})
	d.Delete(pvc, background)
	d.Delete(owner, metav1.DeletePropagationForeground)
	d.add(kind(rbac, "roles", "Role", ""),
		`"rules": [{"apiGroups": [""], "resources": ["persistentvolumeclaims", "configmaps"], "verbs": ["get", "list"]}]`, named("tenant"))
	d.add(kind(rbac, "rolebindings", "RoleBinding", ""),
		`"roleRef": {"kind": "Role", "name": "tenant"}, "subjects": [{"kind": "User", "name": "$NS"}]`, named("tenant"))
	user, err := world.Plane.Env.AddUser(envtest.User{Name: d.Namespace}, world.Plane.Config)
	require.NoError(d.T, err)
	kubeconfig := world.WriteKubeconfig(d.T, user.Config())

	for target, resource := range map[string]string{"pvc/data": "pods", "configmap/owner": "secrets"} {
		var answer string
		d.Await("the role is in force", func() bool {
			var exit int
			answer, _, exit = world.RunGC(d.T, kubeconfig, "why", target, "-n", d.Namespace, "--expand")
			return exit == 0
		})
		assert.Regexp(d.T, "You lack .*list "+resource+" -n "+d.Namespace, answer)
		assert.NotRegexp(d.T, "No collector|kube-controller-manager|Last resort", answer)
	}
}
