package collector_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestAFaultAtStartUpEndsItWithOneLine(t *testing.T) {
	t.Parallel()
	malformed := filepath.Join(t.TempDir(), "malformed")
	require.NoError(t, os.WriteFile(malformed, []byte("clusters: ["), 0o600))
	missing, good := filepath.Join(t.TempDir(), "missing"), world.Plane.Kubeconfig
	wrongToken, wrongAuthority := rest.AnonymousClientConfig(world.Plane.Config), rest.CopyConfig(world.Plane.Config)
	wrongToken.BearerToken = "wrong"
	wrongAuthority.CAData = world.NewProxy(t, world.Plane.Config).Config.CAData

	for name, test := range map[string]struct {
		kubeconfig string
		args       []string
		says       string
	}{
		"no kubeconfig":        {missing, nil, "no cluster is configured"},
		"a missing file":       {good, []string{"--kubeconfig", missing}, missing + ": no such file"},
		"a malformed file":     {malformed, nil, "load the kubeconfig: .*" + malformed},
		"an unknown context":   {good, []string{"--context", "other"}, "load the kubeconfig: .*other"},
		"a wrong token":        {world.WriteKubeconfig(t, wrongToken), nil, "cannot log in to the API server: .*credentials"},
		"an untrusted server":  {world.WriteKubeconfig(t, wrongAuthority), nil, "cannot log in to the API server: .*certificate"},
		"a malformed resource": {good, []string{"--ignore-resource", "a/b"}, `cannot ignore "a/b"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gc := world.StartGC(t, test.kubeconfig, append([]string{"run", "--log-level=warn", "--namespace=unused"}, test.args...)...)
			assert.Equal(t, 2, gc.Wait())
			assert.Regexp(t, "^gc: .*"+test.says+".*\n$", gc.Stderr.String())
			assert.Empty(t, gc.Stdout.String())
		})
	}
}

func TestAServerThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	const waiting = "waiting for the API server"
	s := newStage(t)
	comeBack := s.proxy.GoDown()
	gc := s.startProcess()
	assert.NotContains(t, gc.AwaitLog("level=WARN", waiting), "deadline exceeded", "the line hides the cause")
	assert.False(t, gc.Stderr.Has("msg=ready"))
	comeBack()
	gc.AwaitReady()
	assert.Len(t, gc.Stderr.Lines(waiting), 1)
	s.checkBackgroundGoesOn()

	comeBack = s.proxy.GoDown()
	s.Await("gc says that the server went away", func() bool { return len(gc.Stderr.Lines(waiting)) > 1 })
	gone, orphaning := s.Create(world.Secret, "gone"), s.Create(world.Secret, "orphaning")
	doomed, freed := s.Create(world.ConfigMap, "doomed", gone.Ref()), s.Create(world.ConfigMap, "freed", orphaning.Ref())
	s.Delete(gone, background)
	s.Delete(orphaning, orphan)
	assert.Len(t, gc.Stderr.Lines("level=WARN"), 2, "one line for each outage")
	comeBack()
	s.AwaitGone(doomed, orphaning)
	s.assertFreed(freed)
}

func TestSIGTERMEndsItCleanly(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(*scene) *world.Process{
		"while it is idle": func(s *scene) *world.Process { return s.startProcess().AwaitReady() },
		"while it waits for the server": func(s *scene) *world.Process {
			s.proxy.GoDown()
			gc := s.startProcess()
			gc.AwaitLog("waiting for the API server")
			return gc
		},
		"while a write hangs": func(s *scene) *world.Process {
			s.proxy.Stall(steps)
			s.Delete(s.Create(world.Secret, "owner"), foreground)
			gc := s.startProcess()
			s.awaitRequests(1, steps)
			return gc
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gc := reach(newStage(t))
			assert.Equal(t, 0, gc.Terminate())
			assert.Regexp(t, "msg=stopped\n$", gc.Stderr.String())
		})
	}
}

func TestEachStepIsOneLineWithItsReason(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	owner := s.Create(world.Secret, "owner")
	dependent := s.Create(world.ConfigMap, "dependent", owner.Blocking())
	gc := s.startProcess("--log-format=json")
	gc.AwaitLog(`"msg":"ready"`)
	s.Delete(owner, foreground)
	gc.AwaitLog("remove finalizer")
	require.Equal(t, 0, gc.Terminate())

	type step struct{ Msg, Object, UID, Policy, Finalizer, Reason string }
	var logged []step
	for _, line := range gc.Stderr.Lines() {
		var one step
		if require.NoError(t, json.Unmarshal([]byte(line), &one), line); one.Reason != "" {
			logged = append(logged, one)
		}
	}
	assert.ElementsMatch(t, []step{
		{
			Msg: "delete", Object: "ConfigMap " + s.Namespace + "/dependent", UID: string(dependent.GetUID()), Policy: "Background",
			Reason: "owner Secret " + s.Namespace + "/owner is being deleted in the foreground",
		},
		{
			Msg: "remove finalizer", Object: "Secret " + s.Namespace + "/owner", UID: string(owner.GetUID()), Finalizer: "foregroundDeletion",
			Reason: "no dependent blocks it",
		},
	}, logged)
}

func TestTheDemoNeedsNoCluster(t *testing.T) {
	t.Parallel()
	stdout, stderr, exitCode := world.RunGC(t, filepath.Join(t.TempDir(), "missing"), "demo", "--cascade=orphan")
	assert.Equal(t, 0, exitCode)
	assert.Empty(t, stderr)
	assert.Contains(t, stdout, "5 of 5 were kept")
	assert.NotContains(t, stdout, "\x1b", "a pipe gets no colour")
}
