package inspect

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

const (
	checkout = "../.."
	module   = "github.com/cascadegc/cascadegc"
)

var dist = flag.String("dist", "", "the folder that GoReleaser has filled; make test-release sets it")

func TestReleaseArchiveIsAPlugin(t *testing.T) {
	t.Parallel()
	w, folder, kubectl := world.New(t), t.TempDir(), world.Program(t, "kubectl")
	execute(t, exec.Command("tar", "-xf", archive(t), "-C", folder))
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = []string{
			"KUBECONFIG=" + world.Plane.Kubeconfig, "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0",
			"PATH=" + folder + string(os.PathListSeparator) + filepath.Dir(kubectl),
		}
		return execute(t, cmd)
	}
	owner := w.Create(world.Secret, "owner")
	w.Create(world.ConfigMap, "dependent", owner.Ref())

	assert.Contains(t, run(kubectl, "gc", "plan", "secret/owner", "-n", w.Namespace), "ConfigMap/dependent")
	// This is what kubectl's completion scripts ask, in every shell.
	assert.Contains(t, run(kubectl, "__complete", "gc", "plan", "configm"), "configmaps\n")
	assert.Contains(t, run(kubectl, "__complete", "gc", "plan", "-n", w.Namespace, "secret/"), "secret/owner\n")
	assert.Contains(t, run(kubectl, "__complete", "gc", "plan", "-n", w.Namespace, "cm", ""), "dependent\n")
	if *dist != "" {
		assert.Contains(t, run(kubectl, "gc", "version"), "commit "+head(t))
	}
}

// archive is GoReleaser's for this machine. Without -dist it has the files that
// .goreleaser.yaml names, and this test program, which is gc under that name.
func archive(t *testing.T) string {
	if *dist != "" {
		return only(t, *dist, "*_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz")
	}
	var config struct {
		Builds   []struct{ Binary string }
		Archives []struct{ Files []struct{ Src, Dst string } }
	}
	require.NoError(t, yaml.Unmarshal(contentOf(t, checkout, ".goreleaser.yaml"), &config))
	self, err := os.Executable()
	require.NoError(t, err)
	folder, path := t.TempDir(), filepath.Join(t.TempDir(), "archive.tar")
	require.NoError(t, os.Symlink(self, filepath.Join(folder, config.Builds[0].Binary)))
	for _, file := range config.Archives[0].Files {
		require.NoError(t, os.Symlink(absolute(t, checkout, file.Src), filepath.Join(folder, file.Dst)))
	}
	execute(t, exec.Command("tar", "-chf", path, "-C", folder, "."))
	return path
}

func TestReleaseIsComplete(t *testing.T) {
	needDist(t)
	checksums := string(contentOf(t, *dist, "checksums.txt"))
	listed := func(path string) (sum string) {
		sum = fmt.Sprintf("%x", sha256.Sum256(contentOf(t, path)))
		assert.Contains(t, checksums, sum+"  "+filepath.Base(path)+"\n")
		return sum
	}
	listed(only(t, checkout, "bin/release/*_image.tar"))
	listed(only(t, checkout, "bin/release/*.tgz"))

	var krew struct {
		Spec struct {
			Platforms []struct {
				URI, SHA256, Bin string
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(contentOf(t, *dist, "krew/gc.yaml"), &krew))
	var platforms []string
	for _, p := range krew.Spec.Platforms {
		path := filepath.Join(*dist, filepath.Base(p.URI))
		assert.Equal(t, listed(path), p.SHA256)
		listed(path + ".sbom.json")
		assert.True(t, strings.Contains(string(contentOf(t, path+".sbom.json")), "k8s.io/client-go"), "the SBOM of %s", path)
		platforms = append(platforms, p.Selector.MatchLabels.OS+"/"+p.Selector.MatchLabels.Arch+" "+p.Bin)
	}
	assert.ElementsMatch(t, []string{
		"linux/amd64 kubectl-gc", "darwin/amd64 kubectl-gc", "windows/amd64 kubectl-gc.exe",
		"linux/arm64 kubectl-gc", "darwin/arm64 kubectl-gc", "windows/arm64 kubectl-gc.exe",
	}, platforms)
}

// Git takes the module from this repository, and Go takes the others from its cache. Neither uses the network.
func TestReleaseInstallsWithGo(t *testing.T) {
	needDist(t)
	t.Parallel()
	home, commit := t.TempDir(), head(t)
	repository := filepath.Join(home, "cascadegc.git")
	execute(t, exec.Command("git", "init", "--bare", "--initial-branch=main", repository))
	execute(t, exec.Command("git", "-C", checkout, "push", repository, commit+":refs/heads/main"))
	cache := strings.TrimSpace(execute(t, exec.Command("go", "env", "GOMODCACHE")))

	install := exec.CommandContext(t.Context(), "go", "install", "-trimpath", "-modcacherw", module+"/cmd/gc@latest")
	install.Dir = home
	install.Env = append(os.Environ(), "GOBIN="+home, "GOMODCACHE="+filepath.Join(home, "modules"),
		"GOPROXY=file://"+cache+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	execute(t, install)
	assert.Contains(t, execute(t, exec.Command(filepath.Join(home, "gc"), "version")), "commit "+commit[:12])
}

func needDist(t *testing.T) {
	if *dist == "" {
		t.Skip("make test-release runs this")
	}
}

func head(t *testing.T) string {
	return strings.TrimSpace(execute(t, exec.Command("git", "-C", checkout, "rev-parse", "HEAD")))
}

func execute(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, out)
	return string(out)
}

func only(t *testing.T, folder, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	require.NoError(t, err)
	require.Len(t, paths, 1, "%s in %s", pattern, folder)
	return paths[0]
}

func absolute(t *testing.T, path ...string) string {
	t.Helper()
	full, err := filepath.Abs(filepath.Join(path...))
	require.NoError(t, err)
	return full
}

func contentOf(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}
