package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

const targetsUsage = " (TYPE/NAME... | TYPE NAME... | TYPE -l SELECTOR)"

func newDeleteCommand() *cobra.Command {
	e := newEnding("Deleting", &cobra.Command{
		Use:   "delete" + targetsUsage,
		Short: "Delete objects, with one of the three policies for what they own",
		Long: `Delete objects, with one of the three policies for what they own.

  background  the object goes at once, and its dependents after it
  foreground  the object stays until the dependents that block it are gone
  orphan      the object goes, and its dependents stay

The grace period reaches only the objects that are named. To pass one down, use stop or cancel.`,
		Example: `  gc delete deploy/web --wait
  gc delete statefulset db --cascade=orphan
  gc delete jobs -l batch=nightly --reason="superseded" --dry-run`,
	})
	e.policy = addCascadeFlag(e.cmd)
	e.cmd.Flags().Var(&e.grace, "grace-period", "the time that a named Pod has to stop, as in 30 or 2m (default: its own)")
	return e.cmd
}

func newStopCommand() *cobra.Command {
	e := newEnding("Stopping", &cobra.Command{
		Use:   "stop" + targetsUsage,
		Short: "Delete objects gracefully, giving everything below them time to wind down",
		Long: `Delete objects in the foreground, and give every descendant the time that is left of
the grace period. The collector carries on if this command is interrupted.

Asking again can only shorten the grace period, and a kubelet that has begun to stop a Pod
keeps to the earlier one. Zero removes a Pod at once, while its containers may run on.`,
		Example: `  gc stop deploy/web --grace-period=2m --wait
  gc stop job/export --grace-period=30 --force-after=5m --reason="the input was wrong"`,
	}).windingDown()
	e.cmd.Flags().Var(&e.grace, "grace-period", "the time that the whole tree has to stop, as in 30 or 2m (default: each Pod's own)")
	return e.cmd
}

func newCancelCommand() *cobra.Command {
	e := newEnding("Cancelling", &cobra.Command{
		Use:   "cancel" + targetsUsage,
		Short: "Delete objects at once, but cleanly",
		Long: `Delete objects in the foreground, with one second of grace for every descendant.
A kubelet makes that two, and finalizers still run. After a stop, it hurries only the
Pods that their kubelet has not begun to stop.`,
		Example: `  gc cancel job/export --wait
  gc cancel jobs -l run=42 --force-after=1m`,
	}).windingDown()
	e.grace.seconds = new(int64(1))
	return e.cmd
}

func (e *ending) windingDown() *ending {
	e.policy, e.windDown = new(plan.Foreground), true
	e.cmd.Flags().DurationVar(&e.forceAfter, "force-after", 0,
		"this long after the request, remove the Pods that are left, whose containers may run on, and the finalizers that the collector's operator allows (default: never)")
	return e
}

// gracePeriod is a flag that takes seconds, as kubectl's does, or a duration.
type gracePeriod struct{ seconds *int64 }

func (g *gracePeriod) Set(value string) error {
	if value == "-1" { // kubectl's way to ask for the default
		g.seconds = nil
		return nil
	}
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 || d%time.Second != 0 || d > math.MaxInt32*time.Second {
		return errors.New("it must be a whole number of seconds, zero or more, as in 30 or 2m")
	}
	g.seconds = new(int64(d / time.Second))
	return nil
}

func (g *gracePeriod) String() string {
	if g.seconds == nil {
		return ""
	}
	return fmt.Sprint(*g.seconds, "s")
}

func (*gracePeriod) Type() string { return "duration" }
