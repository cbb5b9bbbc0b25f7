// Package controllers_test deletes trees that Kubernetes' own controllers keep up.
package controllers_test

import (
	"os"
	"testing"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }
