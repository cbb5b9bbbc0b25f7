package undo_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// compact makes etcd forget all before now, so no other test may be running.
func (s stage) compact() {
	s.T.Helper()
	now := s.Create(kind("", "podtemplates", "PodTemplate", `"template": {"spec": {"containers": [{"name": "c", "image": "none"}]}}`), "now")
	request, err := http.NewRequestWithContext(s.T.Context(), http.MethodPost,
		world.Plane.Env.ControlPlane.Etcd.URL.JoinPath("v3/kv/compaction").String(),
		strings.NewReader(fmt.Sprintf(`{"revision": %q, "physical": true}`, now.GetResourceVersion())))
	require.NoError(s.T, err)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(s.T, err)
	defer reply.Body.Close()
	require.Equal(s.T, http.StatusOK, reply.StatusCode)
}

// A server that has just started has nothing in its watch cache, so only etcd remembers.
func TestTheWindowCloses(t *testing.T) {
	s := newStage(t)
	c := s.Collect(world.Plane.Config, collector.Options{})
	f := s.family()
	before, file := s.familyPicture(), filepath.Join(t.TempDir(), "saved.json")
	for i := range 10 { // lists miss an object that lived for less than a sixty-fourth of the past
		s.Create(world.ClusterRole, fmt.Sprint(i))
	}
	s.fell(f)
	c.Stop()
	config, stop, err := world.Plane.StartSecondServer()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stop()) })
	s.kubeconfig = world.WriteKubeconfig(t, config)

	assert.True(t, s.gc("undo", target(f.root), "--save", file).Has("restore", "leaf"))
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	s.compact()
	assert.True(t, s.exits(1, "undo", target(f.root), "--yes").Stderr.Has("the window has closed", "a backup"))
	assert.Empty(t, s.familyPicture())

	s.gc("undo", "-f", file, "--yes")
	assert.Equal(t, before, s.familyPicture())
}

func TestHalfATreeIsRestoredOnlyIfAskedFor(t *testing.T) {
	s, _ := collected(t)
	f := s.family()
	s.fell(f)
	proxy := world.NewProxy(t, world.Plane.Config)
	past := func(r world.Request) bool { return r.Query.Get("resourceVersion") != "" }
	proxy.Inject(world.Match(past).Of(world.ConfigMap), world.Refuse(http.StatusGone, metav1.StatusReasonExpired))
	s = s.through(proxy)

	assert.True(t, s.exits(1, "undo", target(f.root), "--yes").Stdout.Has("ConfigMap", "no longer has"))
	assert.Empty(t, s.familyPicture())
	assert.True(t, s.undo(f.root, "--partial").Has("This answer is partial."))
	assert.Len(t, s.familyPicture(), 2)
}

func TestAKindThatFailsHoldsTheUndoBack(t *testing.T) {
	s, _ := collected(t)
	f := s.family()
	s.fell(f)
	proxy := world.NewProxy(t, world.Plane.Config)
	proxy.Inject(world.Any(world.List).Of(world.ConfigMap), world.Refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError))

	assert.True(t, s.through(proxy).exits(1, "undo", target(f.root), "--yes").Stdout.Has("--partial"))
	assert.Empty(t, s.familyPicture())
}

func TestASilentWatchIsNotTakenForAnEmptyPast(t *testing.T) {
	s, _ := collected(t)
	f := s.family()
	s.fell(f)
	proxy := world.NewProxy(t, world.Plane.Config)
	watches := world.Any(world.Watch).Of(world.Secret)
	var stalled atomic.Bool
	proxy.Inject(watches, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Get("resourceVersion") != "1" && stalled.CompareAndSwap(false, true) {
			w.Header().Set("Content-Type", "application/json") // as from a server so busy that the time ran out
			return
		}
		server.ServeHTTP(w, r)
	})

	s.through(proxy).undo(f.root)
	assert.True(t, stalled.Load())
	assert.Len(t, s.familyPicture(), 3)
}

func TestATenantNeedsOnlyItsOwnRights(t *testing.T) {
	s, _ := collected(t)
	const rbac = "rbac.authorization.k8s.io"
	s.Create(kind(rbac, "roles", "Role", `"rules": [{"apiGroups": [""], "resources": ["secrets", "serviceaccounts", "configmaps"],
		"verbs": ["get", "list", "watch", "create", "patch"]}]`), "tenant")
	s.Create(kind(rbac, "rolebindings", "RoleBinding",
		fmt.Sprintf(`"roleRef": {"kind": "Role", "name": "tenant"}, "subjects": [{"kind": "User", "name": %q}]`, s.Namespace)), "tenant")
	user, err := world.Plane.Env.AddUser(envtest.User{Name: s.Namespace}, world.Plane.Config)
	require.NoError(t, err)
	s.kubeconfig = world.WriteKubeconfig(t, user.Config())
	s.Await("the role takes effect", func() bool { return s.start("tree").Wait() == 0 })
	f := s.family()
	before := s.familyPicture()
	s.fell(f)

	assert.True(t, s.undo(f.root).Has("you are not allowed to list it"))
	assert.Equal(t, before, s.familyPicture())
}

func TestABadFileOrTargetChangesNothing(t *testing.T) {
	s, _ := collected(t)
	f := s.family()
	s.fell(f)
	folder := t.TempDir()
	good, altered, notes := filepath.Join(folder, "good"), filepath.Join(folder, "altered"), filepath.Join(folder, "notes")
	s.gc("undo", target(f.root), "--save", good)
	saved, err := os.ReadFile(good)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(altered, []byte(strings.Replace(string(saved), "teal", "pink", 1)), 0o600))
	require.NoError(t, os.WriteFile(notes, []byte("my notes"), 0o600))

	for complaint, args := range map[string][]string{
		"checksum":           {"-f", altered},
		"not saved by":       {"-f", notes},
		"another deletion":   {"-f", good, target(f.leaf)},
		"is not overwritten": {target(f.root), "--save", notes},
		"no resource type":   {"gizmo/root"},
		"name one":           {"secrets"},
	} {
		assert.True(t, s.exits(2, append([]string{"undo", "--yes"}, args...)...).Stderr.Has(complaint), complaint)
	}
	assert.Empty(t, s.familyPicture())
}
