package informers

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/kube"
)

// A grant is what one goroutine knows of the right to list a resource. A 403
// alone says little: every API server answers so until RBAC has loaded.
type grant struct {
	used        bool // a list has succeeded
	deniedSince time.Time
	lacking     bool
}

// lacks takes in a failed read, and reports whether the resource may be left
// out. The authorizer must deny the list, and for BarrierTimeout if it once
// allowed it. The caller does not hold the lock.
func (in *Informers) lacks(ctx context.Context, g *grant, r kube.Resource, namespace string, failure error) bool {
	if !apierrors.IsForbidden(failure) {
		g.deniedSince = time.Time{}
		return false
	}
	if g.lacking {
		return true
	}
	allowed, err := timed(ctx, in, func(ctx context.Context) (bool, error) { return in.client.MayList(ctx, r, namespace) })
	if allowed || err != nil {
		g.deniedSince = time.Time{}
		return false
	}
	if g.deniedSince.IsZero() {
		g.deniedSince = time.Now()
	}
	g.lacking = !g.used || time.Since(g.deniedSince) >= in.options.BarrierTimeout
	return g.lacking
}
