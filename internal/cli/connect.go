package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// connection is kubectl's connection flags and loading rules, except that it
// never guesses at localhost:8080. They come from client-go and not from
// cli-runtime, whose version imports kustomize and so Go's plugin package. That
// keeps the linker from dropping unused code, and adds half to the idle memory.
type connection struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

// newConnection adds the flags, but for those that are named.
func newConnection(flags *pflag.FlagSet, without ...string) *connection {
	c := &connection{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	all := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	all.StringVar(&c.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "The kubeconfig file to use")
	all.Var(funcFlag(c.addUserExtra), "as-user-extra", "A `key=value` to impersonate for the operation (repeatable)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&c.overrides, all, names)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != clientcmd.FlagUsername && flag.Name != clientcmd.FlagPassword && !slices.Contains(without, flag.Name) {
			flags.AddFlag(flag)
		}
	})
	return c
}

func (c *connection) addUserExtra(extra string) error {
	key, value, ok := strings.Cut(extra, "=")
	if !ok {
		return errors.New("it must be key=value")
	}
	user := &c.overrides.AuthInfo
	if user.ImpersonateUserExtra == nil {
		user.ImpersonateUserExtra = map[string][]string{}
	}
	user.ImpersonateUserExtra[key] = append(user.ImpersonateUserExtra[key], value)
	return nil
}

func (c *connection) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides)
}

// namespaceFlag is what -n says, and empty without it.
func (c *connection) namespaceFlag() string { return c.overrides.Context.Namespace }

func (c *connection) config() (*rest.Config, error) {
	config, err := c.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or --context, set KUBECONFIG, or run in a Pod")
	}
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	return config, nil
}
