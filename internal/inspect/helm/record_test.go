package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
)

func pack(t *testing.T, text string) []byte {
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = zipper.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

func record(t *testing.T, status, manifest string) []byte {
	text, err := json.Marshal(map[string]any{"name": "shop", "info": map[string]string{"status": status}, "manifest": manifest})
	require.NoError(t, err)
	return pack(t, string(text))
}

func names(r *Release) (names []string) {
	for _, m := range r.resources {
		names = append(names, m.Metadata.Name)
	}
	return names
}

func TestAManifestMayHaveListsAndEmptyDocuments(t *testing.T) {
	r, err := decode(record(t, "deployed", `---
# Source: nothing.yaml
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {count: 1}}}
---
apiVersion: v1
kind: List
items: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]
---
{apiVersion: example.com/v1, kind: Odd, metadata: {name: c}, spec: [1], items: {not: a list}}
`), largestRecord)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, names(r))
}

func TestABrokenRecordIsAnError(t *testing.T) {
	const limit = 1 << 20
	whole := record(t, "deployed", "")
	for message, stored := range map[string][]byte{
		"illegal base64":       []byte("!!!!"),
		"unexpected EOF":       whole[:len(whole)/8*4],
		"names no release":     pack(t, "{}"),
		"its manifest":         record(t, "deployed", "a: ["),
		"unpacks to more than": pack(t, strings.Repeat(" ", limit+1)),
	} {
		_, err := decode(stored, limit)
		assert.ErrorContains(t, err, message)
	}
}

func TestLoadTakesTheLatestRevisionFromConfigMapsToo(t *testing.T) {
	revision := func(release, version, status string) runtime.Object {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": map[string]any{"namespace": "ns", "name": release + version, "labels": map[string]any{"owner": "helm", "name": release, "version": version}},
			"data":     map[string]any{"release": string(record(t, status, "metadata: {name: v"+version+"}"))},
		}}
	}
	client := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
		map[schema.GroupVersionResource]string{{Version: "v1", Resource: "secrets"}: "SecretList", {Version: "v1", Resource: "configmaps"}: "ConfigMapList"},
		revision("shop", "9", "superseded"), revision("shop", "10", "deployed"), revision("old", "11", "uninstalled"))

	r, err := Load(t.Context(), client, "ns", "shop")
	require.NoError(t, err)
	assert.Equal(t, []string{"v10"}, names(r))
	for _, name := range []string{"old", "never"} {
		_, err = Load(t.Context(), client, "ns", name)
		assert.ErrorIs(t, err, ErrNoRecord)
	}
	_, err = Load(t.Context(), client, "ns", "a,b")
	assert.ErrorContains(t, err, "not the name of a release")
}
