// Package gctest_test tests package gctest against a real API server.
package gctest_test

import (
	"os"
	"testing"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }
