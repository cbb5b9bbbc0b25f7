package cli

import (
	"errors"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// restConfig loads the connection by kubectl's rules, except that it never
// guesses at localhost:8080 when nothing is configured.
func restConfig(flags *genericclioptions.ConfigFlags) (*rest.Config, error) {
	loader := flags.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == clientcmd.ClusterDefaults.Server && *flags.APIServer == "" && !namesServer(raw.Clusters, config.Host) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or --context, set KUBECONFIG, or run in a Pod")
	}
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	return config, nil
}

func namesServer(clusters map[string]*clientcmdapi.Cluster, server string) bool {
	for _, cluster := range clusters {
		if cluster.Server == server {
			return true
		}
	}
	return false
}
