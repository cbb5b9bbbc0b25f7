// Package undo_test deletes objects on a real API server, and brings them back with gc undo.
package undo_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

func kind(group, resource, name, body string) world.Kind {
	return world.Kind{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, Kind: name, Body: body}
}

func with(k world.Kind, body string) world.Kind {
	k.Body = body
	return k
}

// stage is a namespace in which gc is run.
type stage struct {
	*world.World
	kubeconfig string
}

func newStage(t *testing.T) stage { return stage{world.New(t), world.Plane.Kubeconfig} }

// collected is a parallel test's stage, with a collector of its own.
func collected(t *testing.T) (stage, *world.Collector) {
	t.Parallel()
	s := newStage(t)
	return s, s.Collect(world.Plane.Config, collector.Options{})
}

func (s stage) through(proxy *world.Proxy) stage {
	s.kubeconfig = world.WriteKubeconfig(s.T, proxy.Config)
	return s
}

func (s stage) start(args ...string) *world.Process {
	return world.StartGC(s.T, s.kubeconfig, append(args, "-n", s.Namespace)...)
}

// exits runs gc to its end.
func (s stage) exits(code int, args ...string) *world.Process {
	s.T.Helper()
	p := s.start(args...)
	require.Equal(s.T, code, p.Wait(), "gc %q printed:\n%s", args, p.Stdout)
	s.T.Logf("gc %s\n%s%s", strings.Join(args, " "), p.Stderr, p.Stdout)
	return p
}

func (s stage) gc(args ...string) *world.Output {
	s.T.Helper()
	return s.exits(0, args...).Stdout
}

func target(o world.Object) string { return o.Of.GroupResource().String() + "/" + o.GetName() }

func (s stage) undo(o world.Object, flags ...string) *world.Output {
	s.T.Helper()
	return s.gc(append([]string{"undo", target(o), "--yes"}, flags...)...)
}

func (s stage) list(kinds ...world.Kind) (objects []world.Object) {
	s.T.Helper()
	for _, k := range kinds {
		list, err := s.Client.Resource(k.GroupVersionResource).Namespace(s.Namespace).List(s.T.Context(), metav1.ListOptions{})
		require.NoError(s.T, err)
		for i := range list.Items {
			objects = append(objects, world.Object{Unstructured: &list.Items[i], Of: k})
		}
	}
	return objects
}

func (s stage) awaitCount(n int, k world.Kind) (objects []world.Object) {
	s.T.Helper()
	s.Await("there are as many of "+k.Kind+" as expected", func() bool {
		objects = s.list(k)
		return len(objects) == n
	})
	return objects
}

// holder is the object that has the name of another now.
func (s stage) holder(o world.Object) world.Object {
	s.T.Helper()
	now, err := s.API(o).Get(s.T.Context(), o.GetName(), metav1.GetOptions{})
	require.NoError(s.T, err)
	return world.Object{Unstructured: now, Of: o.Of}
}

func (s stage) patch(o world.Object, patch string, subresources ...string) {
	s.T.Helper()
	_, err := s.API(o).Patch(s.T.Context(), o.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	require.NoError(s.T, err)
}

func text(o world.Object, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}

// A likeness is what an undo has to keep of an object.
type likeness struct {
	Content             map[string]any // but for the metadata and the status
	Labels, Annotations map[string]string
	Finalizers          []string
	// Owners has the kind and name of each owner in place of its UID. A dangling reference has nothing there.
	Owners []metav1.OwnerReference
}

// picture is the likeness of each object of those kinds, which must include their owners'.
func (s stage) picture(kinds ...world.Kind) map[string]likeness {
	s.T.Helper()
	objects, names := s.list(kinds...), map[types.UID]types.UID{}
	for _, o := range objects {
		names[o.GetUID()] = types.UID(o.String())
	}
	picture := map[string]likeness{}
	for _, o := range objects {
		l := likeness{Content: o.Object, Labels: o.GetLabels(), Annotations: map[string]string{}, Finalizers: o.GetFinalizers()}
		maps.Copy(l.Annotations, o.GetAnnotations())
		maps.DeleteFunc(l.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, annotations.Prefix+"restored-") })
		for _, ref := range o.GetOwnerReferences() {
			ref.UID = names[ref.UID]
			l.Owners = append(l.Owners, ref)
		}
		slices.SortFunc(l.Owners, func(a, b metav1.OwnerReference) int { return cmp.Compare(a.UID, b.UID) })
		picture[o.String()] = l
		delete(l.Content, "metadata")
		delete(l.Content, "status")
	}
	return picture
}
