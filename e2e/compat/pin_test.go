package compat

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	pinSource = flag.String("pin-source", "", "for pin.sh: a release's source, with its program in bin/gc")
	pinFolder = flag.String("pin-folder", "", "for pin.sh: the folder to record that release in")
)

// pinnedCommands is the commands whose JSON is pinned, by the name of the file.
var pinnedCommands = map[string]string{
	"shop-tree":            "tree -f shop.yaml -n shop",
	"shop-tree-up":         "tree pod/db-0 --up -f shop.yaml -n shop",
	"shop-plan":            "plan store/main -f shop.yaml -n shop",
	"shop-plan-compare":    "plan store/main --compare -f shop.yaml -n shop",
	"shop-plan-namespace":  "plan namespace/shop -f shop.yaml",
	"shop-why":             "why deploy/web -f shop.yaml -n shop",
	"shop-why-all":         "why -f shop.yaml -A",
	"shop-check":           "check -f shop.yaml -A",
	"shop-repair":          "repair -f shop.yaml -A",
	"shop-snapshot":        "snapshot -f shop.yaml",
	"snapshot-tree":        "tree -f snapshot.json -n shop",
	"snapshot-why":         "why -f snapshot.json -n shop",
	"snapshot-check":       "check -f snapshot.json -n shop",
	"snapshot-repair":      "repair -f snapshot.json -n shop",
	"journal-history":      "history --journal journal",
	"journal-history-tree": "history configmap/web --dependents --journal journal",
	"version":              "version",
}

// TestPin records a release. It is a test so that it shares the tests' server and their way of looking.
func TestPin(t *testing.T) {
	if *pinSource == "" {
		t.Skip("pin.sh runs this")
	}
	source, pins := *pinSource, *pinFolder
	gc := program{binary: filepath.Join(source, "bin", "gc"), dir: pins, kubeconfig: os.DevNull}

	r := takeTour(t, gc.binary)
	for name, facts := range r.lists() {
		writeFile(t, facts.text(), pins, name)
	}
	writeFile(t, []byte(r.snapshot), pins, snapshotFile)
	writeFile(t, marshal(t, r.annotated), pins, annotatedFile)
	require.NoError(t, os.CopyFS(filepath.Join(pins, journalFolder), os.DirFS(filepath.Join(r.gc.dir, journalFolder))))

	writeFile(t, commandsOf(t, gc).text(), pins, commandsFile)
	writeFile(t, deployFoldersOf(t, source).text(), pins, deployFile)
	writeFile(t, readFile(t, source, "docs", "shop.yaml"), pins, "shop.yaml")
	for name, command := range pinnedCommands {
		writeFile(t, marshal(t, answerOf(t, gc, command)), pins, "answers", name+".json")
	}
	output, err := apidiff(t, "write", source, filepath.Join(pins, "api"))
	require.NoError(t, err, output)
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	data, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return append(data, '\n')
}

func writeFile(t *testing.T, data []byte, path ...string) {
	t.Helper()
	file := filepath.Join(path...)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(t, os.WriteFile(file, data, 0o644))
}
