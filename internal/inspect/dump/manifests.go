package dump

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrManifests is the fault of an input that was given as a dump.
var ErrManifests = errors.New("it looks like manifests, not like a dump of a cluster")

// Manifest is an object as a file names it. It need not exist.
type Manifest struct {
	Kind            schema.GroupKind
	Namespace, Name string
	Labels          map[string]string
	Place           string // as in "web.yaml:12"
}

// ManifestReader reads what "kubectl delete -f" does. Unlike [Read] it passes
// over nothing in a file: each document must be an object or a list of them.
type ManifestReader struct {
	Stdin     io.Reader
	Recursive bool // read the folders in a folder too
}

// manifests is what a reader collects in place of an inventory.
type manifests struct {
	found   []Manifest
	untyped []int // items that wait for the kind of their list
	lists   int
}

// Read takes a file, a folder or [Stdin]. Only a list of no items gives no manifests and no error.
func (m ManifestReader) Read(ctx context.Context, path string) ([]Manifest, error) {
	switch {
	case path == Stdin:
		return ReadManifests(ctx, "standard input", m.Stdin)
	case strings.HasPrefix(path, "http://"), strings.HasPrefix(path, "https://"):
		return nil, fmt.Errorf("%s is a URL: download it first, or pipe it in", path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	r := newManifestReader(ctx)
	if !info.IsDir() {
		return r.result(path, r.readManifestFile(path))
	}
	err = r.readManifestFolder(path, m.Recursive)
	if err == nil && r.manifests.none() && !m.Recursive {
		return nil, fmt.Errorf("%s has no manifests in .yaml, .yml or .json files: -R also reads the folders in it", path)
	}
	return r.result(path, err)
}

// ReadManifests reads one text, which messages call by the given name.
func ReadManifests(ctx context.Context, name string, text io.Reader) ([]Manifest, error) {
	r := newManifestReader(ctx)
	return r.result(name, r.readManifestText(name, text))
}

func newManifestReader(ctx context.Context) *reader {
	r := newReader(ctx, Options{KeepMetadata: true}, defaultLimits())
	r.manifests = &manifests{}
	return r
}

func (m *manifests) none() bool { return len(m.found)+m.lists == 0 }

func (r *reader) result(name string, err error) ([]Manifest, error) {
	switch {
	case err != nil:
		return nil, err
	case r.manifests.none(): // as when the program before the pipe has failed
		return nil, fmt.Errorf("%s has no manifests", name)
	}
	return r.manifests.found, nil
}

func (r *reader) readManifestFolder(folder string, recursive bool) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	// Its files have the names and namespaces from before the build, which may be those of other objects.
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return isKustomization(entry.Name()) }) {
		return kustomizationError(folder)
	}
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case entry.IsDir() && recursive && entry.Name() != ".git":
			err = r.readManifestFolder(path, recursive)
		case !entry.IsDir() && !isClutter(path) && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			err = r.readManifestFile(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isKustomization(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, name)
}

func kustomizationError(folder string) error {
	return fmt.Errorf("%s is a kustomization, whose objects are known only once it is built: give the folder with -k", folder)
}

func (r *reader) readManifestFile(path string) error {
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer opened.Close()
	err = r.readManifestText(path, opened)
	if err != nil && isKustomization(filepath.Base(path)) {
		return kustomizationError(filepath.Dir(path))
	}
	return err
}

// readManifestText opens no archive, so that a backup cannot be taken for a list of what to delete.
func (r *reader) readManifestText(name string, text io.Reader) error {
	content := bufio.NewReaderSize(r.budget.source(r.ctx, text), sniffSize)
	head, err := peek(content)
	if err == nil {
		err = r.readText(file{name: name, content: content, named: true}, head)
	}
	return located(err, name, 0)
}

var errNoManifest = errors.New("this is no Kubernetes object: it needs an apiVersion, a kind and a metadata.name")

func (r *reader) takeManifest(d *document) error {
	all := r.manifests
	switch {
	case d.inSnapshot:
		return &Error{File: r.file, Err: errors.New("it is a snapshot of a cluster, and not manifests")}
	case d.line == 0: // an empty document
		return nil
	case d.hasItems:
		return all.takeList(d)
	case d.kind == "" && d.metadata == nil:
		return &Error{r.file, d.line, errNoManifest}
	case d.metadata == nil || d.metadata.Name == "":
		return &Error{r.file, d.line, fmt.Errorf("the %s has no metadata.name", cmp.Or(d.kind, "object"))}
	}
	m := Manifest{
		Kind: d.groupVersionKind().GroupKind(), Namespace: string(d.metadata.Namespace), Name: string(d.metadata.Name),
		Labels: plainStrings(d.metadata.rest.Labels), Place: fmt.Sprintf("%s:%d", r.file, d.line),
	}
	if _, err := schema.ParseGroupVersion(d.apiVersion); err != nil {
		return &Error{r.file, d.line, fmt.Errorf("%q is no apiVersion such as apps/v1", d.apiVersion)}
	}
	switch {
	case d.kind == "" && d.apiVersion == "" && d.parent != nil:
		all.untyped = append(all.untyped, len(all.found))
	case d.kind == "" || d.apiVersion == "":
		return &Error{r.file, d.line, fmt.Errorf("%q needs both an apiVersion and a kind", m.Name)}
	}
	all.found = append(all.found, m)
	return nil
}

// takeList gives a typed list's kind to the items that have none.
func (m *manifests) takeList(d *document) error {
	kind, isList := strings.CutSuffix(d.kind, "List")
	if !isList {
		return errors.New("it has items, but its kind is not List")
	}
	m.lists++
	for _, i := range m.untyped {
		if kind == "" || d.apiVersion == "" {
			return fmt.Errorf("the list's item %q needs an apiVersion and a kind", m.found[i].Name)
		}
		m.found[i].Kind = schema.FromAPIVersionAndKind(d.apiVersion, kind).GroupKind()
	}
	m.untyped = nil
	return nil
}
