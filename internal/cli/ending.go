package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/render"
)

// longestReason is in bytes. The journal repeats the reason for each object.
const longestReason = 1024

// ending is what delete, stop and cancel have in common, which is all but their request.
type ending struct {
	*source
	out  *output
	verb string

	policy     *plan.Policy
	grace      gracePeriod
	windDown   bool
	forceAfter time.Duration
	reason     string

	timeout                           time.Duration
	wait, ignoreNotFound, dryRun, yes bool
}

func newEnding(verb string, cmd *cobra.Command) *ending {
	e := &ending{source: newSource(cmd).withTargets(), out: newOutput(cmd, asText, asJSON, asYAML), verb: verb}
	flags := cmd.Flags()
	flags.StringVar(&e.reason, "reason", "", "why, for the Events and the journal")
	flags.BoolVar(&e.wait, "wait", false, "return only when the whole tree is gone")
	flags.DurationVar(&e.timeout, "timeout", 0, "wait, but give up after this long and say why (default: no limit)")
	flags.BoolVar(&e.ignoreNotFound, "ignore-not-found", false, "pass over a target that does not exist")
	flags.BoolVar(&e.dryRun, "dry-run", false, "show the plan, and change nothing")
	flags.BoolVarP(&e.yes, "yes", "y", false, "neither show the plan nor ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), args) }
	return e
}

func (e *ending) run(ctx context.Context, args []string) error {
	if err := e.validate(args); err != nil {
		return err
	}
	v, err := e.load(ctx, args, needs{ignoreNotFound: e.ignoreNotFound})
	if e.ignoreNotFound && errors.As(err, new(*live.NoNamespaceError)) {
		e.note("Nothing to delete: %s.", err)
		return nil
	} else if err != nil {
		return err
	}
	if err := e.refuseProtected(v.targets); err != nil {
		return err
	}
	preview, err := v.plan(*e.policy)
	switch {
	case err != nil:
		return err
	case e.dryRun:
		defer e.warn(e.cautions(v, preview))
		return writeReport(e.out, preview, render.Text.Plan)
	case len(v.targets) == 0:
		e.note("Nothing to delete in %s.", v.scope())
		return e.warnOfLooseEnds(v)
	}
	if err := e.confirm(ctx, v.inv, preview, e.cautions(v, preview)); err != nil {
		return err
	}
	return e.carryOut(ctx, v, deletion.Planned(v.inv, preview))
}

func (e *ending) validate(args []string) error {
	targets, selector, err := e.parse(args)
	switch {
	case err != nil:
		return err
	case e.timeout < 0:
		return errNegativeTimeout
	case e.forceAfter < 0:
		return errors.New("--force-after cannot be negative")
	case len(e.reason) > longestReason:
		return errLongReason
	case e.out.format != asText && !e.dryRun:
		return errors.New("-o is the format of the plan, so it needs --dry-run")
	}
	if !e.cmd.Flags().Changed("wait") {
		e.wait = e.cmd.Flags().Changed("timeout")
	}
	if i := slices.IndexFunc(targets, isRelease); i >= 0 && targets[i].Name != "" {
		namespace, err := e.namespace()
		if err != nil {
			return err
		}
		return fmt.Errorf("uninstalling a release is Helm's job, so that its hooks run and its record goes:\n  %s",
			e.uninstallCommand(targets[i].Name, cmp.Or(namespace, "NAMESPACE"), "--cascade="+string(*e.policy), "--wait"))
	}
	return requireChoice(targets, selector != nil)
}

var (
	errNegativeTimeout = errors.New("--timeout cannot be negative")
	errLongReason      = fmt.Errorf("--reason is longer than %d bytes", longestReason)
)

// requireChoice keeps a forgotten name from standing for every object of a type.
func requireChoice(targets []inventory.Target, selected bool) error {
	if len(targets) == 0 || !selected && targets[0].Name == "" {
		return errors.New("name the objects, as in deploy/web, or give a type and choose with -l")
	}
	return nil
}

func (e *ending) refuseProtected(targets []graph.Node) error {
	var refusals []error
	for _, n := range targets {
		if n.Marks().Protected {
			refusals = append(refusals, fmt.Errorf("nothing was deleted: %s is protected by the annotation %s. To delete it, remove that first:\n  %s",
				n.Identity(), annotations.Protect, e.speller().Kubectl(kubectl.On("annotate", inventory.IDOf(n), annotations.Protect+"-")...)))
		}
	}
	return errors.Join(refusals...)
}

// warnOfLooseEnds keeps a second try after a timeout from passing for the end of the first.
func (e *ending) warnOfLooseEnds(v *view) error {
	namespace, err := e.namespace()
	if err != nil || !e.wait {
		return err
	}
	if left := deletion.Doomed(v.inv, deletion.LooseEnds(v.inv, inNamespace(namespace))); len(left) > 0 {
		e.note("Warning: an earlier deletion has left %s, such as %s. To wait for that, use %s wait.",
			phrase.Count(len(left), "object"), left[0].Identity(), e.cmd.Root().DisplayName())
	}
	return nil
}

func (e *ending) carryOut(ctx context.Context, v *view, tree deletion.Tree) error {
	if !e.wait && !e.windDown {
		_, err := e.send(ctx, v, tree)
		return err
	}
	w, err := e.follow(ctx, v, tree)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Unwatched(); err != nil && e.wait {
		return fmt.Errorf("nothing was deleted: %w; --wait=false deletes without that", err)
	}
	receipts, refused := e.send(ctx, v, tree)
	if e.wait && refused == nil {
		return w.await(ctx, receipts, e.timeout)
	}
	return errors.Join(refused, w.handOver(ctx, receipts))
}

// send goes on after a target that is refused, as kubectl does. It returns the
// receipts that a collector should acknowledge, which a suspended one does not.
func (e *ending) send(ctx context.Context, v *view, tree deletion.Tree) (receipts []deletion.Receipt, refused error) {
	request := deletion.Request{
		Policy: e.policy.Propagation(), Grace: e.grace.seconds, WindDown: e.windDown, Reason: e.reason, Requester: v.cluster.User(ctx),
	}
	if e.windDown {
		request.ClockOffset = e.clockOffset(ctx)
	}
	if e.cmd.Flags().Changed("force-after") {
		request.ForceAfter = &e.forceAfter
	}
	overruled := e.windDown && request.Grace != nil &&
		slices.ContainsFunc(tree.Expected, func(o graph.Object) bool { return 0 < o.Grace && o.Grace < *request.Grace })
	for _, n := range v.targets {
		if ctx.Err() != nil {
			return receipts, errors.Join(refused, fmt.Errorf("interrupted before %s", n.Identity()))
		}
		resource, err := v.cluster.Resource(n.Kind())
		if err != nil {
			return receipts, errors.Join(refused, err)
		}
		switch receipt, err := request.Send(ctx, v.cluster.Metadata(), resource, n.Identity()); {
		case errors.Is(err, deletion.ErrGone): // perhaps with an earlier target
			e.say("%s is gone already", n.Identity())
		case err != nil:
			refused = errors.Join(refused, fmt.Errorf("cannot delete %s: %w", n.Identity(), err))
		default:
			e.say("%s %s", e.verb, n.Identity())
			e.warnOfReceipt(receipt)
			if overruled = overruled || receipt.Overruled; e.windDown && !suspended(n, v.inv) {
				receipts = append(receipts, receipt)
			}
		}
	}
	if overruled {
		e.note("Warning: a grace period can only be shortened, so what is terminating with a shorter one keeps that.")
	}
	return receipts, refused
}

// warnOfReceipt says what follows if no collector can learn of a request, or answer it.
func (e *ending) warnOfReceipt(r deletion.Receipt) {
	forceUnattended := !r.Record.ForceAt.IsZero() && !e.wait
	switch {
	case r.Unrecorded != nil && (e.windDown || e.reason != ""):
		e.note("Warning: the request could not be recorded on it, so no collector knows its reason or its grace period: %s", r.Unrecorded)
		if forceUnattended {
			e.note("Warning: the hard kill then happens only while this command runs, so it needs --wait.")
		}
	case forceUnattended && !annotations.CanAcknowledge(r.Root.Kind):
		e.note("Warning: a collector cannot acknowledge a request on a %s. If none is running, the hard kill needs --wait.", r.Root.Kind.Kind)
	}
}

// say writes one line of a command's result.
func (s *source) say(format string, args ...any) {
	fmt.Fprintln(s.cmd.OutOrStdout(), render.Clean(fmt.Sprintf(format, args...)))
}

// note writes one line beside the result.
func (s *source) note(format string, args ...any) {
	fmt.Fprintln(s.cmd.ErrOrStderr(), render.Clean(fmt.Sprintf(format, args...)))
}
