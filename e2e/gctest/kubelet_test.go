package gctest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/gctest"
)

const claimSpec = `"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}`

var claim = world.Kind{
	GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumeclaims"},
	Kind:                 "PersistentVolumeClaim", Body: `"spec": {` + claimSpec + `}`,
}

func volumeFor(c world.Object) world.Kind {
	return world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"}, Kind: "PersistentVolume", ClusterScoped: true,
		Body: `"spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"},
			"claimRef": {"namespace": "` + c.GetNamespace() + `", "name": "` + c.GetName() + `"}}`,
	}
}

func podWith(volume string) world.Kind {
	pod := world.BoundPod
	pod.Body = `"spec": {"nodeName": "node", "containers": [{"name": "c", "image": "none"}], "volumes": [{"name": "v", ` + volume + `}]}`
	return pod
}

func TestTheKubeletFinishesPodsClaimsAndVolumesInOrder(t *testing.T) {
	w := world.New(t)
	cluster := gctest.Start(t, world.Plane.Config, patient, gctest.WithKubelet())
	owner := w.Create(world.ConfigMap, "owner")
	data := w.Create(claim, "data", owner.Blocking())
	volume := w.Create(volumeFor(data), "volume")
	user := w.Create(podWith(`"persistentVolumeClaim": {"claimName": "data"}`), "user")
	scratchUser := w.Create(podWith(`"ephemeral": {"volumeClaimTemplate": {"spec": {`+claimSpec+`}}}`), "scratch", owner.Blocking())
	scratch := w.Create(claim, "scratch-v", scratchUser.Blocking())

	w.Delete(owner, foreground)
	w.Delete(volume, background)
	cluster.Settle()
	assert.Nil(t, w.Get(scratchUser))
	assert.Nil(t, w.Get(scratch))
	w.AwaitTerminating(owner, data, volume)
	w.AssertAlive(user)

	w.Delete(user, background)
	cluster.Settle()
	for _, o := range []world.Object{user, data, volume, owner} {
		assert.Nil(t, w.Get(o), o)
	}
}

func TestANamespaceWithAPodAndAClaimIsGoneAfterSettle(t *testing.T) {
	w := world.New(t)
	cluster := gctest.Start(t, world.Plane.Config, patient, gctest.WithKubelet())
	namespace := w.Create(world.Namespace, "doomed")
	doomed := &world.World{T: t, Client: w.Client, Namespace: namespace.GetName()}
	doomed.Create(claim, "data")
	doomed.Create(podWith(`"persistentVolumeClaim": {"claimName": "data"}`), "user")

	w.Delete(namespace, background)
	cluster.Settle()
	assert.Nil(t, w.Get(namespace))
}

func TestTheKubeletWorksWithoutSettleAndOnlyWhereItIsAsked(t *testing.T) {
	inside, outside := world.New(t), world.New(t)
	scope := gctest.WithCollector(collector.Options{Namespaces: []string{inside.Namespace}})
	without := gctest.Start(t, world.Plane.Config, patient, scope)
	ours, theirs := inside.Create(world.BoundPod, "a"), outside.Create(world.BoundPod, "a")
	inside.Delete(ours, background)
	outside.Delete(theirs, background)
	without.Settle()
	inside.AwaitTerminating(ours)

	with := gctest.Start(t, world.Plane.Config, patient, scope, gctest.WithKubelet())
	inside.AwaitGone(ours)
	with.Settle()
	outside.AwaitTerminating(theirs)
}
