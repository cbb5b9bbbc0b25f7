package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// module is a module as the compiler sees it.
type module struct {
	path     string
	exported []*types.Package
	compiled types.Importer // its packages and their dependencies
}

type listedPackage struct {
	ImportPath, Name, Export string
	GoFiles                  []string
	Module                   struct{ Path string }
}

func goList(dir string, args ...string) (packages []listedPackage, _ error) {
	list := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Export,GoFiles,Module"}, args...)...)
	list.Dir, list.Stderr = dir, os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list in %s: %w", dir, err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		err := decoder.Decode(&p)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func loadModule(dir string) (*module, error) {
	all, err := goList(dir, "./...")
	if err != nil {
		return nil, err
	}
	m := &module{}
	var importable []string
	for _, p := range all {
		m.path = p.Module.Path
		folders := strings.Split(strings.TrimPrefix(p.ImportPath, m.path), "/")
		private := slices.Contains(folders, "internal") || slices.Contains(folders, "e2e")
		if p.Name != "main" && len(p.GoFiles) > 0 && !private {
			importable = append(importable, p.ImportPath)
		}
	}

	built, err := goList(dir, append([]string{"-export", "-deps"}, importable...)...)
	if err != nil {
		return nil, err
	}
	exportData := map[string]string{}
	for _, p := range built {
		exportData[p.ImportPath] = p.Export
	}
	m.compiled = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, found := exportData[path]
		if !found {
			return nil, fmt.Errorf("no exported package uses %s any longer", path)
		}
		return os.Open(file)
	})
	for _, path := range importable {
		p, err := m.compiled.Import(path)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(p.Scope().Names(), token.IsExported) {
			m.exported = append(m.exported, p)
		}
	}
	return m, nil
}

// exportFile is the name of the file in each package's folder of an export.
const exportFile = "api.txt"

// readExport resolves imports to today's packages, the module's own included. So a type
// that was renamed or moved, and left an alias behind, still fits wherever it was used.
func readExport(current *module, dir string) (packages []*types.Package, unresolved []error, _ error) {
	config := types.Config{
		Importer: current.compiled, IgnoreFuncBodies: true,
		Error: func(err error) { unresolved = append(unresolved, err) },
	}
	fset := token.NewFileSet()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(name) != exportFile {
			return err
		}
		file, err := parser.ParseFile(fset, path.Join(dir, name), nil, 0)
		if err != nil {
			return err
		}
		p, _ := config.Check(path.Join(current.path, path.Dir(name)), fset, []*ast.File{file}, nil) // Error has them all
		packages = append(packages, p)
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("read the export in %s: %w", dir, err)
	}
	if len(packages) == 0 {
		return nil, nil, fmt.Errorf("%s holds no %s", dir, exportFile)
	}
	return packages, unresolved, nil
}
