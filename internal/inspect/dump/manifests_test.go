package dump

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const webManifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  namespace: 2024\n"

func TestManifestsAreReadAsEditorsSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(webManifest)
	require.NoError(t, err)
	want := Manifest{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Namespace: "2024", Name: "web", Place: "in:1"}
	for _, text := range []string{
		webManifest, utf16, byteOrderMark + webManifest, strings.ReplaceAll(webManifest, "\n", "\r\n"), webManifest + "---\nnull\n---\n",
	} {
		found, err := ReadManifests(t.Context(), "in", strings.NewReader(text))
		require.NoError(t, err, text)
		assert.Equal(t, []Manifest{want}, found, text)
	}
}

func TestOneBadDocumentSpoilsAllManifests(t *testing.T) {
	for document, want := range map[string]string{
		"Pulled: example.com/chart": "in:7: this is no Kubernetes object",
		"command not found":         "this is no Kubernetes object",
		"kind: Job\napiVersion: v1\nmetadata: {generateName: a-}":  "in:7: the Job has no metadata.name",
		"kind: Job\nmetadata: {name: a}":                           `in:7: "a" needs both an apiVersion and a kind`,
		"kind: Job\napiVersion: a/b/c\nmetadata: {name: a}":        `"a/b/c" is no apiVersion`,
		"kind: Job\napiVersion: v1\nmetadata: {name: a, name: b}":  "duplicate",
		"kind: Job\napiVersion: v1\nmetadata: {name: {{ .Name }}}": "metadata.name: it should be a string",
		"kind: List\napiVersion: v1\nitems: [metadata: {name: a}]": `item "a" needs an apiVersion and a kind`,
		"kind: Job\napiVersion: v1\nitems: []":                     "its kind is not List",
		"kind: Job\n\tapiVersion: v1":                              "not valid YAML",
		webManifest + webManifest:                                  "a --- or a brace is missing",
	} {
		found, err := ReadManifests(t.Context(), "in", strings.NewReader(webManifest+"---\n"+document+"\n"))
		assert.ErrorContains(t, err, want, document)
		assert.Empty(t, found, document)
	}
}
