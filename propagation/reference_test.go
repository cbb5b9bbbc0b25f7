package propagation_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

func TestStateOfAReference(t *testing.T) {
	x := put("x", ownedBy("a"))
	notServed := kindIs(configMap, graph.Kind{})
	provenInOther := func(g *graph.Graph) {
		g.ProveAbsent(graph.Identity{Kind: configMap, Namespace: "other", Name: "a", UID: "a"})
	}
	for name, c := range map[string]struct {
		scene            scene
		want             propagation.State
		text             string
		invalidNamespace bool
	}{
		"live":                     {scene: scene{put("a"), x}, want: propagation.Present, text: "exists"},
		"terminating":              {scene: scene{put("a", deleted(hold)), x}, want: propagation.Present},
		"not deleted yet":          {scene: scene{put("a", with(graph.FinalizerOrphan, graph.FinalizerForeground)), x}, want: propagation.Present},
		"cluster-scoped":           {scene: scene{put("a", within("")), x}, want: propagation.Present},
		"waiting":                  {scene: scene{waits("a"), x}, want: propagation.Waiting, text: "is being deleted in the foreground"},
		"orphaning":                {scene: scene{orphans("a"), x}, want: propagation.Orphaning, text: "is orphaning its dependents"},
		"both finalizers":          {scene: scene{orphans("a", with(graph.FinalizerForeground)), x}, want: propagation.Orphaning},
		"put back after orphaning": {scene: scene{orphans("a"), proven("a"), x}, want: propagation.Orphaned, text: "orphaned its dependents"},
		"proven gone":              {scene: scene{x, proven("a")}, want: propagation.Absent, text: "is gone"},
		"never seen":               {scene: scene{x}, want: propagation.Unknown, text: "has not been seen and is not proven gone"},
		"forgotten":                {scene: scene{put("a"), x, func(g *graph.Graph) { g.Forget("a") }}, want: propagation.Unknown},
		"gone earlier":             {scene: scene{proven("a"), x}, want: propagation.Unknown},
		"gone before its kind":     {scene: scene{proven("a"), notServed, x}, want: propagation.Absent},
		"kind not served":          {scene: scene{notServed, x}, want: propagation.Unresolvable, text: "is of a kind that is not served"},
		"only the UID matches":     {scene: scene{put("a"), put("x", ownedBy("a"), asKind(secret))}, want: propagation.Unknown},
		"kind ignored": {
			scene: scene{x, proven("a"), kindIs(configMap, graph.Kind{Served: true, Namespaced: true, Ignored: true})},
			want:  propagation.Unresolvable, text: "is of an ignored kind",
		},
		"in another namespace": {
			scene: scene{put("a"), put("x", within("other"), ownedBy("a")), provenInOther},
			want:  propagation.Absent, text: "does not exist (its UID is that of ConfigMap test/a)", invalidNamespace: true,
		},
		"out of a cluster-scoped object's reach": {
			scene: scene{put("a"), put("x", within(""), ownedBy("a")), proven("a")},
			want:  propagation.Unresolvable, text: "is namespaced and cannot own a cluster-scoped object", invalidNamespace: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			x, _ := c.scene.graph().Node("x")
			e := slices.Collect(x.Owners())[0]
			assert.Equal(t, c.want.String(), propagation.StateOf(e).String())
			assert.Equal(t, c.invalidNamespace, propagation.InvalidNamespace(e))
			if c.text != "" {
				assert.Equal(t, "owner "+e.Referent().String()+" "+c.text, propagation.Describe(e))
			}
		})
	}
}
