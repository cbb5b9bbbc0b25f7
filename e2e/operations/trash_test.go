package operations

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
	"github.com/cascadegc/cascadegc/internal/record/trash"
)

const password = "correct horse battery staple"

var (
	encodedPassword = base64.StdEncoding.EncodeToString([]byte(password))
	login           = withBody(world.Secret, fmt.Sprintf(`"data": {"password": %q}`, encodedPassword))
	settings        = withBody(world.ConfigMap, `"data": {"colour": "green"}`)
)

func withBody(kind world.Kind, body string) world.Kind {
	kind.Body = body
	return kind
}

func saved(t *testing.T, content string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A bin is a trash's folder and its keys.
type bin struct {
	*world.World
	dir, recipient, identityFile string
}

func newBin(w *world.World) *bin {
	key, err := age.GenerateX25519Identity()
	require.NoError(w.T, err)
	return &bin{w, filepath.Join(w.T.TempDir(), "trash"), key.Recipient().String(), saved(w.T, key.String())}
}

// record runs a collector for the world's namespace until its trash is recording.
func (b *bin) record(kubeconfig string, more ...string) *replica {
	b.T.Helper()
	args := []string{"run", "-n", b.Namespace, "--trash", b.dir, "--trash-recipient", b.recipient}
	gc := world.StartGC(b.T, kubeconfig, append(args, more...)...).AwaitReady()
	gc.AwaitLog("the trash is recording")
	return replicaOf(b.World, gc)
}

// await returns once the trash shows the end of each object.
func (b *bin) await(objects ...world.Object) map[types.UID]deleted.Object {
	b.T.Helper()
	byUID := map[types.UID]deleted.Object{}
	b.Await(fmt.Sprint("the trash has ", objects), func() bool {
		record, err := (&trash.Source{Location: trash.Folder(b.dir)}).Read(b.T.Context(), deleted.Query{})
		require.NoError(b.T, err)
		for _, o := range record.Objects {
			byUID[o.State.GetUID()] = o
		}
		return !slices.ContainsFunc(objects, func(o world.Object) bool { return byUID[o.GetUID()].Ended == 0 })
	})
	return byUID
}

// compacted is a server that has forgotten all that happened before now.
func compacted(w *world.World) *world.Proxy {
	w.T.Helper()
	oldest := deleted.ParseVersion(w.CreateWith(world.ServiceAccount, metav1.ObjectMeta{Name: "mark-" + filepath.Base(w.T.TempDir())}).GetResourceVersion())
	proxy := world.NewProxy(w.T, world.Plane.Config)
	proxy.Inject(world.Any(world.List, world.Watch), func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		if asked := deleted.ParseVersion(r.URL.Query().Get("resourceVersion")); asked != 0 && asked < oldest {
			world.Refuse(http.StatusGone, metav1.StatusReasonExpired)(reply, r, server)
		} else {
			server.ServeHTTP(reply, r)
		}
	})
	return proxy
}

// forgetful is the kubeconfig of a compacted server for a reader, which then spends no time waiting for bookmarks.
func forgetful(w *world.World) string {
	proxy := compacted(w)
	proxy.Inject(world.Any(world.Watch), world.Refuse(http.StatusGone, metav1.StatusReasonExpired))
	return proxy.Kubeconfig
}

// restored is the object that has the name now.
func restored(w *world.World, o world.Object) world.Object {
	w.T.Helper()
	now, err := w.API(o).Get(w.T.Context(), o.GetName(), metav1.GetOptions{})
	require.NoError(w.T, err)
	require.NotEqual(w.T, o.GetUID(), now.GetUID())
	assert.Equal(w.T, o.Object["data"], now.Object["data"], o)
	assert.Equal(w.T, o.Object["spec"], now.Object["spec"], o)
	assert.Equal(w.T, o.GetFinalizers(), now.GetFinalizers(), o)
	return world.Object{Unstructured: now, Of: o.Of}
}

func TestUndoFromTheTrashAfterTheServerHasForgotten(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	b := newBin(w)
	root, parent := w.Create(settings, "root"), w.Create(settings, "parent")
	secret, freed, dropped := w.Create(login, "login", root.Blocking()), w.Create(settings, "freed", parent.Ref()), w.Create(settings, "dropped", root.Ref())
	leaf := w.Create(settings, "leaf", secret.Blocking())
	b.record(world.Plane.Kubeconfig)
	w.Delete(dropped, metav1.DeletePropagationBackground)
	w.Delete(root, metav1.DeletePropagationForeground)
	w.Delete(parent, metav1.DeletePropagationOrphan)
	b.await(root, secret, leaf, parent)
	stored := read(t, filepath.Join(b.dir, "trash.db"))
	assert.True(t, strings.Contains(stored, "green") && !strings.Contains(stored, encodedPassword), "only the Secret is encrypted")

	server := forgetful(w)
	gc := func(wantCode int, args ...string) string {
		t.Helper()
		stdout, stderr, code := world.RunGC(t, server, append(args, "-n", w.Namespace)...)
		require.Equal(t, wantCode, code, stdout+stderr)
		return stdout + stderr
	}
	assert.Contains(t, gc(1, "undo", "cm/root"), "the window has closed")
	assert.Contains(t, gc(1, "undo", "cm/never", "--trash", b.dir), "neither the server nor the trash")
	assert.Regexp(t, `(?s)/root, deleted .*login.*gc undo configmap/root .*--trash=`, gc(0, "deleted", "--trash", b.dir))
	assert.Contains(t, gc(1, "undo", "cm/root", "--yes", "--trash", b.dir), "give the private key with --trash-identity")

	gc(0, "undo", "cm/root", "--yes", "--trash", b.dir, "--trash-identity", b.identityFile)
	w.AwaitOwners(restored(w, secret), restored(w, root))
	w.AwaitOwners(restored(w, leaf), restored(w, secret))
	_, err := w.API(dropped).Get(t.Context(), dropped.GetName(), metav1.GetOptions{})
	assert.ErrorContains(t, err, "not found", "it was deleted earlier, on purpose")
	gc(0, "undo", "cm/parent", "--yes", "--trash", b.dir)
	w.AwaitOwners(freed, restored(w, parent))
}

func TestTheTrashGoesOnAfterAKillAndInAnotherReplica(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	b := newBin(w)
	old, later := w.Create(settings, "old"), w.Create(settings, "later")
	b.record(world.Plane.Kubeconfig).Kill()
	brief := w.Create(settings, "brief")
	w.Delete(old, metav1.DeletePropagationBackground)
	w.Delete(brief, metav1.DeletePropagationBackground)

	first := b.record(world.Plane.Kubeconfig)
	second := b.record(world.Plane.Kubeconfig)
	first.Kill()
	w.Delete(later, metav1.DeletePropagationBackground)
	for uid, o := range b.await(old, brief, later) {
		assert.Equal(t, old.Object["data"], o.State.Object["data"], uid)
	}
	second.awaitMetric("cascadegc_trash_kept_objects_total", 1)
	assert.False(t, first.Stderr.Has("has a gap", "configmaps") || second.Stderr.Has("has a gap", "configmaps"))
}

func TestAGapInTheTrashIsShown(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	b := newBin(w)
	unseen := w.Create(settings, "unseen")
	b.record(world.Plane.Kubeconfig).Kill()
	w.Delete(unseen, metav1.DeletePropagationBackground)
	b.record(compacted(w).Kubeconfig).awaitMetric("cascadegc_trash_lost_objects_total", 1)
	after := w.Create(settings, "after")
	w.Delete(after, metav1.DeletePropagationBackground)
	assert.Empty(t, b.await(unseen, after)[after.GetUID()].Withheld)

	server := forgetful(w)
	stdout, stderr, _ := world.RunGC(t, server, "deleted", "-n", w.Namespace, "--trash", b.dir, "-o", "json")
	assert.Regexp(t, "A gap in .*: the trash may have missed deletions before", stderr)
	var list undo.Deletions
	require.NoError(t, json.Unmarshal([]byte(stdout), &list))
	partial := map[string]bool{}
	for _, c := range list.Cascades {
		partial[c.Root.Name] = c.Partial
	}
	assert.Equal(t, map[string]bool{"unseen": true, "after": false}, partial)
	stdout, _, code := world.RunGC(t, server, "undo", "cm/unseen", "-n", w.Namespace, "--trash", b.dir, "--yes")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "it went while the trash was not recording")
}

func TestWithoutAKeyTheTrashNeverReadsASecret(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	b := newBin(w)
	secret := w.CreateWith(login, metav1.ObjectMeta{Name: "login", Annotations: map[string]string{"copy": encodedPassword}})
	world.StartGC(t, world.Plane.Kubeconfig, "run", "-n", w.Namespace, "--trash", b.dir).AwaitLog("the trash is recording")
	w.Delete(secret, metav1.DeletePropagationBackground)
	assert.Contains(t, b.await(secret)[secret.GetUID()].Withheld, "only the name of a Secret")
	assert.False(t, strings.Contains(read(t, filepath.Join(b.dir, "trash.db")), encodedPassword))

	_, stderr, code := world.RunGC(t, world.Plane.Kubeconfig, "undo", "secret/login", "-n", w.Namespace, "--trash", b.dir, "--yes")
	require.Zero(t, code, "the server still has what the trash lacks: %s", stderr)
	restored(w, secret)
}

func TestTheTrashAsDeployInstallsIt(t *testing.T) {
	in := install(t, overlayWith(t, "trash"))
	t.Cleanup(func() {
		kubectl(t, "delete", "clusterrolebinding", "cascadegc-reviews", "trash-readers", "trash-admin", "--ignore-not-found")
		kubectl(t, "delete", "-n", system, "deployment/cascadegc")
	})
	assert.Equal(t, `{"claimName":"cascadegc"}`,
		kubectl(t, "get", "-n", system, "deployment/cascadegc", `-o=jsonpath={..volumes[?(@.name=="journal")].persistentVolumeClaim}`))
	b := newBin(in.World)
	for i, arg := range in.args {
		in.args[i] = strings.NewReplacer("$(TRASH_RECIPIENT)", b.recipient, "/var/lib/cascadegc", filepath.Dir(b.dir)).Replace(arg)
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	trusted, err := cert.NewPoolFromBytes(certificate)
	require.NoError(t, err)
	certFile := saved(t, string(certificate))
	gc := in.start("--tls-cert-file", certFile, "--tls-key-file", saved(t, string(key)))
	gc.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	gc.AwaitLog("the trash is recording")

	shop := world.New(t)
	widget, crd := in.Define("v1")
	gadget := in.Create(withBody(widget, `"spec": {"size": 3}`), "gadget")
	part, private := in.Create(settings, "part", gadget.Ref()), in.Create(login, "private")
	foreign := shop.Create(login, "foreign")
	namespace, err := in.Client.Resource(world.Namespace.GroupVersionResource).Get(t.Context(), shop.Namespace, metav1.GetOptions{})
	require.NoError(t, err)
	shopItself := world.Object{Unstructured: namespace, Of: world.Namespace}
	probe := in.Create(widget, "probe")
	in.Delete(probe, metav1.DeletePropagationBackground)
	b.await(probe) // so the new kind is being watched
	for _, o := range []world.Object{shopItself, crd, private} {
		in.Delete(o, metav1.DeletePropagationBackground)
	}
	b.await(shopItself, foreign, crd, gadget, part, private)

	tokens := map[string]string{}
	for _, name := range []string{"admin", "tenant"} {
		in.Create(world.ServiceAccount, name)
		tokens[name] = loginOf(t, in.Namespace, name).BearerToken
	}
	account := "--serviceaccount=" + in.Namespace + ":"
	kubectl(t, "create", "clusterrolebinding", "trash-admin", "--clusterrole=cluster-admin", account+"admin")
	kubectl(t, "create", "-n", in.Namespace, "role", "tenant", "--verb=list", "--resource=configmaps")
	kubectl(t, "create", "-n", in.Namespace, "rolebinding", "tenant", "--role=tenant", account+"tenant")
	assert.Equal(t, http.StatusUnauthorized, gc.status(trash.Route, ""))
	assert.Equal(t, http.StatusForbidden, gc.status(trash.Route, tokens["tenant"]))
	kubectl(t, "create", "clusterrolebinding", "trash-readers", "--clusterrole=cascadegc-reader", account+"tenant")
	var answer string
	in.Await("the tenant gets their ConfigMap", func() bool {
		_, answer = gc.get(trash.Route, tokens["tenant"])
		return strings.Contains(answer, string(part.GetUID()))
	})
	assert.NotContains(t, answer, private.GetUID(), "they may not list Secrets")
	assert.NotContains(t, answer, foreign.GetUID())

	server := forgetful(in.World)
	for _, target := range []string{"namespace/" + shop.Namespace, "crd/" + crd.GetName()} {
		stdout, stderr, code := world.RunGC(t, server, "undo", target, "--yes", "--trash", gc.url, "--trash-identity", b.identityFile,
			"--trash-token-file", saved(t, tokens["admin"]), "--trash-certificate-authority", certFile)
		require.Zero(t, code, stdout+stderr)
	}
	restored(shop, foreign)
	in.AwaitOwners(restored(in.World, part), restored(in.World, gadget))
}

func TestBadTrashFlags(t *testing.T) {
	t.Parallel()
	w, proxy := world.New(t), world.NewProxy(t, world.Plane.Config)
	b := newBin(w)
	privateKey := read(t, b.identityFile)
	for flags, want := range map[string]string{
		"--serve=trash":                   "even on loopback",
		"--trash= --trash-required":       "need --trash",
		"--trash-max-size=1Ki":            "at least 4Mi",
		"--trash-max-age=0":               "at least 1m",
		"--trash-ignore-resource=a/b":     "write a resource as in",
		"--trash-recipient=" + privateKey: "not an age public key",
		"--trash=" + b.identityFile:       "not a directory",
	} {
		_, stderr, code := world.RunGC(t, proxy.Kubeconfig, append([]string{"run", "-n", w.Namespace, "--trash", b.dir}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, code, flags)
		assert.Contains(t, stderr, want)
		assert.NotContains(t, stderr, privateKey)
		assert.NoDirExists(t, b.dir, flags)
	}
	assert.Empty(t, proxy.Requests(world.Any()))
}
