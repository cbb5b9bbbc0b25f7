package graceful

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

func TestDeleteWaitsForTheWholeTree(t *testing.T) {
	for _, policy := range []string{"background", "foreground"} {
		t.Run(policy, func(t *testing.T) {
			s := anyonesStage(t)
			s.collect()
			f := s.family(world.Object.Ref)
			other := s.Create(world.ConfigMap, "other")
			shared := s.Create(world.ConfigMap, "shared", f.child.Ref(), other.Ref())

			p := s.start("delete", "cm/root", "--cascade", policy, "--grace-period=5", "--wait")
			p.AwaitLog("2 of 3 gone", "/pod")
			assert.EqualValues(t, ownGrace, s.grace(f.pod), "the raw DELETE's grace period reaches only the target")
			require.True(t, p.Running())
			s.finish(f.pod)
			assert.Zero(t, p.Wait())
			assert.Contains(t, p.Stdout.String(), "3 objects gone")
			assert.NotContains(t, p.Stderr.String(), "\r")
			s.AssertAlive(shared)
		})
	}
	t.Run("orphan", func(t *testing.T) {
		s := anyonesStage(t)
		s.collect()
		f := s.family(world.Object.Blocking)
		s.gc("delete", "cm/root", "--cascade=orphan", "--wait")
		assert.Nil(t, s.Get(f.root))
		assert.Empty(t, s.Get(f.child).GetOwnerReferences())
		s.AssertAlive(f.child, f.pod)
	})
}

func TestATimeoutSaysWhy(t *testing.T) {
	s := anyonesStage(t)
	c := s.collect()
	root := s.Create(world.ConfigMap, "root")
	held := s.Held(world.Secret, "held", []string{world.Hold}, s.Create(world.Secret, "child", root.Ref()).Ref())
	s.gc("delete", "cm/root")
	c.AwaitSettled()

	p := s.exits(1, "wait", "cm/root", "--timeout=1s")
	assert.Contains(t, p.Stderr.String(), "timed out after 1s")
	assert.Contains(t, p.Stdout.String(), "The finalizer "+world.Hold+" has not been removed")
	s.Release(held)
	s.gc("wait", "cm/root")
}

func TestWaitFollowsADeletionThatStartsLater(t *testing.T) {
	s := anyonesStage(t)
	s.collect()
	f := s.family(world.Object.Ref)
	p := s.start("wait", "cm/root")
	p.AwaitLog("0 of 3 gone")

	late := s.Held(world.ConfigMap, "late", []string{world.Hold}, s.Create(world.Secret, "later", f.root.Ref()).Ref())
	s.Delete(f.root, metav1.DeletePropagationBackground)
	s.Create(world.ConfigMap, "root")
	s.finish(f.pod)
	p.AwaitLog("4 of", "/late")
	s.Release(late)
	assert.Zero(t, p.Wait())
}

func TestWaitWithASelectorCoversWhatItsTargetsLeft(t *testing.T) {
	s := anyonesStage(t)
	s.collect()
	labels := map[string]string{"app": "web"}
	root := s.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "root", Labels: labels})
	pod := s.CreateWith(world.BoundPod, metav1.ObjectMeta{
		Name: "pod", Labels: labels, OwnerReferences: []metav1.OwnerReference{s.Create(world.Secret, "child", root.Ref()).Ref()},
	})
	s.gc("delete", "cm", "-l", "app=web")
	s.AwaitTerminating(pod)
	assert.Contains(t, s.gc("delete", "cm", "-l", "app=web", "--wait").Stderr.String(), "an earlier deletion has left 1 object")
	for _, args := range [][]string{{"cm"}, {"cm", "-l", "app=web"}, {"all", "-l", "app=none"}} {
		assert.Contains(t, s.exits(1, append([]string{"wait", "--timeout=1s"}, args...)...).Stdout.String(), "Pod/pod", args)
	}

	straggler := s.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "straggler", Labels: labels})
	p := s.start("wait", "cm", "-l", "app=web")
	p.AwaitLog("0 of 2 gone")
	s.Delete(straggler, metav1.DeletePropagationBackground)
	s.finish(pod)
	assert.Zero(t, p.Wait())
}

func TestSeveralTargetsAndSelectors(t *testing.T) {
	s := anyonesStage(t)
	a, b, spared := s.Create(world.ConfigMap, "a"), s.Create(world.Secret, "b"), s.Create(world.ConfigMap, "spared")
	labelled := s.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "labelled", Labels: map[string]string{"tier": "old"}})

	s.gc("delete", "cm/a", "cm/missing", "secret/b", "cm/a", "--ignore-not-found")
	s.gc("delete", "cm", "-l", "tier=old")
	s.gc("stop", "cm/missing", "--ignore-not-found", "--wait")
	s.AwaitGone(a, b, labelled)
	s.AssertAlive(spared)
}

func TestWhatIsRefusedOrADryRunChangesNothing(t *testing.T) {
	s := anyonesStage(t)
	f := s.family(world.Object.Blocking)
	protected := s.CreateWith(world.ConfigMap, metav1.ObjectMeta{Name: "vault", Annotations: map[string]string{annotations.Protect: "true"}})
	for message, args := range map[string][]string{
		"background, foreground and orphan":     {"delete", "cm/root", "--cascade=true"},
		"configmap/root":                        {"delete", "cm/root", "cm/roof"},
		"name the objects":                      {"delete", "cm"},
		"is empty":                              {"delete", "cm", "-l", ""},
		"protected by the annotation":           {"cancel", "cm/root", "cm/vault", "--yes"},
		"whole number of seconds":               {"stop", "cm/root", "--grace-period=-5"},
		"--timeout cannot be negative":          {"stop", "cm/root", "--timeout=-1s"},
		"--force-after cannot be negative":      {"stop", "cm/root", "--force-after=-1s"},
		"helm uninstall shop -n " + s.Namespace: {"delete", "helm/shop"},
	} {
		assert.Contains(t, s.exits(2, args...).Stderr.String(), message)
	}
	assert.Contains(t, s.gc("stop", "cm/root", "--dry-run").Stdout.String(), "Pod/pod")
	for _, o := range []world.Object{f.root, protected} {
		assert.Equal(t, o.GetResourceVersion(), s.Get(o).GetResourceVersion())
	}
}

// as gives the stage a user who may read the namespace and use the verbs on ConfigMaps and Pods.
func (s stage) as(verbs string) stage {
	rbac := schema.GroupVersion{Group: "rbac.authorization.k8s.io", Version: "v1"}
	s.Create(world.Kind{GroupVersionResource: rbac.WithResource("roles"), Kind: "Role", Body: fmt.Sprintf(`"rules": [
		{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
		{"apiGroups": [""], "resources": ["configmaps", "pods"], "verbs": [%s]}]`, verbs)}, "tenant")
	s.Create(world.Kind{GroupVersionResource: rbac.WithResource("rolebindings"), Kind: "RoleBinding", Body: fmt.Sprintf(
		`"roleRef": {"kind": "Role", "name": "tenant"}, "subjects": [{"kind": "User", "name": %q}]`, s.Namespace)}, "tenant")
	user, err := world.Plane.Env.AddUser(envtest.User{Name: s.Namespace}, world.Plane.Config)
	require.NoError(s.T, err)
	kubeconfig, err := user.KubeConfig()
	require.NoError(s.T, err)
	s.kubeconfig = filepath.Join(s.T.TempDir(), "kubeconfig")
	require.NoError(s.T, os.WriteFile(s.kubeconfig, kubeconfig, 0o600))
	s.Await("the role takes effect", func() bool { return s.start("tree").Wait() == 0 })
	return s
}

func TestAWaitThatCannotWorkDeletesNothing(t *testing.T) {
	s := newStage(t).as(`"delete"`)
	t.Parallel()
	root := s.Create(world.ConfigMap, "root") // a UID could be anywhere, and the user may watch only here
	assert.Contains(t, s.exits(2, "delete", "uid/"+string(root.GetUID()), "--wait").Stderr.String(), "nothing was deleted: cannot follow")
	s.AssertAlive(root)
}

func TestARefusedDeleteLeavesNoRecord(t *testing.T) {
	s := newStage(t).as(`"patch"`) // envtest adds users one at a time
	t.Parallel()
	root := s.Create(world.ConfigMap, "root")
	assert.Contains(t, s.exits(2, "cancel", "cm/root").Stderr.String(), "forbidden")
	assert.Empty(t, s.Get(root).GetAnnotations())
}

func TestTheRightToDeleteIsEnoughToCancel(t *testing.T) {
	s := newStage(t).as(`"delete"`)
	t.Parallel()
	s.collect()
	pod := s.Create(world.BoundPod, "pod", s.Create(world.ConfigMap, "root").Blocking())
	s.start("cancel", "cm/root", "--wait").AwaitLog("could not be recorded")
	s.awaitGrace(pod, 1)
}

func TestATenantDeletesNoDependentWhileASuspensionCouldBeHiddenFromIt(t *testing.T) {
	s := newStage(t).as(`"patch", "delete"`)
	t.Parallel()
	root := s.Create(world.ConfigMap, "root")
	alive, terminating := s.Create(world.BoundPod, "alive", root.Blocking()), s.Create(world.BoundPod, "terminating", root.Blocking())
	s.Delete(terminating, metav1.DeletePropagationBackground)
	assert.Contains(t, s.gc("cancel", "cm/root").Stderr.String(), "may be suspended")
	s.AssertAlive(alive)
	assert.EqualValues(t, 1, s.grace(terminating))
}

// terminal is gc with a person in front of it.
type terminal struct {
	*world.Process
	keyboard io.Writer
	screen   *world.Output
}

func (s stage) atTerminal(args ...string) terminal {
	ours, theirs, err := pty.Open()
	require.NoError(s.T, err)
	defer theirs.Close()
	s.T.Cleanup(func() { ours.Close() })
	term := terminal{s.command(args...), ours, &world.Output{}}
	term.Cmd.Stdin, term.Cmd.Stdout, term.Cmd.Stderr = theirs, theirs, theirs
	term.Cmd.Env = append(term.Cmd.Env, "NO_COLOR=1")
	term.Start()
	go func() { _, _ = io.Copy(term.screen, ours) }()
	return term
}

func (s stage) awaitOnScreen(term terminal, text string) {
	s.T.Helper()
	s.Await("the screen shows "+text, func() bool { return term.screen.Has(text) })
}

func TestATerminalIsAskedWhenDataIsAtStake(t *testing.T) {
	const question = "[y/N]"
	s := anyonesStage(t)
	s.collect()
	root := s.Create(world.ConfigMap, "root")
	s.Create(claim, "data", root.Ref())

	declined := s.atTerminal("delete", "cm/root")
	s.awaitOnScreen(declined, question)
	assert.Contains(t, declined.screen.String(), "PersistentVolumeClaim/data")
	fmt.Fprintln(declined.keyboard)
	assert.Equal(t, 1, declined.Wait())
	s.AssertAlive(root)

	overtaken := s.atTerminal("delete", "cm/root")
	s.awaitOnScreen(overtaken, question)
	s.Delete(root, metav1.DeletePropagationBackground)
	root = s.Create(world.ConfigMap, "root")
	fmt.Fprintln(overtaken.keyboard, "y")
	assert.Equal(t, 2, overtaken.Wait())
	s.awaitOnScreen(overtaken, "replaced")
	assert.Equal(t, root.GetResourceVersion(), s.Get(root).GetResourceVersion(), "only the UID that was planned is deleted")

	s.Create(claim, "more-data", root.Ref())
	unasked := s.atTerminal("delete", "cm/root", "--yes", "--wait")
	s.awaitOnScreen(unasked, "█")
	assert.NotContains(t, unasked.screen.String(), question)
	s.AwaitGone(root)
}
