// Package managed tests the fence and the guards' policies beside a real kube-controller-manager
// that has an account for each controller, as on a managed cluster. There is no kubelet, so the
// tests start the collector and mark its Pods ready. They share the policies, and run one at a time.
package managed

import (
	"os"
	"testing"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

func TestBesideStock(t *testing.T) {
	stock := startStock(t)
	t.Run("helm", func(t *testing.T) { testHelm(&cluster{world.New(t), stock}) }) // first, to rely on the chart's own anchor
	kubectl(t, "apply", "-k", deploy+"/anchor")
	for _, test := range []struct {
		name string
		run  func(*cluster)
	}{
		{"guards alone", testGuardsAlone},
		{"install and crash", testInstallAndCrash},
		{"partial fence", testPartialFence},
		{"uninstall", testUninstall},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(&cluster{world.New(t), stock}) })
	}
}
