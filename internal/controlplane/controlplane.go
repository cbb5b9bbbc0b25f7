// Package controlplane starts a throwaway etcd and kube-apiserver on loopback,
// for the tests, the benchmarks and the sandbox. It has no kubelet and no controllers.
package controlplane

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Plane is a running control plane.
type Plane struct {
	// Config is an administrator's, with no rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file for the same user.
	Kubeconfig string
	// Env is there for what else envtest can do, such as adding users.
	Env *envtest.Environment

	dir string
}

// Program returns the path of one of the control plane's programs, such as
// kubectl. It is an error if it is missing.
func Program(name string) (string, error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if assets == "" {
		return "", errors.New("KUBEBUILDER_ASSETS is not set: `make test` installs a control plane and sets it")
	}
	path := filepath.Join(assets, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("KUBEBUILDER_ASSETS has no %s: %w", name, err)
	}
	return path, nil
}

// Start returns once the API server is ready.
func Start() (*Plane, error) {
	for _, name := range []string{"etcd", "kube-apiserver"} {
		if _, err := Program(name); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "cascadegc-plane-")
	if err != nil {
		return nil, err
	}
	p := &Plane{
		Env:        &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute},
		Kubeconfig: filepath.Join(dir, "kubeconfig"), dir: dir,
	}
	p.Env.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s")
	if p.Config, err = p.Env.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the control plane: %w", err), p.Stop())
	}
	p.Config.QPS = -1
	if err := os.WriteFile(p.Kubeconfig, p.Env.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// Stop ends the programs and removes their data.
func (p *Plane) Stop() error { return errors.Join(p.Env.Stop(), os.RemoveAll(p.dir)) }
