package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/propagation"
)

const (
	setMetadata = `"metadata": {"name": "web", "namespace": "shop", "uid": "set"}`
	podMetadata = `"metadata": {"name": "web-1", "namespace": "shop", "uid": "pod",
		"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "set"}]}`
	setJSON  = `{"apiVersion": "apps/v1", "kind": "ReplicaSet", ` + setMetadata + `}`
	podJSON  = `{"apiVersion": "v1", "kind": "Pod", ` + podMetadata + `}`
	setList  = `{"kind": "ReplicaSetList", "apiVersion": "apps/v1", "items": [{` + setMetadata + `}]}`
	podList  = `{"items": [{` + podMetadata + `}], "kind": "PodList", "apiVersion": "v1"}`
	bothJSON = `{"apiVersion": "v1", "items": [` + setJSON + ",\n" + podJSON + `], "kind": "List"}`

	setYAML = "apiVersion: apps/v1\nkind: ReplicaSet\nmetadata:\n  name: web\n  namespace: shop\n  uid: set\n"
	podYAML = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-1\n  namespace: shop\n  uid: pod\n" +
		"  ownerReferences:\n  - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: set}\n"
	bothYAML = setYAML + "---\n" + podYAML

	stray = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "logged", "uid": "stray"}}`
)

// both is what each form of the two objects above must come to.
var both = []string{"Pod shop/web-1: owner ReplicaSet.apps shop/web exists", "ReplicaSet.apps shop/web"}

func describe(inv *inventory.Inventory) (lines []string) {
	for _, n := range inventory.Sorted(inv.Objects()) {
		line := n.Identity().String()
		for e := range n.Owners() {
			line += ": " + propagation.Describe(e)
		}
		lines = append(lines, line)
	}
	return lines
}

func readText(text string, limits limits) (*inventory.Inventory, error) {
	return newReader(context.Background(), Options{Stdin: strings.NewReader(text), KeepMetadata: true}, limits).read([]string{Stdin})
}

func mustRead(t *testing.T, text string) *inventory.Inventory {
	t.Helper()
	inv, err := readText(text, defaultLimits())
	require.NoError(t, err)
	return inv
}

func entry(object, indent string) string {
	return indent + "- " + strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  "+indent) + "\n"
}

func inUTF16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, mark).NewEncoder().String(text))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// packed writes to a buffer through a writer that has to be closed.
func packed[W io.Closer](wrap func(io.Writer) W, fill func(W)) string {
	var buffer bytes.Buffer
	w := wrap(&buffer)
	fill(w)
	must(0, w.Close())
	return buffer.String()
}

func gzipped(text string) string {
	return packed(gzip.NewWriter, func(w *gzip.Writer) { must(io.WriteString(w, text)) })
}

// files maps names to contents. A content that starts with "->" is a link.
type files map[string]string

func (f files) tar() string {
	return packed(tar.NewWriter, func(w *tar.Writer) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			if target, isLink := strings.CutPrefix(f[name], "->"); isLink {
				must(0, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
				continue
			}
			must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))}))
			must(io.WriteString(w, f[name]))
		}
	})
}

func (f files) zip() string {
	return packed(zip.NewWriter, func(w *zip.Writer) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			header := &zip.FileHeader{Name: name, Method: zip.Deflate}
			content, isLink := strings.CutPrefix(f[name], "->")
			if isLink {
				header.SetMode(fs.ModeSymlink)
			}
			must(io.WriteString(must(w.CreateHeader(header)), content))
		}
	})
}

func (f files) folder(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return root
}

func forms() map[string]string {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	logs := logStart + "container c of pod shop/web-1 ====\n" + stray + "\nnot { JSON" + logEnd + "container c of pod shop/web-1 ====\n"
	return map[string]string{
		"a List":                          bothJSON,
		"typed lists":                     setList + podList,
		"a bare array":                    "[" + setJSON + "," + podJSON + "]",
		"concatenated objects":            podJSON + "\n" + setJSON,
		"lists in a List":                 `{"kind": "List", "items": [` + setList + "," + podList + `, {"kind": "List", "items": null}]}`,
		"cluster-info with logs":          setList + "\n" + logs + podList + "\n" + farewell + "standard output\n",
		"cluster-info in YAML":            setYAML + logs + "---\n" + podYAML,
		"documents":                       "%YAML 1.1\n--- # {\"a\": 1}\n" + setYAML + "...\n---\n---\n" + podYAML,
		"a YAML List":                     "apiVersion: v1\nitems:\n" + entry(setYAML, "") + entry(podYAML, "") + "kind: List\n",
		"a YAML sequence":                 entry(setYAML, "") + entry(podYAML, ""),
		"JSON documents in YAML":          "---\n" + setJSON + "\n---\n" + strings.ReplaceAll(podJSON, "\t", " "),
		"flow YAML":                       "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, namespace: shop, uid: set}}\n---\n" + podYAML,
		"anchors and merges":              "x: &in {namespace: shop, name: no}\n" + strings.Replace(bothYAML, "  namespace: shop", "  <<: *in", 1),
		"redaction":                       bothYAML + "status:\n  ip: ***HIDDEN***\n  ***HIDDEN***: 1\n  ***HIDDEN***: 2\n",
		"keys that redaction made alike":  strings.Replace(bothYAML, "  uid: pod", "  uid: pod\n  managedFields:\n  - fieldsV1: {x: 1, x: 2}", 1),
		"a BOM and CRLF":                  "\ufeff" + crlf(bothYAML),
		"a BOM before JSON":               "\ufeff" + crlf(bothJSON),
		"joined JSON files with BOMs":     "\ufeff" + setJSON + "\n\ufeff" + podJSON,
		"PowerShell's UTF-16":             inUTF16(crlf(bothJSON), unicode.LittleEndian, unicode.UseBOM),
		"big-endian UTF-16":               inUTF16(bothYAML, unicode.BigEndian, unicode.UseBOM),
		"UTF-16 with no mark":             inUTF16(bothYAML, unicode.LittleEndian, unicode.IgnoreBOM),
		"Latin-1 in a value":              bothYAML + "spec: {note: caf\xe9}\n",
		"gzip":                            gzipped(bothJSON),
		"an archive in an archive":        files{"set.json": setJSON, "more.tar.gz": gzipped(files{"pod.yaml": podYAML}.tar())}.zip(),
		"a kind that a reference gives":   "{" + setMetadata + "}" + podJSON,
		"a kind that a selfLink gives":    setJSON + "{" + strings.Replace(podMetadata, `"uid": "pod"`, `"uid": "pod", "selfLink": "/api/v1/namespaces/shop/pods/web-1"`, 1) + "}",
		"a kind that a path gives":        files{"set.json": setJSON, "pods/shop.json": "[{" + podMetadata + "}]"}.tar(),
		"a kind that a second copy gives": "{" + podMetadata + "}" + bothJSON,
	}
}

func TestEveryFormGivesTheSameGraph(t *testing.T) {
	for name, text := range forms() {
		t.Run(name, func(t *testing.T) { assert.Equal(t, both, describe(mustRead(t, text))) })
	}
}

func TestBundlesSkipAndCountWhatHoldsNoObjects(t *testing.T) {
	outside := filepath.Join(files{"stray.json": stray}.folder(t), "stray.json")
	bundle := files{
		"resources/set.json": setJSON, "pod.txt": podYAML, "events.json": `{"kind": "EventList", "apiVersion": "v1", "items": []}`,
		"link.json": "->" + outside, "logs.txt": stray, "app.log": stray, "._set.json": "\x00\x05", "metrics": "# TYPE up gauge\n[",
		"analysis.json": `[{"metadata": {"name": ["x"]}}, 1]`, "empty.yaml": "", "old.log.xz": "\xfd7zXZ\x00",
	}
	archives := files{"b.tar.gz": gzipped(bundle.tar()), "b.zip": bundle.zip()}.folder(t)
	for _, path := range []string{bundle.folder(t), filepath.Join(archives, "b.tar.gz"), filepath.Join(archives, "b.zip")} {
		inv, stats, err := Read(t.Context(), []string{path}, Options{})
		require.NoError(t, err)
		assert.Equal(t, both, describe(inv), path)
		assert.Equal(t, Stats{Files: 3, Skipped: 8}, stats, path)
	}
}

func TestARepeatedUIDIsOneObjectAtItsLatestVersion(t *testing.T) {
	at := func(version, more string) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "uid": "u", "resourceVersion": %q%s}}`, version, more)
	}
	older, latest := at("99", ""), at("100", `, "deletionTimestamp": "2026-01-01T00:00:00Z"`)
	for _, text := range []string{older + latest, latest + older, at("", "") + latest, latest + at("100", "")} {
		nodes := slices.Collect(mustRead(t, text).Objects())
		require.Len(t, nodes, 1)
		assert.Equal(t, "terminating", nodes[0].Phase().String(), text)
	}
}

func TestAnOwnerIsMissingOnlyIfItsKindWasDumped(t *testing.T) {
	const unknown, gone, exists = "has not been seen and is not proven gone", "is gone", "exists"
	for name, c := range map[string]struct{ beside, owner string }{
		"nothing of the kind":      {"", unknown},
		"another of the kind":      {strings.ReplaceAll(setJSON, `"set"`, `"other"`), gone},
		"an empty list":            {`{"kind": "ReplicaSetList", "apiVersion": "apps/v1", "items": []}`, gone},
		"one page of a list":       {`{"kind": "ReplicaSetList", "apiVersion": "apps/v1", "metadata": {"continue": "x"}, "items": []}`, unknown},
		"the kind of another API":  {`{"kind": "ReplicaSetList", "apiVersion": "example.com/v1", "items": []}`, unknown},
		"the owner in a past API":  {strings.Replace(setJSON, "apps/v1", "extensions/v1beta1", 1), exists},
		"the owner under two APIs": {strings.Replace(setJSON, "apps/v1", "example.com/v1", 1) + setJSON, exists},
	} {
		t.Run(name, func(t *testing.T) {
			inv := mustRead(t, podJSON+c.beside)
			assert.Equal(t, "Pod shop/web-1: owner ReplicaSet.apps shop/web "+c.owner, describe(inv)[0])
			assert.Equal(t, c.owner == unknown, len(inv.Partial()) == 1)
		})
	}
}

func longList(n int, indent string) string {
	var list strings.Builder
	for i := range n {
		list.WriteString(entry(fmt.Sprintf("metadata:\n  name: c%d\n  uid: u%[1]d\ndata:\n  text: |\n    - %s", i, strings.Repeat("x", 1000)), indent))
	}
	return list.String()
}

func TestALongYAMLListIsReadInPieces(t *testing.T) {
	const n = 1200
	small := defaultLimits()
	small.value = 1 << 20 // less than the whole
	for _, text := range []string{
		"apiVersion: v1\nitems:\n" + longList(n, "") + "kind: ConfigMapList\n",
		"kind: ConfigMapList\napiVersion: v1\nitems:\n" + longList(n, "  "),
		strings.ReplaceAll(longList(n, ""), "- metadata:", "- kind: ConfigMap\n  apiVersion: v1\n  metadata:"),
	} {
		inv, err := readText(text, small)
		require.NoError(t, err)
		lines := describe(inv)
		assert.Len(t, lines, n)
		assert.Equal(t, "ConfigMap c0", lines[0])

		_, err = readText(strings.Replace(text, "uid: u1100", "uid: [u1100]", 1), small)
		line := strings.Count(text[:strings.Index(text, "uid: u1100")], "\n") + 1
		assert.ErrorContains(t, err, fmt.Sprintf("standard input:%d: metadata.uid", line))
	}
}

func TestABrokenFileGetsItsNameAndLine(t *testing.T) {
	archive := gzipped(files{"a.json": setJSON, "b.json": podJSON}.tar())
	for name, c := range map[string]struct{ text, message string }{
		"JSON that is cut short":   {bothJSON[:len(bothJSON)-30], ":3: it ends too early"},
		"bad JSON":                 {setJSON + "\n\n{\"a\": nope}", ":3: not valid JSON"},
		"text after JSON":          {setJSON + "\nError from server (Forbidden)", ":2: not valid JSON"},
		"a stray bracket":          {setJSON + "\n]" + podJSON, ":2: not valid JSON"},
		"bad YAML":                 {setYAML + "---\nkind: Pod\n  name: a: b\n", ":9: not valid YAML"},
		"YAML that is cut short":   {"apiVersion: v1\nitems:\n" + entry(setYAML, ""), ":8: the list has no kind at its end"},
		"joined YAML files":        {setYAML + podYAML, `:9: "metadata" comes twice`},
		"references twice":         {podYAML + "  ownerReferences: []\n", ":9: metadata.ownerReferences: duplicate"},
		"references of a bad type": {setYAML + "  ownerReferences: none\n", ":7: metadata.ownerReferences has a value of the wrong type"},
		"a reference with no UID":  {strings.Replace(podYAML, ", uid: set", "", 1), ":7: metadata.ownerReferences[0] needs"},
		"no name":                  {strings.Replace(setJSON, `"web"`, "null", 1), ":1: metadata has a uid and no name"},
		"a bad time":               {setYAML + "  deletionTimestamp: soon\n", `:7: metadata.deletionTimestamp: "soon" is not a time`},
		"a bad entry":              {files{"ok.json": setJSON, "dir/bad.yaml": "a: b\n c: d\n"}.zip(), "!dir/bad.yaml:2: not valid YAML"},
		"an archive cut short":     {archive[:len(archive)-4], "it ends too early"},
		"a wrong checksum":         {archive[:len(archive)-8] + "12345678", "invalid checksum"},
		"a later snapshot":         {`{"` + headerKey + `": {"version": 2}}`, ":1: this gc cannot read the snapshot"},
		"xz":                       {"\xfd7zXZ\x00", "xz compression is not supported"},
		"bzip2 at a low level":     {"BZh11AY&SY\x00", "bzip2 compression is not supported"},
		"manifests":                {"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n", "it looks like manifests"},
		"kubectl's table":          {"NAME READY\nweb-1 1/1\n", "holds no Kubernetes objects"},
		"nothing":                  {"", "holds no Kubernetes objects"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readText(c.text, defaultLimits())
			assert.ErrorContains(t, err, c.message)
		})
	}
}

func TestATarThatIsCutBetweenEntriesIsPartial(t *testing.T) {
	whole := files{"a.json": setJSON, "b.json": podJSON}.tar()
	first := whole[:strings.Index(whole, "b.json")]
	for _, text := range []string{whole, gzipped(whole), files{"inner.tar": whole}.zip()} {
		assert.Empty(t, mustRead(t, text).Partial())
	}
	for _, text := range []string{first, first[:len(first)-1], gzipped(first)} {
		gaps := mustRead(t, text).Partial()
		require.Len(t, gaps, 1)
		assert.Contains(t, gaps[0].Reason, "cut short")
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	small := limits{total: 4 << 20, value: 1 << 20, zipInRAM: 1 << 20, expansion: 250, allowance: 1 << 20, archives: 2, lists: 4, objects: 3, files: 5,
		parts: 30_000, strays: 100}
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct{ text, message string }{
		"size":            {strings.Repeat("{}"+strings.Repeat(" ", 1<<10), 5<<10), "the input is larger than the limit of 4 MiB"},
		"a JSON value":    {`{"spec": "` + strings.Repeat("x", 3<<20), "larger than the limit of 1 MiB"},
		"a YAML line":     {"a: " + strings.Repeat("x", 2<<20), "larger than the limit of 1 MiB"},
		"a YAML document": {strings.Repeat("a: "+strings.Repeat("x", 1<<10)+"\n", 2<<10), "larger than the limit of 1 MiB"},
		"a piped zip":     {"PK\x03\x04" + strings.Repeat("x", 2<<20), "pass it as a file"},
		"expansion":       {gzipped(files{"zeros": strings.Repeat("\x00", 3<<20)}.tar()), "unpacks to more than 250 times its size"},
		"archives":        {files{"a": files{"b": files{"c.json": setJSON}.zip()}.tar()}.zip(), "archives are nested deeper"},
		"gzip layers":     {gzipped(gzipped(gzipped(setJSON))), "archives are nested deeper"},
		"lists":           {strings.Repeat("[", 1<<20), "lists are nested deeper"},
		"JSON nesting":    {`{"spec": ` + strings.Repeat("[", 20_000), "exceeded max depth"},
		"YAML nesting":    {"spec: " + strings.Repeat("[", 20_000), "exceeded max depth"},
		"aliases":         {laughs, "aliases expand beyond"},
		"a looping alias": {"a: &a {<<: *a}", "aliases expand beyond"},
		"a flow list":     {"items: [" + strings.Repeat("1,", 40_000), "more than the limit of 30000 entries"},
		"a block list":    {"a:\n  b:\n" + strings.Repeat("  - 1\n", 40_000), "more than the limit of 30000 entries"},
		"references":      {`{"metadata": {"uid": "a", "ownerReferences": [` + strings.Repeat("{},", 40_000) + "{}]}}", "limit of 30000 entries"},
		"stray items":     {`{"items": [` + strings.Repeat("{},", 200), "100 entries that are not Kubernetes objects"},
		"objects":         {bothJSON + bothJSON, "more than the limit of 3 objects"},
		"files":           {files{"1": "", "2": "", "3": "", "4": "", "5": "", "6": ""}.tar(), "more than the limit of 5 files"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readText(c.text, small)
			assert.ErrorContains(t, err, c.message)
		})
	}
}

func TestALongYAMLListIsReadInPiecesWhateverAnchorsItHasOrQuotes(t *testing.T) {
	small := defaultLimits()
	small.value = 1 << 20
	const count = 400
	for name, head := range map[string]string{"in a List": "apiVersion: v1\nkind: List\nitems:\n", "bare": ""} {
		entries := []string{head}
		for i := range count {
			namespace := "*shop"
			if i == 0 {
				namespace = "&shop shop"
			}
			entries = append(entries, fmt.Sprintf("- {apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, uid: u%[1]d, namespace: %s}}\n", i, namespace),
				"- data:\n    config: |\n      defaults: &defaults\n        - &x *shop "+strings.Repeat("x", 3000)+"\n")
		}
		text := strings.Join(entries, "")
		inv, err := readText(text, small)
		require.NoError(t, err, name)
		require.Equal(t, count, inv.Graph.Len(), name)
		for n := range inv.Graph.Nodes() {
			require.Equal(t, "shop", n.Namespace(), name)
		}

		_, err = readText(text+"- metadata: {uid: a, namespace: *shop}\n", small)
		assert.ErrorContains(t, err, fmt.Sprintf(":%d: metadata has a uid and no name", strings.Count(text, "\n")+1), name)
	}
}

func TestALeaseWithTheLabelAloneSuspendsAllThatItCould(t *testing.T) {
	const lease = `{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
		"metadata": {"name": "a", "namespace": "shop", "uid": "a", "labels": {"cascadegc.io/suspension": "true"}}}`
	inv, _, err := Read(t.Context(), []string{Stdin}, Options{Stdin: strings.NewReader(lease)})
	require.NoError(t, err)
	n, _ := inv.Graph.Node("a")
	require.NotNil(t, n.Marks().Suspension)
	assert.Equal(t, "shop", n.Marks().Suspension.Namespace)
}

// FuzzRead holds that no input makes the reader panic, and that what it accepts survives a snapshot.
func FuzzRead(f *testing.F) {
	for _, text := range forms() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := readText(text, defaultLimits())
		if err != nil || inv.Graph.Len() == 0 {
			return
		}
		for _, write := range []func(context.Context, io.Writer, *inventory.Inventory) error{WriteJSON, WriteYAML} {
			var snapshot strings.Builder
			if write(t.Context(), &snapshot, inv) == nil {
				assert.Equal(t, inv.Graph.Len(), mustRead(t, snapshot.String()).Graph.Len(), snapshot.String())
			}
		}
	})
}
