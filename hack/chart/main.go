// Command chart writes deploy/chart/generated from the kustomizations, so that the
// chart has no RBAC rule, policy or alert of its own. Run it with `make chart`.
package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

const generated = "chart/generated"

// parts has each folder of deploy/ that the chart offers, with those that the chart loads before it.
var parts = map[string][]string{
	"base":                              nil,
	"anchor":                            nil,
	"guards":                            nil,
	"protection":                        nil,
	"tenants":                           nil,
	"overlays/observe":                  {"base"},
	"overlays/beside-stock":             {"base"},
	"overlays/instead-of-stock":         {"base"},
	"overlays/managed":                  {"base", "guards"},
	"components/labelled-namespaces":    {"overlays/managed"},
	"components/wait-when-down":         {"overlays/managed"},
	"components/serve":                  {"base"},
	"components/trash":                  {"base", "components/serve"},
	"components/cross-namespace-owners": {"base"},
}

func main() {
	if err := run("deploy"); err != nil {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
}

func run(deploy string) error {
	files, err := generate(os.DirFS(deploy))
	if err != nil {
		return err
	}
	folder := filepath.Join(deploy, generated)
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func generate(deploy fs.FS) (files map[string]string, _ error) {
	files = map[string]string{}
	add := func(source, name string, content []byte) {
		files[name] = fmt.Sprintf("# Generated from deploy/%s by `make chart`. DO NOT EDIT.\n%s", source, content)
	}
	for part, below := range parts {
		patch, err := changesOf(deploy, part, below)
		if err != nil {
			return nil, fmt.Errorf("deploy/%s: %w", part, err)
		}
		add(part, path.Base(part)+".yaml", patch)
	}
	const alerts = "monitoring/alerts.yaml"
	rules, err := fs.ReadFile(deploy, alerts)
	add(alerts, path.Base(alerts), rules)
	return files, err
}

// changesOf is a merge patch, in YAML, from the objects without a part to those with it.
func changesOf(deploy fs.FS, part string, below []string) ([]byte, error) {
	before, after := []byte("{}"), []string{part}
	if len(below) > 0 {
		var err error
		before, err = kustomize(deploy, below)
		if err != nil {
			return nil, err
		}
	}
	if isComponent(part) { // an overlay includes what is below it, and a component includes only components
		after = append(slices.DeleteFunc(slices.Clone(below), isComponent), part)
	}
	with, err := kustomize(deploy, after)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, with)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(patch)
}

func isComponent(folder string) bool { return strings.HasPrefix(folder, "components/") }

// kustomize returns the folders' objects as one JSON object, with keys such as Role/kube-system/cascadegc-breaker.
func kustomize(deploy fs.FS, folders []string) ([]byte, error) {
	disk, err := inMemory(deploy)
	if err != nil {
		return nil, err
	}
	var resources, components []string
	for _, folder := range folders {
		if isComponent(folder) {
			components = append(components, "../"+folder)
		} else {
			resources = append(resources, "../"+folder)
		}
	}
	text := fmt.Appendf(nil, "resources: [%s]\ncomponents: [%s]\n", strings.Join(resources, ", "), strings.Join(components, ", "))
	if err := disk.WriteFile("/chosen/kustomization.yaml", text); err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, "/chosen")
	if err != nil {
		return nil, err
	}

	objects := map[string]json.Marshaler{}
	for _, object := range built.Resources() {
		// The Deployment has a template, and Helm makes the namespace.
		if kind := object.GetKind(); kind != "Deployment" && kind != "Namespace" {
			objects[path.Join(kind, object.GetNamespace(), object.GetName())] = object
		}
	}
	return json.Marshal(objects)
}

func inMemory(source fs.FS) (filesys.FileSystem, error) {
	disk := filesys.MakeFsInMemory()
	return disk, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return disk.WriteFile("/"+name, data)
	})
}
