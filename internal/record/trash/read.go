package trash

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// A request chooses entries.
type request struct {
	deleted.Query
	// namesOnly leaves out the content, but for a CRD's, which says what its deletion took.
	namesOnly bool
}

func (q request) covers(e *entry) bool {
	if e.Gap != nil {
		return e.At > q.Since && q.coversOrigin(e.Origin)
	}
	return q.Covers(graph.Identity{Kind: e.Origin.groupKind(), Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}, e.At)
}

func (q request) coversOrigin(o origin) bool {
	return q.CoversKind(o.groupKind(), true) && (o.Namespace == "" || q.Namespace == "" || o.Namespace == q.Namespace)
}

func (q request) wantsBody(e *entry) bool {
	return !q.namesOnly || e.Origin.groupKind() == kube.CRDs.GroupKind()
}

// A Location is a trash's folder, or a collector that serves it.
type Location interface {
	// scan visits the chosen entries, oldest first, and returns the state as it was after the last.
	scan(ctx context.Context, q request, visit func(*entry) error) (summary, error)
}

// summary ends a scan.
type summary struct {
	state
	// Stale is judged where the file is, by that clock.
	Stale bool `json:"stale,omitempty"`
	// Denied is the latest version of each kind's entries that the caller may not read.
	Denied []deleted.Gap `json:"denied,omitempty"`
}

// Folder is a trash on this machine. A recorder may be at work there.
func Folder(dir string) Location { return store(dir) }

// scan reads in short transactions, and visits between them, so that a slow caller does not hold up the recorder.
func (s store) scan(ctx context.Context, q request, visit func(*entry) error) (end summary, _ error) {
	const mostLooked = 10_000
	for from := []byte{}; from != nil; {
		var chosen []*entry
		err := s.view(func(t *transaction) error {
			cursor := t.entries.Cursor()
			key, value := cursor.Seek(from)
			for looked, size := 0, 0; key != nil && looked < mostLooked && size < largestBatch; looked++ {
				e, err := decodeEntry(value)
				if err != nil {
					return s.damaged(err)
				}
				if q.covers(e) {
					if !q.wantsBody(e) {
						e.body = nil
					}
					e.body = bytes.Clone(e.body)
					chosen = append(chosen, e)
					size += len(value)
				}
				key, value = cursor.Next()
			}
			from = bytes.Clone(key)
			end = summary{state: t.state, Stale: t.stale()}
			return ctx.Err()
		})
		if errors.Is(err, fs.ErrNotExist) {
			return end, fmt.Errorf("%s is not a trash: it has no %s, which 'gc run --trash' writes", string(s), fileName)
		} else if err != nil {
			return end, err
		}
		for _, e := range chosen {
			if err := visit(e); err != nil {
				return end, err
			}
		}
	}
	return end, nil
}
