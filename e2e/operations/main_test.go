// Package operations tests gc run as deploy/ installs it: with the manifests'
// arguments and their ServiceAccount's token. There is no kubelet, so the tests
// start the processes. Most collect the whole cluster, so they run one at a time.
package operations

import (
	"os"
	"testing"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }
