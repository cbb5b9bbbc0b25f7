// Package dump reads Kubernetes objects from files, in whichever form a tool
// left them, and writes snapshots. docs/dumps.md lists the forms and the limits.
package dump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Stdin is the path that stands for Options.Stdin.
const Stdin = "-"

// Options is the settings of Read. The zero value reads files.
type Options struct {
	Stdin io.Reader
	// KeepMetadata is passed to [inventory.New].
	KeepMetadata bool
	// Details keeps every declared [inventory.Detail], and the managers of all finalizers.
	Details bool
	// Assumed overrides the features that a snapshot has recorded.
	Assumed inventory.Assumed
	// Progress, if set, is called now and then.
	Progress func(files, objects int)
}

// Stats counts what was read and what was passed over.
type Stats struct {
	Files   int // that held objects, or a list of none
	Skipped int // files that held no objects, and links
	NoUID   int // objects that cannot own or be told apart, and so were left out
}

// reader is one call of Read.
type reader struct {
	ctx context.Context
	Options
	Stats
	inv    *inventory.Inventory
	budget budget
	buffer *bufio.Reader // one text is read at a time

	file    string // the one being read, for messages and as a hint at kinds
	found   bool   // it holds objects
	objects int
	strays  int // in that file

	seen       map[schema.GroupKind]*seenKind
	unfinished map[schema.GroupKind]string // the file whose list of that kind has a further page
	kindless   []kindless
	described  []inventory.Kind // by CRDs and snapshots
	discovered bool

	manifests *manifests // nil unless it reads those, and no dump
}

// seenKind is what the objects of a kind show of it.
type seenKind struct {
	namespaced bool
	listed     bool
}

// kindless is an object that does not state its kind, with the hints at it.
type kindless struct {
	node                             graph.Node
	kind, apiVersion, selfLink, file string
}

// Read loads files, folders and archives as one dump. It fails if any of them
// is broken, since a graph with a part missing would give wrong answers.
func Read(ctx context.Context, paths []string, options Options) (*inventory.Inventory, Stats, error) {
	r := newReader(ctx, options, defaultLimits())
	inv, err := r.read(paths)
	return inv, r.Stats, err
}

func newReader(ctx context.Context, options Options, limits limits) *reader {
	return &reader{
		ctx: ctx, Options: options, inv: inventory.New(&inventory.Catalog{}, options.KeepMetadata), budget: budget{limits: limits},
		seen: map[schema.GroupKind]*seenKind{}, unfinished: map[schema.GroupKind]string{},
	}
}

func (r *reader) read(paths []string) (*inventory.Inventory, error) {
	r.inv.Graph.Enable(r.Assumed.Over(graph.Features{}))
	if r.Details {
		r.inv.ExpectDetails()
	}
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		if err := r.readPath(path); err != nil {
			return nil, err
		}
	}
	switch {
	case r.objects == 0 && r.NoUID > 0:
		return nil, fmt.Errorf("the input has %s but no metadata.uid: %w", phrase.Count(r.NoUID, "object"), ErrManifests)
	case r.Files == 0:
		return nil, fmt.Errorf("the input holds no Kubernetes objects (%s skipped)", phrase.Count(r.Skipped, "file"))
	}
	r.finish()
	return r.inv, nil
}

func (r *reader) readPath(path string) error {
	if path == Stdin {
		return r.readFile(file{name: "standard input", content: r.budget.source(r.ctx, r.Stdin), named: true})
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.open(path, true)
	}
	// The separator makes the walk enter a folder that was named through a link.
	return filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			r.Skipped++
			return nil
		}
		return r.open(path, false)
	})
}

func (r *reader) open(path string, named bool) error {
	if !named && isClutter(path) {
		r.Skipped++
		return nil
	}
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer opened.Close()
	f := file{name: path, content: r.budget.source(r.ctx, opened), named: named}
	if info, err := opened.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > r.budget.total {
			return &Error{File: path, Err: r.budget.tooLarge()}
		}
		f.whole = io.NewSectionReader(opened, 0, info.Size())
	}
	return r.readFile(f)
}

// mayBeCut makes every answer partial, for a sign that falls short of a fault.
func (r *reader) mayBeCut(sign string) {
	r.inv.Gaps = append(r.inv.Gaps, inventory.Gap{Cause: inventory.ReadFailed, Reason: sign + ", so it may have been cut short"})
}

// Error is a fault in one file of a dump.
type Error struct {
	File string // within an archive, "archive.zip!entry"
	Line int    // zero if the fault is not in a text
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// located adds a place to an error that has none.
func located(err error, name string, line int) error {
	if err == nil || errors.As(err, new(*Error)) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it ends too early, as if it had been cut short")
	}
	return &Error{name, line, err}
}
