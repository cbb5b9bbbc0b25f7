// Package differential_test holds the models of the API server to the real one.
package differential_test

import (
	"os"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) {
	rest.SetDefaultWarningHandler(rest.NoWarnings{}) // about a Job's default policy, which is tried on purpose
	os.Exit(world.Main(m))
}
