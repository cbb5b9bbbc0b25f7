package controllers_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// A desk is where a person pastes what gc why prints into a shell. It knows every object of its test.
type desk struct {
	*world.World
	home    string
	objects []world.Object
	// The commands that gc why printed, in its order.
	cures, lastResorts []string
}

func newDesk(t *testing.T) *desk {
	d := &desk{World: world.New(t), home: t.TempDir()}
	d.add(world.ConfigMap, "", metav1.ObjectMeta{Name: "bystander"})
	return d
}

func clusterKind(group, resource, name string) world.Kind {
	k := kind(group, resource, name, "")
	k.ClusterScoped = true
	return k
}

func named(name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Finalizers: finalizers}
}

// add creates an object. In its name and its body, $NS is the namespace.
func (d *desk) add(of world.Kind, body string, meta metav1.ObjectMeta) world.Object {
	d.T.Helper()
	of.Body, meta.Name = strings.ReplaceAll(cmp.Or(body, of.Body), "$NS", d.Namespace), strings.ReplaceAll(meta.Name, "$NS", d.Namespace)
	o := d.CreateWith(of, meta)
	d.objects = append(d.objects, o)
	if of.ClusterScoped {
		d.T.Cleanup(func() { _ = d.API(o).Delete(context.Background(), o.GetName(), metav1.DeleteOptions{}) }) // most are gone
	}
	return o
}

func (d *desk) define(group, name string) world.Kind {
	plural := strings.ToLower(name) + "s"
	d.add(clusterKind("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition"), fmt.Sprintf(
		`"spec": {"group": %q, "scope": "Namespaced", "names": {"plural": %q, "kind": %q}, "versions": [{"name": "v1", "served": true,
		"storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}`,
		group, plural, name),
		metav1.ObjectMeta{Name: plural + "." + group, Annotations: map[string]string{"api-approved.kubernetes.io": "unapproved"}})
	d.Await("the kind is served", func() bool {
		_, _, exit := world.RunGC(d.T, world.Plane.Kubeconfig, "tree", plural+"."+group, "-n", d.Namespace)
		return exit == 0
	})
	return kind(group, plural, name, "")
}

func (d *desk) setStatus(o world.Object, status string) {
	d.T.Helper()
	_, err := d.API(o).Patch(d.T.Context(), o.GetName(), types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	require.NoError(d.T, err)
}

func (d *desk) field(o world.Object, path ...string) string {
	d.T.Helper()
	now := d.Get(o)
	require.NotNil(d.T, now, "%s is gone", o)
	value, _, err := unstructured.NestedFieldNoCopy(now.Object, path...)
	require.NoError(d.T, err)
	return fmt.Sprint(value)
}

func (d *desk) shell(command string) *exec.Cmd {
	shell := exec.CommandContext(d.T.Context(), "bash", "-o", "pipefail", "-c", command)
	path := []string{filepath.Dir(world.Program(d.T, "kubectl")), os.Getenv("PATH")}
	shell.Env = []string{"KUBECONFIG=" + world.Plane.Kubeconfig, "HOME=" + d.home, "PATH=" + strings.Join(path, string(os.PathListSeparator))}
	return shell
}

func (d *desk) paste(commands ...string) {
	d.T.Helper()
	for _, command := range commands {
		if args, ours := strings.CutPrefix(command, "gc "); ours {
			_, stderr, exit := world.RunGC(d.T, world.Plane.Kubeconfig, strings.Fields(args)...)
			require.Zero(d.T, exit, "%s\n%s", command, stderr)
			continue
		}
		output, err := d.shell(command).CombinedOutput()
		require.NoError(d.T, err, "%s\n%s", command, output)
	}
}

var printedCommand = regexp.MustCompile(`(?m)^  (?:Fix|Look)? +((?:kubectl|gc|helm) .*)$`)

func commandsIn(text string) (commands []string) {
	for _, match := range printedCommand.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(match[1], "kubectl logs") { // that takes a kubelet
			commands = append(commands, match[1])
		}
	}
	return commands
}

func (d *desk) ask(target string) string {
	d.T.Helper()
	answer, stderr, exit := world.RunGC(d.T, world.Plane.Kubeconfig, "why", target, "-n", d.Namespace, "--expand")
	require.Zero(d.T, exit, stderr)
	d.T.Log("\n" + answer)
	above, below, _ := strings.Cut(answer, "\nLast resort: ")
	d.cures, d.lastResorts = commandsIn(above), commandsIn(below)
	assert.NotContains(d.T, answer, "bystander")
	return answer
}

// onlyLost waits for the objects to go, and checks that every other one stays.
func (d *desk) onlyLost(lost ...world.Object) {
	d.T.Helper()
	d.AwaitGone(lost...)
	d.AssertAlive(slices.DeleteFunc(slices.Clone(d.objects), func(o world.Object) bool {
		return slices.ContainsFunc(lost, func(other world.Object) bool { return other.GetUID() == o.GetUID() })
	})...)
}
