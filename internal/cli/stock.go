package cli

import (
	"context"
	"sync"

	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/inspect/why"
)

// knowsNothing is the adviser of a dump.
func knowsNothing() *collectors.Facts { return &collectors.Facts{} }

// adviseOn prepares to ask the view's cluster about stock.
func (s *source) adviseOn(ctx context.Context, v *target.View) {
	s.adviser = sync.OnceValue(func() *collectors.Facts { return collectors.Read(ctx, v.Cluster, v.Inventory.Namespace) })
	v.Inventory.SafeFromStock = func(namespace string) bool { return !s.adviser().StockEmpties(namespace) }
}

func (s *source) warn(cautions []string) {
	for _, caution := range cautions {
		s.note("Warning: %s", caution)
	}
}

func (s *source) commentOn(report *why.Report) {
	warnings, note := s.adviser.OnWhy(report)
	s.warn(warnings)
	if note != "" {
		s.note("%s", note)
	}
}
