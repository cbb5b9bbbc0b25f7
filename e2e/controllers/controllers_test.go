package controllers_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
)

const replicas = 3

func kind(group, resource, name, body string) world.Kind {
	return world.Kind{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, Kind: name, Body: body}
}

func template(restartPolicy string) string {
	return `"template": {"metadata": {"labels": {"app": "a"}}, "spec": {"restartPolicy": "` + restartPolicy + `", "containers": [{"name": "c", "image": "none"}]}}`
}

var (
	pod        = kind("", "pods", "Pod", "")
	replicaSet = kind("apps", "replicasets", "ReplicaSet", "")
	job        = kind("batch", "jobs", "Job", "")
	deployment = kind("apps", "deployments", "Deployment",
		fmt.Sprintf(`"spec": {"replicas": %d, "selector": {"matchLabels": {"app": "a"}}, %s}`, replicas, template("Always")))
	cronJob = kind("batch", "cronjobs", "CronJob",
		fmt.Sprintf(`"spec": {"schedule": "@yearly", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": {"parallelism": %d, %s}}}`, replicas, template("Never")))
)

// A tree is a root, the one object that its controller makes, and that one's Pods.
type tree struct {
	*world.World
	root, middle world.Object
	pods         []world.Object
}

func grow(w *world.World, rootKind, middleKind world.Kind) *tree {
	tr := &tree{World: w, root: w.Create(rootKind, "root")}
	if rootKind == cronJob { // a run that it has missed starts at once
		missed := fmt.Appendf(nil, `{"status": {"lastScheduleTime": %q}}`, time.Now().AddDate(-1, 0, -1).Format(time.RFC3339))
		_, err := w.API(tr.root).Patch(w.T.Context(), "root", types.MergePatchType, missed, metav1.PatchOptions{}, "status")
		require.NoError(w.T, err)
	}
	w.Await("the controllers have made the Pods", func() bool {
		tr.pods = tr.list(pod)
		return len(tr.pods) == replicas
	})
	tr.middle = tr.list(middleKind)[0]
	return tr
}

func (tr *tree) list(k world.Kind) (objects []world.Object) {
	list, err := tr.Client.Resource(k.GroupVersionResource).Namespace(tr.Namespace).List(tr.T.Context(), metav1.ListOptions{})
	require.NoError(tr.T, err)
	for i := range list.Items {
		objects = append(objects, world.Object{Unstructured: &list.Items[i], Of: k})
	}
	return objects
}

var deletions = map[string]func(*tree, *world.Collector){
	"background": func(tr *tree, _ *world.Collector) { tr.Delete(tr.root, metav1.DeletePropagationBackground) },

	"foreground": func(tr *tree, c *world.Collector) {
		slow := tr.pods[0]
		tr.Edit(slow, func(u *unstructured.Unstructured) { u.SetFinalizers(append(u.GetFinalizers(), world.Hold)) })
		tr.Delete(tr.root, metav1.DeletePropagationForeground)
		tr.AwaitGone(tr.pods[1:]...)
		c.AwaitSettled()
		tr.AwaitTerminating(tr.root, tr.middle, slow)
		tr.Release(slow)
	},

	"orphan": func(tr *tree, c *world.Collector) {
		tr.Delete(tr.root, metav1.DeletePropagationOrphan)
		tr.AwaitGone(tr.root)
		c.AwaitSettled()
		tr.AwaitOwners(tr.middle)
		tr.AssertAlive(append(tr.pods, tr.middle)...)

		tr.Delete(tr.middle, metav1.DeletePropagationOrphan)
		tr.AwaitGone(tr.middle)
		c.AwaitSettled()
		tr.AssertAlive(tr.pods...)
		for _, orphan := range tr.pods {
			tr.AwaitOwners(orphan)
			tr.Delete(orphan, metav1.DeletePropagationBackground)
		}
	},
}

func TestTreesOfRealControllers(t *testing.T) {
	world.StartControllers(t, "deployment,replicaset,cronjob,job")
	for rootKind, middleKind := range map[world.Kind]world.Kind{deployment: replicaSet, cronJob: job} {
		for policy, deleteTree := range deletions {
			t.Run(rootKind.Kind+"/"+policy, func(t *testing.T) {
				t.Parallel()
				w := world.New(t)
				c := w.Collect(world.Plane.Config, collector.Options{})
				tr := grow(w, rootKind, middleKind)
				deleteTree(tr, c)

				// A controller that has not heard of the deletion may still replace what was collected.
				w.Await("the server and the graph hold nothing of the tree", func() bool {
					c.AwaitSettled()
					var held bool
					c.View(func(g *graph.Graph) { held = g.Len() > 0 || claimed(g, tr.root) || claimed(g, tr.middle) })
					return !held && len(slices.Concat(tr.list(rootKind), tr.list(middleKind), tr.list(pod))) == 0
				})
			})
		}
	}
}

func claimed(g *graph.Graph, o world.Object) bool {
	return g.IsReferenced(objectmeta.Convert(o.GroupVersionKind().GroupKind(), o).Identity)
}
