// Package inspect tests tree, plan, why, check, repair and snapshot on a real API server.
package inspect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/cli"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

type onControlPlane struct{ *testing.M }

func (m onControlPlane) Run() int { return world.Main(m.M) }

func TestMain(m *testing.M) {
	gc := func() { os.Exit(cli.Main()) }
	testscript.Main(onControlPlane{m}, map[string]func(){"gc": gc, "kubectl-gc": gc})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	kubectl := world.Program(t, "kubectl")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("KUBECONFIG", world.Plane.Kubeconfig)
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		env.Setenv("PATH", env.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(kubectl))
		return nil
	}})
}

// ask runs gc as an administrator in the world's namespace, and decodes its answer.
func ask[Report any](w *world.World, wantedExit int, args ...string) Report {
	w.T.Helper()
	return askAs[Report](w, world.Plane.Kubeconfig, wantedExit, args...)
}

func askAs[Report any](w *world.World, kubeconfig string, wantedExit int, args ...string) (report Report) {
	w.T.Helper()
	stdout, stderr, exit := world.RunGC(w.T, kubeconfig, append(args, "-n", w.Namespace, "-o", "json")...)
	require.Equal(w.T, wantedExit, exit, "%s%s", stdout, stderr)
	require.NoError(w.T, json.Unmarshal([]byte(stdout), &report), stdout)
	return report
}

func target(o world.Object) string { return o.Of.GroupResource().String() + "/" + o.GetName() }

func names(items []plan.Item) []string {
	found := []string{}
	for _, item := range items {
		found = append(found, item.Name)
	}
	return found
}

func kind(group, resource, name string, clusterScoped bool, body string) world.Kind {
	return world.Kind{
		GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource},
		Kind:                 name, ClusterScoped: clusterScoped, Body: body,
	}
}

// gone is a reference to an owner that has been deleted.
func gone(w *world.World, name string) metav1.OwnerReference {
	w.T.Helper()
	owner := w.Create(world.ConfigMap, name)
	w.Delete(owner, metav1.DeletePropagationBackground)
	return owner.Ref()
}

func record(w *world.World, name string, suspension annotations.Suspension) world.Object {
	w.T.Helper()
	meta, err := suspension.Record(w.Namespace, name)
	require.NoError(w.T, err)
	return w.CreateWith(kind(annotations.RecordKind.Group, "leases", annotations.RecordKind.Kind, false, ""), meta)
}
