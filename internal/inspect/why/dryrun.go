package why

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Server answers dry runs, which change nothing.
type Server interface {
	TryDelete(ctx context.Context, id inventory.ID) error
	// TryPatch returns what the object would become.
	TryPatch(ctx context.Context, id inventory.ID, patch kube.Patch) (graph.Object, error)
}

// write is a request that a deletion waits for. The zero value is a DELETE.
type write struct {
	patch       kube.Patch
	finalizer   string // the one that the patch removes; if none, it drops owner references
	byCollector bool
}

func (w write) verb() string {
	if w.patch == nil {
		return "delete"
	}
	return "patch"
}

// errUndone is a patch that the server accepts, and that leaves in place what it removes.
var errUndone = errors.New("the server accepts the patch, but what it removes is still there")

// mostTrials bounds the dry runs of one write on one kind in one namespace.
// Further objects there are taken to fare like the last.
const mostTrials = 20

type trialKey struct {
	inventory.Scope
	isDelete  bool
	finalizer string
}

type trial struct {
	count int
	err   error
}

// trials remembers the dry runs.
type trials struct {
	byKind  map[trialKey]trial
	failure error  // the last that says nothing of admission
	right   string // the one that it needed
}

// caveat says what could not be ruled out.
func (t trials) caveat(server Server) string {
	switch {
	case server == nil:
		return " A dump cannot show whether a webhook refuses the write."
	case apierrors.IsForbidden(t.failure):
		return " You may not make that write, so no dry run could show whether a webhook refuses it."
	case t.failure != nil:
		return " A dry run of the write failed, as a collector's may: " + t.failure.Error()
	}
	return ""
}

func (x *explainer) try(ctx context.Context, n graph.Node, w write) error {
	key := trialKey{inventory.Scope{Kind: n.Kind(), Namespace: n.Namespace()}, w.patch == nil, w.finalizer}
	t := x.trials.byKind[key]
	// A webhook that does not answer takes seconds over each request.
	if t.count >= mostTrials || t.err != nil && strings.Contains(t.err.Error(), webhookFailed) {
		return t.err
	}
	t.count++
	t.err = x.send(ctx, n, w)
	x.trials.byKind[key] = t
	return t.err
}

func (x *explainer) send(ctx context.Context, n graph.Node, w write) error {
	if w.patch == nil {
		return x.Server.TryDelete(ctx, inventory.IDOf(n))
	}
	after, err := x.Server.TryPatch(ctx, inventory.IDOf(n), w.patch)
	switch {
	case err != nil:
		return err
	case slices.Contains(after.Finalizers, w.finalizer), w.finalizer == "" && len(after.Owners) >= len(n.Object().Owners):
		return errUndone
	}
	return nil
}

// refused blames whoever keeps the server from making the write.
func (x *explainer) refused(ctx context.Context, n graph.Node, w write) bool {
	if x.Server == nil {
		return false
	}
	err := x.try(ctx, n, w)
	switch {
	case err == nil:
		return false
	case x.denied(ctx, n, w, refusal{message: err.Error()}):
	case kube.ConversionFailed(err):
		x.outage(n, inventory.Gap{Group: n.Kind().Group, Kind: n.Kind().Kind, Cause: inventory.ConversionFailed, Reason: err.Error()})
	case errors.Is(err, errUndone), w.patch != nil && isSpoilt(err):
		x.mutated(ctx, n, err)
	default:
		if !apierrors.IsNotFound(err) && !kube.Stale(err) { // else the object has just moved on
			x.trials.failure, x.trials.right = err, x.right(w.verb(), n.Kind(), n.Namespace())
		}
		return false
	}
	return true
}

// isSpoilt reports whether the object did not survive admission. A failed test in our own patch names no field.
func isSpoilt(err error) bool {
	var status *apierrors.StatusError
	if errors.As(err, &status) && apierrors.IsInvalid(err) {
		return status.ErrStatus.Details != nil && len(status.ErrStatus.Details.Causes) > 0
	}
	return apierrors.IsInternalError(err) && misfit.MatchString(err.Error())
}

// misfit is what the server says of a webhook's patch that cannot be applied, or that leaves a field of the wrong type.
var misfit = regexp.MustCompile(`operation does not apply|error in \w+ for path|nonexistent key|cannot unmarshal`)
