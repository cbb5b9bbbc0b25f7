package suspension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cascadegc/cascadegc/internal/inspect/holds"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate"
)

// mostConflicts bounds the tries at a breaker's record that a collector keeps changing.
const mostConflicts = 3

// Resumption ends holds, and lets no more go than the user has agreed to.
type Resumption struct {
	Operator
	Area *Area // where the breaker's hold is to end; nil if it is to stay
	Read target.Reader
	// Confirm shows what will go. It reports whether a person was asked, and fails if they said no.
	Confirm func(context.Context, *Ending, *plan.Plan) (asked bool, err error)
}

// confirm returns the plan that was agreed to, or nil if nobody was asked.
func (r Resumption) confirm(ctx context.Context, ending *Ending) (*plan.Plan, error) {
	preview, err := r.Preview(ctx, ending)
	if err != nil || len(preview.AtRisk())+len(inventory.Mattering(preview.Partial)) == 0 {
		return nil, err
	}
	if asked, err := r.Confirm(ctx, ending, preview); err != nil || !asked {
		return nil, err
	}
	return preview, nil
}

// End asks the user, and ends the holds.
func (r Resumption) End(ctx context.Context, ending *Ending) error {
	agreed, err := r.confirm(ctx, ending)
	if err != nil {
		return err
	}
	for conflicts := 0; ; conflicts++ {
		if err := r.requireNoMore(ctx, ending, agreed); err != nil {
			return err
		}
		err := r.carryOut(ctx, ending)
		if !apierrors.IsConflict(err) || conflicts == mostConflicts {
			return err
		}
		// The suspensions have ended, and the breaker may now hold more than was read.
		ending, err = r.Find(ctx, nil, r.Area)
		if err != nil || ending.Empty() {
			return err
		}
		if agreed == nil {
			agreed, err = r.confirm(ctx, ending)
			if err != nil {
				return err
			}
		}
	}
}

func (r Resumption) carryOut(ctx context.Context, ending *Ending) error {
	for _, s := range ending.Suspensions {
		if err := r.Resume(ctx, s); err != nil {
			return err
		}
		r.Say("Resumed %s", s.Scope)
	}
	for _, release := range ending.Releases {
		if err := r.Release(ctx, release); err != nil {
			return err
		}
		r.Say("Ended %s", release)
	}
	return nil
}

// Preview reads the cluster, and plans what follows the ending. Whoever may end a hold
// need not be able to read what it holds, so a reading that fails gives a partial plan.
func (r Resumption) Preview(ctx context.Context, ending *Ending) (*plan.Plan, error) {
	nothing, namespaces := plan.Empty(), ending.Namespaces()
	if ending.Empty() {
		return nothing, nil
	}
	options := live.Options{Namespace: namespaces[0], Dependents: true}
	if len(namespaces) > 1 {
		options = live.Options{Fallback: slices.DeleteFunc(namespaces, func(name string) bool { return name == "" })}
	}
	switch inv, err := r.Read(ctx, r.Cluster, options); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.As(err, new(*live.NoNamespaceError)):
		return nothing, nil
	case err != nil:
		nothing.Partial = []inventory.Gap{{Cause: inventory.ReadFailed, Reason: "what will go is not known: " + err.Error()}}
		return nothing, nil
	default:
		return plan.Resume(ctx, inv, ending.Left())
	}
}

// Holds names what ends.
func (ending *Ending) Holds() (names []string) {
	for _, s := range ending.Suspensions {
		names = append(names, "the suspension of "+s.Scope.String())
	}
	for _, release := range ending.Releases {
		names = append(names, release.String())
	}
	return slices.Compact(names)
}

// requireNoMore reads again after an answer, since a person can take any time over it.
func (r Resumption) requireNoMore(ctx context.Context, ending *Ending, agreed *plan.Plan) error {
	if agreed == nil {
		return nil
	}
	now, err := r.Preview(ctx, ending)
	if err != nil {
		return err
	}
	var more []string
	for _, id := range now.Beyond(agreed) {
		more = append(more, id.String())
	}
	newGap := slices.ContainsFunc(now.Partial, func(gap inventory.Gap) bool {
		return !slices.ContainsFunc(agreed.Partial, func(shown inventory.Gap) bool { return shown.Subject() == gap.Subject() })
	})
	switch {
	case len(more) > 0:
		r.Note("The hold stays, since more would now go than was shown: %s. Run the command again.", phrase.Some(more, 3))
	case newGap:
		r.Note("The hold stays, since less could be read than before the question. Run the command again.")
	default:
		return nil
	}
	return operate.ErrNo
}

// ListHolds says what is still suspended.
func (r Operator) ListHolds(ctx context.Context, namespace string) {
	active, _ := r.Active(ctx, namespace) // who may not list them is not told
	for _, hold := range active {
		what := cmp.Or(hold.Target, "something")
		if hold.Breaker {
			what = "what the breaker holds"
		}
		if len(hold.Namespaces) > 0 {
			what += " " + holds.Describe(hold.Namespaces...)
		}
		if !hold.Until.IsZero() {
			what += " until " + hold.Until.UTC().Format(time.RFC3339)
		}
		if hold.Reason != "" && !hold.Breaker {
			what += fmt.Sprintf(", with the reason %q", hold.Reason)
		}
		r.Say("Still suspended: %s (%s)", what, hold.records())
	}
}
