package check

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/kube"
)

func TestFindings(t *testing.T) {
	assert.Empty(t, Run(inventorytest.ConfigMaps("a", "b a")).Findings)
	for _, c := range []struct {
		objects    []string
		want       Type
		repairable bool
	}{
		{[]string{"b gone"}, Dangling, false},
		{[]string{"a", "b a@old"}, Restored, true},
		{[]string{"a", "b a a@old"}, Restored, false},
		{[]string{"a", "b other@a"}, WrongName, false},
		{[]string{"b .."}, ImpossibleName, false},
		{[]string{"b ."}, ImpossibleName, false},
		{[]string{"b a%2Fb"}, ImpossibleName, false},
		{[]string{"a", "b a/b@a"}, ImpossibleName, false},
		{[]string{"a b", "b a"}, Cycle, false},
	} {
		findings := Run(inventorytest.ConfigMaps(c.objects...)).Findings
		require.Len(t, findings, 1, c.objects)
		assert.Equal(t, c.want, findings[0].Type, c.objects)
		assert.Equal(t, c.repairable, findings[0].Repair != nil, c.objects)
	}
}

func TestARepairTestsTheKindAsItIsSpelled(t *testing.T) {
	findings := Run(dumptest.Read(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: site, uid: new}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: key, uid: key, ownerReferences: [
			{apiVersion: v1, kind: configmap, name: site, uid: old}]}}`,
	)).Findings

	require.Len(t, findings, 1)
	require.NotNil(t, findings[0].Repair)
	assert.Contains(t, findings[0].Repair.Patch, kube.Operation{Op: "test", Path: "/metadata/ownerReferences/0/kind", Value: "configmap"})
}

func TestOneUIDUnderTwoKindsIsNoFault(t *testing.T) {
	const (
		account   = `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: shop, name: robot, uid: one, resourceVersion: "5"}}`
		mirror    = `{apiVersion: mirror.example.com/v1, kind: Profile, metadata: {name: shop.robot, uid: one, resourceVersion: "50"}}`
		dependent = `{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: key, ownerReferences: [
			{apiVersion: v1, kind: ServiceAccount, name: robot, uid: one},
			{apiVersion: mirror.example.com/v1, kind: Profile, name: shop.robot, uid: one}]}}`
	)
	for _, objects := range [][]string{{account, mirror, dependent}, {dependent, mirror, account}} {
		inv := dumptest.Read(t, objects...)
		var snapshot bytes.Buffer
		require.NoError(t, dump.WriteJSON(t.Context(), &snapshot, inv))
		again, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: &snapshot})
		require.NoError(t, err)

		for _, inv := range []*inventory.Inventory{inv, again} {
			assert.Empty(t, Run(inv).Findings)
			n, _ := inv.Graph.Node("one")
			assert.Equal(t, "ServiceAccount shop/robot", n.Identity().String())
		}
	}
}
