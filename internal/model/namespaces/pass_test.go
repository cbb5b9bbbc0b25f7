package namespaces_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/namespaces"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func object(kind, name string, owners ...graph.Object) graph.Object {
	o := graph.Object{Identity: graph.Identity{Kind: schema.ParseGroupKind(kind), Namespace: "shop", Name: name, UID: types.UID(name)}}
	for _, owner := range owners {
		o.Owners = append(o.Owners, graph.Reference{Kind: owner.Kind, Name: owner.Name, UID: owner.UID})
	}
	return o
}

// passOver uses an empty graph, as if every watch lagged.
func passOver(contents namespaces.Contents) namespaces.Pass {
	return namespaces.NextPass(graph.New(), "shop", contents, now)
}

func TestWhatAPassDeletesAndKeeps(t *testing.T) {
	pod, secret, widget := object("Pod", "pod"), object("Secret", "secret"), object("Widget.example.com", "widget")
	stopping, protected, record := pod, object("Secret", "protected"), object("Lease.coordination.k8s.io", "record")
	stopping.Deadline = now
	protected.Marks = &graph.Marks{Protected: true}
	record.Marks = &graph.Marks{Suspension: &graph.Suspension{Namespace: "shop"}}
	child := object("Secret", "child", protected)

	for name, c := range map[string]struct {
		objects       []graph.Object
		unlisted      string
		deleted, kept []types.UID
	}{
		"Pods go first":                {objects: []graph.Object{secret, pod}, deleted: []types.UID{"pod"}},
		"a terminating Pod is awaited": {objects: []graph.Object{secret, stopping}},
		"so are Pods that may exist":   {objects: []graph.Object{secret}, unlisted: "pods"},
		"then the rest goes":           {objects: []graph.Object{secret, widget}, deleted: []types.UID{"secret", "widget"}},
		"a suspension's record stays":  {objects: []graph.Object{record}, kept: []types.UID{"record"}},
		"a protected object keeps its tree": {
			objects: []graph.Object{object("Secret", "grandchild", child), child, protected, secret},
			deleted: []types.UID{"secret"}, kept: []types.UID{"child", "grandchild", "protected"},
		},
		"an unread owner may be protected": {
			objects: []graph.Object{object("Secret", "owned", widget), secret}, unlisted: "widgets.example.com",
			deleted: []types.UID{"secret"}, kept: []types.UID{"owned"},
		},
	} {
		contents := namespaces.Contents{Objects: c.objects}
		if c.unlisted != "" {
			contents.Unlisted = map[string]error{c.unlisted: assert.AnError}
		}
		pass := passOver(contents)
		var deleted []types.UID
		for _, o := range pass.Delete {
			deleted = append(deleted, o.UID)
		}
		assert.Equal(t, c.deleted, deleted, name)
		assert.Equal(t, c.kept, slices.Sorted(maps.Keys(pass.Kept)), name)
	}
}

func TestOnlyACompleteReadingIsEmpty(t *testing.T) {
	objects, unread := []graph.Object{object("Secret", "a")}, map[string]error{"secrets": assert.AnError}
	assert.True(t, passOver(namespaces.Contents{}).Empty)
	for _, contents := range []namespaces.Contents{{Objects: objects}, {Ignored: objects}, {Unlisted: unread}, {Undiscovered: unread}} {
		assert.False(t, passOver(contents).Empty, "%+v", contents)
	}
}

func TestConditionsChangeOnlyWithTheFacts(t *testing.T) {
	a, b := object("Secret", "a"), object("Secret", "b")
	a.Marks = &graph.Marks{Protected: true}
	var status corev1.NamespaceStatus
	describe := func(objects ...graph.Object) bool {
		return passOver(namespaces.Contents{Objects: objects}).Describe(&status, nil, now)
	}
	assert.True(t, describe(a, b))
	assert.Equal(t, "Secret shop/a is kept: it is protected", status.Conditions[2].Message)
	assert.Equal(t, "Secret has 2 left (a, b)", status.Conditions[3].Message)
	assert.False(t, describe(b, a))
	assert.True(t, describe(a))
}
