//go:build go1.25

package gctest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

func TestWhyGivesTheChainOfTheCommand(t *testing.T) {
	f := gctest.NewFake(t, nil)
	tree := f.Load("test", gctest.MustParse(`
		waiting
		  middle
		    held finalizer=example.com/hold
		  also-held finalizer=example.com/hold
		  loose nonblocking finalizer=example.com/hold
		gone
		  kept protected
		alive
		  owned
		    leaf
		ring
		  ring-2
		    ring
	`))
	tree.Delete("waiting", foreground)
	tree.Delete("gone", background)

	list, err := f.Clientset.CoreV1().ConfigMaps("test").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, list.Items, 11)
	var objects bytes.Buffer
	for _, o := range list.Items {
		o.APIVersion, o.Kind = "v1", "ConfigMap"
		require.NoError(t, json.NewEncoder(&objects).Encode(o))
	}
	inv, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: &objects})
	require.NoError(t, err)
	for _, o := range list.Items {
		var want strings.Builder
		for _, link := range why.Explain(t.Context(), inv, []graph.Node{inventorytest.Named(inv, o.Name)}, why.Options{}).Chain {
			fmt.Fprintf(&want, "%s%s: %s\n", strings.Repeat("  ", link.Depth), link.ID, link.Reason)
		}
		assert.Equal(t, want.String(), f.Why(&o))
	}
}

func TestAFailureNamesABlockerFromOutsideTheTree(t *testing.T) {
	assert.Contains(t, failureOf(t, func(tb testing.TB) {
		f := gctest.NewFake(tb, nil)
		tree := f.Load("test", gctest.MustParse("owner"))
		own := configMap("own", tree.Reference("owner"))
		own.Finalizers = []string{hold}
		_, err := f.Clientset.CoreV1().ConfigMaps("test").Create(t.Context(), own, create)
		assert.NoError(t, err)
		tree.AssertRemoves("owner", foreground)
	}), "\n  ConfigMap test/own: terminating: held by the finalizer example.com/hold\n")
}

func TestAFailureSaysThatTheCollectorIsPaused(t *testing.T) {
	assert.Contains(t, failureOf(t, func(tb testing.TB) {
		f := gctest.NewFake(tb, nil)
		f.Pause()
		f.Load("test", gctest.Chain(2)).AssertRemoves("n0", background, "n1")
	}), "ConfigMap test/n1: due for deletion: owner ConfigMap test/n0 is gone\nThe collector is paused.\n")
}
