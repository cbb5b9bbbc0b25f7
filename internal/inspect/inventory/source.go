package inventory

import (
	"context"

	"github.com/cascadegc/cascadegc/graph"
)

// Source gives an inventory that has all that some targets can reach. Its method
// is not exported, so that package preview can offer sources and keep Inventory private.
type Source interface {
	read(ctx context.Context, targets []graph.Identity, assumed Assumed) (*Inventory, error)
}

// SourceFunc makes a Source of a function.
type SourceFunc func(ctx context.Context, targets []graph.Identity, assumed Assumed) (*Inventory, error)

func (f SourceFunc) read(ctx context.Context, targets []graph.Identity, assumed Assumed) (*Inventory, error) {
	return f(ctx, targets, assumed)
}

// An inventory that has been read is its own source.
func (inv *Inventory) read(context.Context, []graph.Identity, Assumed) (*Inventory, error) {
	return inv, nil
}

// From reads a source.
func From(ctx context.Context, source Source, targets []graph.Identity, assumed Assumed) (*Inventory, error) {
	return source.read(ctx, targets, assumed)
}
