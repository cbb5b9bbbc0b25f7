package graceful

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const (
	loudNotice  = "This answer is partial."
	quietNotice = "Hidden from you"
)

var podTemplate = v1Kind("", "PodTemplate", false, `"template": {"spec": {"containers": [{"name": "c", "image": "none"}]}}`)

// acceptOthersKinds accepts the custom kinds that parallel tests define, and no tenant may read.
const acceptOthersKinds = "--accept-unread=*.example.com,*.fluxcd.io"

func TestATenantIsWarnedOnlyOfWhatCouldChangeTheAnswer(t *testing.T) {
	s := stageOf(t, world.Tenant)
	f := s.family(world.Object.Blocking)
	s.Create(v1Kind("apps", "Deployment", false, "%s", replicaSet.Body), "web")
	for _, args := range [][]string{{"tree"}, {"check"}, {"why", "cm/root"}, {"plan", "cm/root", "deploy/web", "--fail-on=data-loss,breaks,hangs"}} {
		out := s.gc(append(args, acceptOthersKinds)...).Stdout
		assert.False(t, out.Has(loudNotice), "%s:\n%s", args, out)
		assert.Len(t, out.Lines(quietNotice, "PodTemplate", "CSIStorageCapacity"), 1, "%s:\n%s", args, out)
	}
	// A webhook, which no tenant may read, could call a Service.
	s.Create(v1Kind("", "Service", false, `"spec": {"clusterIP": "None"}`), "web")
	assert.Contains(t, s.exits(1, "plan", "svc/web", "--fail-on=breaks", acceptOthersKinds).Stderr.String(), "--accept-unread=elsewhere")
	s.gc("plan", "svc/web", "--fail-on=breaks,hangs", acceptOthersKinds, "--accept-unread=elsewhere")

	accepting := s.command("plan", "cm/root")
	accepting.Cmd.Env = append(accepting.Cmd.Env, "CASCADEGC_ACCEPT_UNREAD=*")
	require.Zero(t, accepting.Start().Wait())
	assert.False(t, accepting.Stdout.Has("PodTemplate"))

	// A custom kind could be anywhere in the tree, but cannot keep an object that nobody has deleted.
	widget, _ := s.Define("v1")
	refused := s.exits(1, "plan", "cm/root", "--fail-on=hangs", "--accept-unread=elsewhere", "--expand")
	assert.True(t, refused.Stdout.Has(loudNotice, "Widget."+widget.Group), refused.Stdout.String())
	assert.False(t, s.gc("why", "cm/root").Stdout.Has(loudNotice))
	s.gc("plan", "cm/root", "--fail-on=hangs", acceptOthersKinds)

	template := s.Create(podTemplate, "template", f.root.Ref())
	s.Create(world.Secret, "below", template.Ref())
	assert.True(t, s.exits(1, "plan", "cm/root", "--fail-on=breaks", acceptOthersKinds).Stdout.Has(loudNotice, "PodTemplate"),
		"now a hidden kind is known to own something")
	s.gc("plan", "cm/root", "--fail-on=breaks", acceptOthersKinds, "--accept-unread=podtemplates")
	assert.Contains(t, s.exits(2, "tree", "--accept-unread=").Stderr.String(), "is not a type")
}

func TestTheTenantRoleAggregates(t *testing.T) {
	s := parallelStage(t)
	world.StartControllers(t, "clusterrole-aggregation")
	out, err := exec.CommandContext(t.Context(), world.Program(t, "kubectl"),
		"--kubeconfig", world.Plane.Kubeconfig, "--cache-dir", t.TempDir(), "apply", "-k", "../../deploy/tenants").CombinedOutput()
	require.NoError(t, err, string(out))
	s.Create(world.ConfigMap, "root")
	for _, role := range []string{"admin", "edit", "view"} {
		user := role + "-in-" + s.Namespace
		s.Bind(user, s.Namespace, role, "list", "podtemplates")
		s.Await("the built-in rules are aggregated too", func() bool {
			return s.May(user, s.Namespace, "list", "configmaps") && (role != "admin" || s.May(user, s.Namespace, "list", "secrets"))
		})
		s.kubeconfig = s.KubeconfigOf(user)
		var hidden []string
		for _, gap := range s.planOf("cm/root", acceptOthersKinds).Partial {
			if !gap.Accepted {
				hidden = append(hidden, gap.Kind)
			}
		}
		withheld := map[string][]string{"edit": {"Role", "RoleBinding"}, "view": {"Role", "RoleBinding", "Secret"}}
		assert.ElementsMatch(t, withheld[role], hidden, role)
	}
}

// TestEachAccountGetsThroughADay runs each of the everyday commands once.
func TestEachAccountGetsThroughADay(t *testing.T) {
	for _, account := range world.Accounts() {
		t.Run(string(account), func(t *testing.T) {
			s := stageOf(t, account)
			s.collect()
			root := s.Create(world.ConfigMap, "root")
			held := s.Held(world.Secret, "held", []string{world.Hold}, root.Blocking())
			run := func(code int, line, want string) {
				t.Helper()
				p := s.exits(code, append(strings.Fields(line), acceptOthersKinds)...)
				said := p.Stdout.String() + p.Stderr.String()
				assert.Contains(t, said, want, line)
				if account != world.Admin { // who may stumble on a kind that a parallel test is removing
					assert.NotContains(t, said, loudNotice, line)
				}
			}
			run(0, "tree cm/root", "Secret/held")
			run(0, "plan cm/root", "Secret/held")
			run(0, "check", "")
			run(0, "suspend cm/root", "root")
			run(0, "resume cm/root --dry-run=server", "root")
			run(0, "resume cm/root", "Resumed")
			s.gc("stop", "cm/root")
			s.AwaitTerminating(held)
			run(1, "wait cm/root --timeout=1s", world.Hold)
			s.Release(held)
			run(0, "wait cm/root", "")
			assert.Nil(t, s.Get(root))
		})
	}
}

func TestATenantIsToldWhichRightHidesTheCause(t *testing.T) {
	s := stageOf(t, world.Tenant)
	s.collect()
	root := s.Create(world.ConfigMap, "root")
	hidden := s.Held(podTemplate, "hidden", []string{world.Hold}, root.Blocking())
	s.gc("stop", "cm/root")
	s.AwaitTerminating(hidden)

	said := s.exits(1, "wait", "cm/root", "--timeout=1s", acceptOthersKinds).Stdout
	assert.Contains(t, said.String(), "list podtemplates -n "+s.Namespace)
	assert.True(t, said.Has(loudNotice, "PodTemplate"), said.String())
	assert.Len(t, said.Lines("Cause"), 1, "it guesses at no other cause")
}
