//go:build go1.25

package collector_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
	"github.com/cascadegc/cascadegc/propagation"
)

// overdue is the hold on each object that should have gone. A standby must give the leader's answer.
func (r *rig) overdue() map[string]propagation.Hold {
	r.t.Helper()
	of := func(gc *collector.Collector) map[string]propagation.Hold {
		holds := map[string]propagation.Hold{}
		for _, s := range gc.Stuck() {
			if !s.Since.After(time.Now()) {
				holds[s.Object.Name] = s.Hold
			}
		}
		return holds
	}
	standby, err := collector.New(kube.InProcess(r.Faulty()), collector.Options{Standby: true, Logger: r.Logger()})
	require.NoError(r.t, err)
	defer r.Go(standby.Run)()
	pass(time.Second)
	holds := of(r.gc)
	for name, hold := range of(standby) {
		assert.Equal(r.t, holds[name], hold, "the standby's hold on %s", name)
		assert.Contains(r.t, holds, name, "only the standby counts it")
	}
	return holds
}

func (r *rig) warnings(reason string) (messages []string) {
	pass(time.Second)
	for _, event := range r.Events() {
		if event.Reason == reason {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

// confirm is the kubelet's last word on a Pod.
func (r *rig) confirm(pod graph.Object) {
	require.NoError(r.t, r.Delete(pod.Identity, metav1.DeleteOptions{GracePeriodSeconds: ptr.To(int64(0))}))
}

func TestEachObjectCountsUnderWhatHoldsIt(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		app, job, db, late := r.Make(widget, "app"), r.Make(widget, "job"), r.Make(widget, "db"), r.Make(widget, "late")
		r.runningPod("pod", app)
		r.SetFinalizers(r.Make(gadget, "finalized", job), hold)
		r.Annotate(r.Make(gadget, "data", db), annotations.Protect, "true")
		r.Make(gadget, "garbage", late)
		r.start()
		for _, root := range []graph.Object{app, job, db} {
			r.Remove(root, foreground)
		}
		pass(time.Minute)
		r.suspend(annotations.ClusterRecords, annotations.Suspension{})
		pass(time.Minute)
		r.Remove(late, foreground)
		pass(time.Hour)
		assert.Equal(t, map[string]propagation.Hold{
			"app": propagation.NotHeld, "pod": propagation.NotHeld,
			"job": propagation.NotHeld, "finalized": propagation.NotHeld,
			"db": propagation.Protected, "data": propagation.Protected,
			"late": propagation.Suspended, "garbage": propagation.Suspended,
		}, r.overdue())
	})
}

func TestNothingIsStuckWithinItsGracePeriod(t *testing.T) {
	const grace = 50 * time.Minute
	stop := func(t *testing.T, r *rig) (root, pod, flushing graph.Object) {
		root = r.Make(widget, "root")
		middle := r.Make(gadget, "middle", root)
		pod, flushing = r.runningPod("pod", middle), r.Make(gadget, "flushing", middle)
		r.SetFinalizers(flushing, hold)
		r.start()
		r.stopTree(root, int64(grace.Seconds()), time.Time{})
		pass(grace - 10*time.Second)
		require.Empty(t, r.overdue())
		require.Empty(t, r.warnings("CascadeStuck"))
		r.SetFinalizers(flushing)
		return root, pod, flushing
	}
	t.Run("and the Pod stops", func(t *testing.T) {
		withRig(t, func(t *testing.T, r *rig) {
			root, pod, _ := stop(t, r)
			r.SlowReplies(5 * time.Second) // so that a look falls between the Pod's end and the root's
			r.confirm(pod)
			pass(time.Hour)
			assert.Empty(t, r.Left(root))
			assert.Empty(t, r.warnings("CascadeStuck"))
		})
	})
	t.Run("and its node is dead", func(t *testing.T) {
		withRig(t, func(t *testing.T, r *rig) {
			_, pod, _ := stop(t, r)
			pass(75 * time.Second)
			require.Len(t, r.warnings("CascadeStuck"), 1)
			assert.Contains(t, r.warnings("CascadeStuck")[0], "after its grace period: Pod shop/pod is left")
			assert.Len(t, r.overdue(), 3)
			for _, s := range r.gc.Stuck() {
				assert.Equal(t, r.now(pod).Deadline, s.Since, s.Object.Name)
			}
		})
	})
}

func TestWhatWaitsForAPodSharesItsGracePeriod(t *testing.T) {
	for name, remove := range map[string]func(r *rig, root, pod graph.Object){
		"in the background": func(r *rig, root, _ graph.Object) { r.Remove(root, background) },
		"in the foreground": func(r *rig, root, _ graph.Object) { r.Remove(root, foreground) },
		"its namespace":     func(r *rig, _, _ graph.Object) { r.Remove(r.Make(memcluster.Namespace, "shop"), background) },
		"its PVC": func(r *rig, root, _ graph.Object) {
			r.SetFinalizers(r.Make(gadget, "claim", root), "kubernetes.io/pvc-protection")
			r.Remove(root, foreground)
		},
		"what it depends on": func(r *rig, root, pod graph.Object) {
			r.Make(gadget, "needed", root)
			r.Annotate(pod, annotations.DependsOn, gadget.Group+"/namespaces/shop/"+gadget.Kind+"/needed")
			pass(time.Second)
			r.Remove(root, foreground)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				root := r.Make(widget, "root")
				pod := r.runningPod("pod", root)
				stuck := func() []string { return append(r.warnings("CascadeStuck"), r.warnings("NamespaceStuck")...) }
				r.start()
				remove(r, root, pod)
				pass(290 * time.Second)
				require.Empty(t, r.overdue())
				require.Empty(t, stuck())
				pass(2 * time.Minute)
				assert.Contains(t, r.overdue(), "pod")
				assert.Len(t, stuck(), 1)
			})
		})
	}
}

func TestAGracePeriodHidesNoOtherCause(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		r.runningPod("pod", root)
		r.SetFinalizers(r.Make(gadget, "held", root), hold)
		r.start()
		r.Remove(root, foreground)
		pass(70 * time.Second)
		assert.Equal(t, map[string]propagation.Hold{"root": propagation.NotHeld, "held": propagation.NotHeld}, r.overdue())
		require.Len(t, r.warnings("CascadeStuck"), 1)
		assert.Contains(t, r.warnings("CascadeStuck")[0], hold)
	})
}

func TestPodsThatAreMadeAgainDoNotExcuseTheirOwnerForEver(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		root := r.Make(widget, "root")
		pod := r.runningPod("pod", root)
		r.start()
		r.Remove(root, foreground)
		for i := range 20 {
			next := r.runningPod(fmt.Sprint("pod", i), root)
			pass(time.Minute)
			r.confirm(pod)
			pod = next
		}
		assert.Equal(t, map[string]propagation.Hold{"root": propagation.NotHeld}, r.overdue())
		assert.Len(t, r.warnings("CascadeStuck"), 1)
	})
}

func TestAStuckNamespaceIsReportedOnceAndThenRests(t *testing.T) {
	for name, c := range map[string]struct {
		stick   func(*rig, graph.Object)
		options collector.Options
		message string
		hold    propagation.Hold
	}{
		"a finalizer": {stick: func(r *rig, o graph.Object) { r.SetFinalizers(o, hold) }, message: "content is left: it is held by " + hold},
		"protection": {
			stick:   func(r *rig, o graph.Object) { r.Annotate(o, annotations.Protect, "true") },
			message: "content is left: it is protected", hold: propagation.Protected,
		},
		"a suspension": {
			stick:   func(r *rig, _ graph.Object) { r.suspend(annotations.ClusterRecords, annotations.Suspension{}) },
			message: "collection is suspended", hold: propagation.Suspended,
		},
		"another controller": {
			stick: func(*rig, graph.Object) {}, options: collector.Options{KeepNamespaces: true}, message: "gc why namespace/shop",
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				namespace := r.Make(memcluster.Namespace, "shop")
				c.stick(r, r.Make(gadget, "content"))
				r.startWith(c.options)
				r.Remove(namespace, background)
				pass(55 * time.Second)
				require.Empty(t, r.warnings("NamespaceStuck"))
				pass(15 * time.Second)
				require.Len(t, r.warnings("NamespaceStuck"), 1)
				assert.Contains(t, r.warnings("NamespaceStuck")[0], c.message)

				var requests atomic.Int64
				r.Intercept(func(_ context.Context, request memtest.Request) error {
					if request.Namespace != "" { // discovery and the watches have none
						requests.Add(1)
					}
					return nil
				})
				pass(time.Hour)
				assert.Zero(t, requests.Load())
				assert.Len(t, r.logged("event=NamespaceStuck"), 1)
				assert.Equal(t, c.hold, r.overdue()["shop"])
			})
		})
	}
}

func TestANamespaceIsStuckOnAKindThatCannotBeRead(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "shop")
		r.start()
		r.Break(widget, errWebhook)
		r.Remove(namespace, background)
		pass(2 * time.Minute)
		require.Len(t, r.warnings("NamespaceStuck"), 1)
		assert.Contains(t, r.warnings("NamespaceStuck")[0], errWebhook.Error())
	})
}
