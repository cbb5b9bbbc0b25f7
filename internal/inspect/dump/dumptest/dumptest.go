// Package dumptest makes inventories with details for tests.
package dumptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Read is a complete reading of a cluster that has only the given objects, each in YAML.
// An object with no UID gets one such as "Pod/web".
func Read(t testing.TB, objects ...string) *inventory.Inventory {
	t.Helper()
	var text bytes.Buffer
	for _, object := range objects {
		var o unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(object, "\t", " ")), &o.Object), object)
		if o.GetUID() == "" {
			o.SetUID(types.UID(o.GetKind() + "/" + o.GetName()))
		}
		require.NoError(t, json.NewEncoder(&text).Encode(o.Object))
	}
	inv, _, err := dump.Read(t.Context(), []string{dump.Stdin}, dump.Options{Stdin: &text, KeepMetadata: true, Details: true})
	require.NoError(t, err)
	inv.Catalog.Discovered = true
	for _, kind := range inv.Catalog.Kinds {
		inv.MarkListed(inventory.Scope{Kind: kind.GroupKind()})
	}
	return inv
}

// Object spells one for Read, from "APIVERSION KIND NAME METADATA" and its other fields. It is in the
// namespace shop, unless its name is of the form "NAMESPACE/NAME", or "/NAME" for a cluster-scoped one.
func Object(head, rest string) string {
	words := strings.Fields(head)
	namespace, name, qualified := strings.Cut(words[2], "/")
	if !qualified {
		namespace, name = "shop", namespace
	}
	meta := strings.Join(append([]string{"name: " + name + ","}, words[3:]...), " ")
	if namespace != "" {
		meta = "namespace: " + namespace + ", " + meta
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", words[0], words[1], meta, rest)
}
