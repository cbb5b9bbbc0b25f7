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
	"k8s.io/utils/ptr"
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
	etcd, err := Program("etcd")
	if err != nil {
		return nil, err
	}
	return StartOn(etcd)
}

// StartOn is Start with the etcd at that path.
func StartOn(etcd string) (*Plane, error) {
	if _, err := Program("kube-apiserver"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "cascadegc-plane-")
	if err != nil {
		return nil, err
	}
	p := &Plane{
		Env: &envtest.Environment{
			UseExistingCluster: ptr.To(false), ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		},
		Kubeconfig: filepath.Join(dir, "kubeconfig"), dir: dir,
	}
	p.Env.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	configure(p.Env.ControlPlane.GetAPIServer())
	if p.Config, err = p.Env.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the control plane: %w", err), p.Stop())
	}
	p.Config.QPS = -1
	if err := os.WriteFile(p.Kubeconfig, p.Env.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func configure(server *envtest.APIServer) {
	server.Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s")
}

// StartSecondServer starts another API server on the same etcd, and returns an
// administrator's configuration for it. Each override has the form of
// --etcd-servers-overrides. Call stop before the plane's Stop.
func (p *Plane) StartSecondServer(etcdOverrides ...string) (config *rest.Config, stop func() error, err error) {
	first := p.Env.ControlPlane.GetAPIServer()
	second := &envtest.APIServer{
		Path: first.Path, EtcdURL: first.EtcdURL, StartTimeout: first.StartTimeout, StopTimeout: first.StopTimeout,
		// With the same certificates, a login holds on both.
		CertDir: first.CertDir, SecureServing: envtest.SecureServing{Authn: first.Authn},
	}
	configure(second)
	if len(etcdOverrides) > 0 {
		second.Configure().Set("etcd-servers-overrides", etcdOverrides...)
	}
	if err := second.Start(); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("start the second API server: %w", err), second.Stop())
	}
	config = rest.CopyConfig(p.Config)
	config.Host = second.SecureServing.URL("https", "/").String()
	return config, second.Stop, nil
}

// Stop ends the programs and removes their data.
func (p *Plane) Stop() error { return errors.Join(p.Env.Stop(), os.RemoveAll(p.dir)) }
