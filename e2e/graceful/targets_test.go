package graceful

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func manifest(kind, namespace, name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {namespace: %q, name: %q}\n", kind, namespace, name)
}

// piped runs gc with manifests on its standard input, and no -n unless the arguments have one.
func (s stage) piped(code int, manifests string, args ...string) *world.Process {
	s.T.Helper()
	p := world.Command(s.T, s.kubeconfig, append(args, "--manifests", "-")...)
	p.Cmd.Stdin = strings.NewReader(manifests)
	require.Equal(s.T, code, p.Start().Wait(), "gc %q printed:\n%s%s", args, p.Stdout, p.Stderr)
	return p
}

func TestManifestsAreDeletedWholeOrNotAtAll(t *testing.T) {
	s, elsewhere := parallelStage(t), world.New(t)
	here, there := s.Create(world.ConfigMap, "here"), elsewhere.Create(world.Secret, "there")
	namesakes := []world.Object{s.Create(world.Secret, "there"), s.Create(world.Secret, "here")}
	both := manifest("ConfigMap", s.Namespace, "here") + manifest("Secret", elsewhere.Namespace, "there")

	assert.Contains(t, s.piped(2, both, "delete", "-n", s.Namespace).Stderr.String(), "which -n names")
	assert.Contains(t, s.piped(2, both+"---\nkind: [", "delete").Stderr.String(), "not valid YAML")
	both += manifest("Secret", s.Namespace, "never") + "---\n{apiVersion: example.com/v1, kind: Uninstalled, metadata: {name: a}}"
	assert.Contains(t, s.piped(2, both, "delete").Stderr.String(), "not found: Secret "+s.Namespace+"/never")
	s.AssertAlive(here, there)

	s.piped(0, both, "delete", "--ignore-not-found")
	s.AwaitGone(here, there)
	s.AssertAlive(namesakes...)

	left := elsewhere.Held(world.Secret, "left", []string{world.Hold}, there.Ref())
	assert.Contains(t, s.piped(1, both, "wait", "--timeout=1s").Stdout.String(), "left")
	elsewhere.Release(left)
}

func TestAKustomizationIsBuiltFirst(t *testing.T) {
	s, folder := anyonesStage(t), t.TempDir()
	base, built := s.Create(world.ConfigMap, "web"), s.Create(world.ConfigMap, "test-web")
	run := func(code int, path string) string {
		p := s.command("delete", "-k", folder)
		p.Cmd.Env = append(p.Cmd.Env, "PATH="+path)
		require.Equal(t, code, p.Start().Wait(), p.Stderr.String())
		return p.Stderr.String()
	}
	withKubectl := filepath.Dir(world.Program(t, "kubectl"))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte("namePrefix: test-\nresources: [web.yaml]"), 0o600))
	assert.Contains(t, run(2, folder), "needs kubectl or kustomize")
	assert.Contains(t, run(2, withKubectl), "web.yaml")

	require.NoError(t, os.WriteFile(filepath.Join(folder, "web.yaml"), []byte(manifest("ConfigMap", s.Namespace, "web")), 0o600))
	run(0, withKubectl)
	s.AwaitGone(built)
	s.AssertAlive(base)
}

func TestTheServerMatchesFields(t *testing.T) {
	unbound := world.BoundPod
	unbound.Body = `"spec": {"containers": [{"name": "c", "image": "none"}]}`
	s, elsewhere := anyonesStage(t), world.New(t)
	bound, pending, other := s.Create(world.BoundPod, "bound"), s.Create(unbound, "pending"), elsewhere.Create(unbound, "pending")

	assert.Contains(t, s.exits(2, "delete", "pods", "--field-selector=spec.node=").Stderr.String(), "field label not supported")
	s.gc("delete", "pods", "--field-selector=spec.nodeName=")
	s.AwaitGone(pending)
	s.AssertAlive(bound, other)

	s.gc("delete", "pods", "--all", "--grace-period=0")
	s.AwaitGone(bound)
	s.AssertAlive(other)
}
