package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
)

func TestAKustomizationPrunesOnlyWithItsFinalizerAndItsSetting(t *testing.T) {
	const (
		finalizer = " finalizers: [finalizers.fluxcd.io]"
		labels    = " labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: shop},"
		inventory = ", status: {inventory: {entries: [{id: shop_prices__ConfigMap, v: v1}, {id: shop_exempt__ConfigMap, v: v1}]}}"
	)
	for _, c := range []struct {
		meta, spec string
		prunes     bool
	}{{finalizer, "spec: {prune: true}", true}, {finalizer, "spec: {prune: false}", false}, {"", "spec: {prune: true}", false}} {
		inv := dumptest.Read(t,
			dumptest.Object("kustomize.toolkit.fluxcd.io/v1 Kustomization app"+c.meta, c.spec+inventory),
			dumptest.Object("v1 ConfigMap prices"+labels, ""),
			dumptest.Object("v1 ConfigMap exempt"+labels+" annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", ""))
		n, _ := inv.Graph.Node("Kustomization/app")
		index := gitops.New(inv)
		app := index.App(t.Context(), n)
		require.Equal(t, c.prunes, app.Prunes, c)
		if !c.prunes {
			continue
		}
		spared := map[string]bool{}
		for _, member := range app.Members {
			spared[member.Identity().Name] = member.Spared != ""
			assert.Nil(t, index.App(t.Context(), member.Node))
		}
		assert.Equal(t, map[string]bool{"prices": false, "exempt": true}, spared)
	}
}
