package managed

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// Each row installs after the one before has removed every binding, which deploy/anchor makes safe.
func testUninstall(parent *cluster) {
	deployment := []string{"delete", "-n", system, "deployment/cascadegc"}
	overlay := []string{"delete", "-k", deploy + "/overlays/managed"}
	for _, test := range []struct {
		name       string
		wait       bool
		command    []string
		guardsStay bool
	}{
		{"a terminating Deployment", false, append(deployment, "--wait=false"), true},
		{"delete -k", true, overlay, false},
		{"delete -k of all but the guards", true, append(overlay, "-l", "app.kubernetes.io/component!=guards"), true},
		{"the Deployment", true, deployment, true},
		{"the Deployment in the foreground", true, append(deployment, "--cascade=foreground"), true},
		{"the namespace", true, []string{"delete", "namespace", system}, true},
	} {
		parent.T.Run(test.name, func(t *testing.T) {
			c := &cluster{world.New(t), parent.stock}
			if test.wait {
				c.install("overlays/managed", "wait-when-down")
				c.assertLabels("while-installed cluster")
				c.setReady(corev1.ConditionFalse)
			} else {
				c.install("overlays/managed")
				c.setReady(corev1.ConditionTrue)
				defer c.holdDeployment()()
			}
			c.awaitFence(true)
			pending, orphaning := c.garbage("pending"), c.Create(world.Secret, "orphaning")
			freed := c.Create(world.ConfigMap, "freed", orphaning.Ref())
			c.Delete(orphaning, orphan)
			c.awaitRefused(pending, "fence")

			// Not even a suspension of everything keeps stock out of the collector's namespace.
			everything := c.record("kube-system", encode(t, annotations.Suspension{}))
			kubectl(t, test.command...)
			if test.guardsStay {
				c.awaitRefused(pending, "guard-holds")
				c.AssertAlive(pending)
			}
			if test.wait {
				c.Await("the collector's Pods are gone", func() bool {
					return kubectl(t, "get", "replicasets,pods", "-n", system, "-o", "name") == ""
				})
			}
			c.Delete(everything, background)
			c.AwaitGone(pending, orphaning)
			c.AwaitOwners(freed)
		})
	}
}

// holdDeployment gives it a finalizer, so that it stays with available replicas after its DELETE.
func (c *cluster) holdDeployment() (release func()) {
	patch := func(finalizers string) {
		kubectl(c.T, "patch", "-n", system, "deployment/cascadegc", "--type=merge",
			"-p", `{"metadata": {"finalizers": `+finalizers+`}}`)
	}
	patch(`["` + world.Hold + `"]`)
	return func() { patch("null") }
}
