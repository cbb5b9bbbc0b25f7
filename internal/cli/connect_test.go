package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

func TestTheConnectionFlagsAreKubectls(t *testing.T) {
	spellings := func(flags *pflag.FlagSet) (all []string) {
		flags.VisitAll(func(flag *pflag.Flag) { all = append(all, flag.Name+" "+flag.Shorthand) })
		return all
	}
	ours, theirs := pflag.NewFlagSet("gc", pflag.ContinueOnError), pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	newConnection(ours)
	kubectl := genericclioptions.NewConfigFlags(false)
	kubectl.CacheDir = nil // discovery is never cached
	kubectl.AddFlags(theirs)
	newer := []string{"as-user-extra ", "proxy-url "} // than the oldest cli-runtime that this builds with
	assert.Subset(t, spellings(ours), spellings(theirs))
	assert.Subset(t, append(spellings(theirs), newer...), spellings(ours))
}

func TestFlagsOverrideTheKubeconfig(t *testing.T) {
	flags := pflag.NewFlagSet("gc", pflag.ContinueOnError)
	c := newConnection(flags)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, []byte(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "shop"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}]}`), 0o600))
	require.NoError(t, flags.Parse([]string{"--kubeconfig", path, "-s", "https://127.0.0.1:2", "--as", "ci", "--as-user-extra", "scope=a=b"}))

	config, err := c.config()
	require.NoError(t, err)
	assert.Equal(t, "https://127.0.0.1:2", config.Host)
	assert.Equal(t, map[string][]string{"scope": {"a=b"}}, config.Impersonate.Extra)
	assert.Empty(t, c.namespaceFlag())
	assert.ErrorContains(t, flags.Parse([]string{"--as-user-extra", "scope"}), "key=value")
}
