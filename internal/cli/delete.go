package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate/deletion"
	"github.com/cascadegc/cascadegc/internal/printable"
)

const targetsUsage = " (TYPE/NAME... | TYPE NAME... | TYPE -l SELECTOR | TYPE --all | --manifests PATH | -k FOLDER)"

func newDeleteCommand() *cobra.Command {
	e := newDeleteLike("Deleting", &cobra.Command{
		Use:   "delete" + targetsUsage,
		Short: "Delete objects, with one of the three policies for what they own",
		Long: `Delete objects, with one of the three policies for what they own.

  background  the object goes at once, and its dependents after it
  foreground  the object stays until the dependents that block it are gone
  orphan      the object goes, and its dependents stay

The grace period reaches only the objects that are named. To pass one down, use stop or cancel.`,
		Example: `  gc delete deploy/web --wait
  gc delete statefulset db --cascade=orphan
  gc delete pods --field-selector status.phase=Failed
  gc delete --manifests shop.yaml --wait
  gc delete namespace/shop --ordered --timeout=10m
  gc delete jobs -l batch=nightly --reason="superseded" --dry-run`,
	})
	e.policy = addCascadeFlag(e.cmd)
	e.cmd.Flags().BoolVar(&e.ordered, "ordered", false,
		"delete in stages, and wait for each: custom objects before their operator, webhooks before their backend, CRDs last")
	e.cmd.Flags().Var(gracePeriod{&e.request}, "grace-period",
		"the time that a named Pod has to stop, as in 30 or 2m (default: its own)")
	return e.cmd
}

func newStopCommand() *cobra.Command {
	e := newDeleteLike("Stopping", &cobra.Command{
		Use:   "stop" + targetsUsage,
		Short: "Delete objects gracefully, giving everything below them time to wind down",
		Long: `Delete objects in the foreground, and give every descendant the time that is left of
the grace period. The collector carries on if this command is interrupted.

Asking again can only shorten the grace period, and a kubelet that has begun to stop a Pod
keeps to the earlier one. Zero removes a Pod at once, while its containers may run on.`,
		Example: `  gc stop deploy/web --grace-period=2m --wait
  gc stop job/export --grace-period=30 --force-after=5m --reason="the input was wrong"`,
	}).windingDown()
	e.cmd.Flags().Var(gracePeriod{&e.request}, "grace-period",
		"the time that the whole tree has to stop, as in 30 or 2m (default: each Pod's own)")
	return e.cmd
}

func newCancelCommand() *cobra.Command {
	e := newDeleteLike("Cancelling", &cobra.Command{
		Use:   "cancel" + targetsUsage,
		Short: "Delete objects at once, but cleanly",
		Long: `Delete objects in the foreground, with one second of grace for every descendant.
A kubelet makes that two, and finalizers still run. After a stop, it hurries only the
Pods that their kubelet has not begun to stop.`,
		Example: `  gc cancel job/export --wait
  gc cancel jobs -l run=42 --force-after=1m`,
	}).windingDown()
	e.request.Grace = ptr.To(int64(1))
	return e.cmd
}

func (e *deleteCommand) windingDown() *deleteCommand {
	e.policy, e.request.WindDown = ptr.To(plan.Foreground), true
	e.cmd.Flags().DurationVar(&e.forceAfter, "force-after", 0,
		"this long after the request, remove the Pods that are left, whose containers may run on, "+
			"and the finalizers that the collector's operator allows (default: never)")
	return e
}

// longestReason is in bytes. The journal repeats the reason for each object.
const longestReason = 1024

// deleteCommand is what delete, stop and cancel have in common, which is all but their request.
type deleteCommand struct {
	*awaiting
	verb string

	policy     *plan.Policy
	risks      *plan.Risks
	request    deletion.Request
	forceAfter time.Duration

	dryRun                             dryRun
	wait, ignoreNotFound, yes, ordered bool
}

func newDeleteLike(verb string, cmd *cobra.Command) *deleteCommand {
	e := &deleteCommand{awaiting: newAwaiting(cmd, asText, asJSON, asYAML, asMarkdown), verb: verb}
	flags := cmd.Flags()
	flags.StringVar(&e.request.Reason, "reason", "", "why, for the Events and the journal")
	flags.BoolVar(&e.wait, "wait", false, "return only when the whole tree is gone")
	flags.DurationVar(&e.timeout, "timeout", 0, "wait, but give up after this long and say why (default: no limit)")
	flags.BoolVar(&e.ignoreNotFound, "ignore-not-found", false, "pass over a target that does not exist")
	e.dryRun.addFlag(cmd, "show the plan, and change nothing; =server also asks whether the server would accept each DELETE")
	flags.BoolVarP(&e.yes, "yes", "y", false, "neither show the plan nor ask")
	e.risks = addFailOnFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := e.validate(cmd.Context(), args); err != nil {
			return err
		}
		if e.dryRun != forReal {
			return e.run(cmd.Context(), args)
		}
		return e.conclude(e.run(cmd.Context(), args))
	}
	return e
}

func (e *deleteCommand) run(ctx context.Context, args []string) error {
	v, err := e.load(ctx, args, target.Needs{Details: true, Pruned: true, IgnoreNotFound: e.ignoreNotFound, Probe: e.ignoreNotFound})
	if e.ignoreNotFound && errors.As(err, new(*live.NoNamespaceError)) {
		e.note("Nothing to delete: %s.", err)
		return nil
	} else if err != nil {
		return err
	}
	d := &deletion.Deletion{Waiter: e.waiter(v), Request: e.request, Verb: e.verb, Wait: e.wait}
	if e.ordered {
		return e.runOrdered(ctx, d, args)
	}
	preview, err := d.Preview(ctx, *e.policy)
	if err != nil {
		return err
	}
	e.warn(e.adviser.OnDeletion(v.Inventory, preview, d.WindDown && d.Grace != nil))
	switch {
	case e.dryRun != forReal:
		return e.showOnly(ctx, d, preview)
	case len(v.Objects) == 0:
		d.NoteNothing()
		return nil
	}
	if err := e.approve(ctx, d, preview); err != nil {
		return err
	}
	defer d.NoteUndo()
	return d.Run(ctx, preview)
}

// approve lets --fail-on, and then the user, stop the deletion.
func (e *deleteCommand) approve(ctx context.Context, d *deletion.Deletion, preview *plan.Plan) error {
	if err := e.failOn(*e.risks, preview); err != nil {
		e.note("Nothing was deleted. --dry-run shows the plan.")
		e.outcome.State = deletion.Refused
		for _, risk := range *e.risks {
			e.outcome.Objections = append(e.outcome.Objections, preview.Objections(risk)...)
		}
		return err
	}
	return e.confirm(ctx, d, preview)
}

func (e *deleteCommand) showOnly(ctx context.Context, d *deletion.Deletion, preview *plan.Plan) error {
	if err := e.writePlan(e.out, preview); err != nil {
		return err
	}
	e.warn(d.Cautions(preview))
	verdict := e.failOn(*e.risks, preview)
	if e.dryRun == onServer {
		return cmp.Or(d.Rehearse(ctx, preview.Policy), verdict)
	}
	return verdict
}

// confirm shows a person the plan, and asks if much is at stake.
func (e *deleteCommand) confirm(ctx context.Context, d *deletion.Deletion, preview *plan.Plan) error {
	cautions := d.Cautions(preview)
	if e.yes || !e.atTerminal() {
		e.warn(append(deletion.Stakes(preview), cautions...))
		return e.warnIfPartial()
	}
	if err := e.planAsText(textTo(e.cmd.ErrOrStderr(), e.out.expand), preview); err != nil {
		return err
	}
	e.cmd.PrintErrln()
	e.warn(cautions)
	risky := len(cautions) > 0 || deletion.WorthAsking(d.View.Inventory, preview)
	if risky && !e.ask(ctx, "Delete "+phrase.Count(len(preview.Deleted), "object")+"?") {
		e.note("Nothing was deleted.")
		e.outcome.State = deletion.Refused
		return exitCode(exitFindings)
	}
	return nil
}

func (e *deleteCommand) validate(ctx context.Context, args []string) error {
	choice, err := e.parse(ctx, args)
	switch {
	case err != nil:
		return err
	case e.timeout < 0:
		return errNegativeTimeout
	case e.forceAfter < 0:
		return errors.New("--force-after cannot be negative")
	case len(e.request.Reason) > longestReason:
		return errLongReason
	case e.out.format == asMarkdown && e.dryRun == forReal:
		return errors.New("-o markdown is a format of the plan, so it needs --dry-run")
	}
	if e.cmd.Flags().Changed("force-after") {
		e.request.ForceAfter = &e.forceAfter
	}
	if !e.cmd.Flags().Changed("wait") {
		e.wait = e.cmd.Flags().Changed("timeout")
	}
	if release, _ := choice.FirstRelease(); release.Name != "" {
		namespace, err := e.namespace()
		if err != nil {
			return err
		}
		return printable.WithLines(errors.New("uninstalling a release is Helm's job, so that its hooks run and its record goes"),
			"  "+e.speller().Uninstall(release.Name, cmp.Or(namespace, "NAMESPACE"), "--cascade="+string(*e.policy), "--wait"))
	}
	return cmp.Or(choice.RequireNames(), e.validateOrdered())
}

var (
	errNegativeTimeout = errors.New("--timeout cannot be negative")
	errLongReason      = fmt.Errorf("--reason is longer than %d bytes", longestReason)
)

// gracePeriod is a flag that takes seconds, as kubectl's does, or a duration.
type gracePeriod struct{ *deletion.Request }

func (g gracePeriod) Set(value string) error {
	if value == "-1" { // kubectl's way to ask for the default
		g.Grace = nil
		return nil
	}
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 || d%time.Second != 0 || d > math.MaxInt32*time.Second {
		return errors.New("it must be a whole number of seconds, zero or more, as in 30 or 2m")
	}
	g.Grace = ptr.To(int64(d / time.Second))
	return nil
}

func (g gracePeriod) String() string {
	if g.Grace == nil {
		return ""
	}
	return fmt.Sprint(*g.Grace, "s")
}

func (gracePeriod) Type() string { return "duration" }
