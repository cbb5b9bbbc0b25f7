package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/daemon/election"
	"github.com/cascadegc/cascadegc/internal/daemon/metrics"
	"github.com/cascadegc/cascadegc/internal/daemon/version"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

type runCommand struct {
	connection *connection
	collector  collector.Options
	journal    journal.Options
	elect      bool
	lease      election.Options
	http       runRoutes
	logFormat  string
	logLevel   string
}

func newRunCommand() *cobra.Command {
	r := &runCommand{}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Collect garbage until stopped",
		Long: `Collect garbage until stopped: delete the objects whose owners are gone, and carry
out foreground and orphan deletions. Each step is one line on standard error.`,
		Example: `  # Collect the current context's cluster
  gc run

  # See what it would do, and change nothing
  gc run --observe

  # Leave out an API group that is broken for good
  gc run --ignore-resource='*.example.com'

  # Keep a journal, and serve it and the metrics on a known port
  gc run --journal=./journal --serve=journal --listen=127.0.0.1:8380`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd.Context(), cmd.ErrOrStderr()) },
	}
	r.addFlags(cmd.Flags())
	r.connection = newConnection(cmd.Flags(), "namespace", "request-timeout")
	return cmd
}

func (r *runCommand) addFlags(flags *pflag.FlagSet) {
	o := &r.collector
	flags.StringSliceVar(&o.IgnoreResources, "ignore-resource", nil, "Leave out a resource (widgets.example.com) or a group ('*.example.com'). Repeatable.")
	flags.StringSliceVarP(&o.Namespaces, "namespace", "n", nil, "Collect only in this namespace, which needs only Roles. Repeatable.")
	flags.BoolVar(&o.IgnoreForbidden, "ignore-forbidden", false, "Leave out the kinds that may not be listed, in place of waiting for them.")
	flags.BoolVar(&o.Observe, "observe", false, "Decide, log and journal, and write nothing to the cluster.")
	flags.BoolVar(&o.KeepNamespaces, "keep-namespaces", false, "Leave terminating namespaces to another controller.")
	flags.IntVar(&o.Workers, "workers", 64, "The most writes in flight at once.")
	flags.Float64Var(&o.MaxQPS, "max-qps", 0, "The most requests a second. 0 is no limit.")
	flags.DurationVar(&o.BarrierTimeout, "barrier-timeout", 30*time.Second, "How long a kind that cannot be read holds up foreground deletions.")
	flags.DurationVar(&o.MinGrace, "min-grace", 0, "The shortest grace period that a stop or a cancel gives to a descendant.")
	flags.DurationVar(&o.MaxGrace, "max-grace", time.Hour, "The longest grace period that a stop gives to a descendant.")
	flags.StringSliceVar(&o.ForceFinalizers, "force-finalizer", nil, "A finalizer that a stop's --force-after may remove. Repeatable.")
	flags.IntVar(&o.MaxDangling, "max-dangling", 0, "Hold objects whose owners went missing unseen, when more than this many would go in a minute. 0 is off.")
	flags.DurationVar(&o.RestoreHold, "restore-hold", 0, "Keep an object for this long if its owner went missing unseen and another has its name, as after a restore. 0 is off.")
	flags.BoolVar(&r.elect, "leader-elect", false, "Take steps only while holding a Lease, and otherwise stand by with a warm graph.")
	flags.StringVar(&r.lease.Namespace, "leader-elect-namespace", "", "The Lease's namespace. The default is the first --namespace, or else the context's or the Pod's.")
	flags.StringVar(&r.lease.Name, "leader-elect-name", "cascadegc", "The Lease's name.")
	flags.DurationVar(&r.lease.Duration, "leader-elect-lease-duration", 15*time.Second, "The longest that a standby takes to replace a leader that crashed.")
	r.journal.AddFlags(flags)
	r.http.addFlags(flags)
	flags.StringVar(&r.logFormat, "log-format", "text", "text or json.")
	flags.StringVar(&r.logLevel, "log-level", "info", "debug, info, warn or error.")
}

func (r *runCommand) run(ctx context.Context, stderr io.Writer) error {
	log, err := newLogger(stderr, r.logFormat, r.logLevel)
	if err != nil {
		return err
	}
	if err := r.validate(); err != nil {
		return err
	}
	config, err := r.connection.config()
	if err != nil {
		return err
	}
	candidate, err := r.candidate(config, log)
	if err != nil {
		return err
	}

	// The journal is opened last, so that bad input leaves no folder behind.
	var writer *journal.Writer
	counts := metrics.New()
	options := r.collector
	options.Logger = log
	if candidate != nil {
		options.Standby, options.LeadsUntil = true, candidate.LeadsUntil
	}
	options.OnRecord = func(record collector.Record) {
		if counts.Record(record); writer != nil {
			writer.Record(record)
		}
	}
	c, err := collector.New(config, options)
	if err != nil {
		return err
	}
	server, err := r.http.listen(config, log)
	if err != nil {
		return err
	}
	if server != nil {
		defer server.Close()
	}
	if r.journal.Dir != "" {
		if writer, err = journal.Open(r.journal, log); err != nil {
			return err
		}
		counts.CountLostEntries(writer.Lost)
	}

	log.Info("starting", "server", config.Host, "version", version.Current().Version)
	parts, ctx := errgroup.WithContext(ctx)
	if server != nil {
		r.http.add(server, c, counts, r.journal.Dir)
		log.Info("listening", "url", server.URL())
		parts.Go(func() error { return server.Run(ctx) })
	}
	parts.Go(func() error { return runAsElected(ctx, c, candidate) })
	err = parts.Wait()
	if writer != nil {
		if err := writer.Close(); err != nil {
			log.Warn("the journal is incomplete", "error", err)
		}
	}
	if err == nil {
		log.Info("stopped")
	}
	return err
}

func (r *runCommand) validate() error {
	if o := r.collector; o.Workers == 0 || o.BarrierTimeout == 0 || o.MaxGrace == 0 {
		return errors.New("--workers, --barrier-timeout and --max-grace must be above zero")
	}
	return r.http.validate(r.journal.Dir != "")
}

// candidate returns nil if there is to be no election.
func (r *runCommand) candidate(config *rest.Config, log *slog.Logger) (*election.Candidate, error) {
	if !r.elect {
		return nil, nil
	}
	lease := r.lease
	if lease.Namespace == "" && len(r.collector.Namespaces) > 0 {
		lease.Namespace = r.collector.Namespaces[0]
	}
	if lease.Namespace == "" {
		var err error
		if lease.Namespace, _, err = r.connection.loader().Namespace(); err != nil {
			return nil, fmt.Errorf("find the Lease's namespace: %w", err)
		}
	}
	candidate, err := election.New(config, lease, log)
	if err == nil && r.collector.Observe {
		log.Info("--observe takes no Lease: that would be a write, and would stop the collector that acts")
		return nil, nil
	}
	return candidate, err
}

// runAsElected stops the leader's writes before the rest of the collector, so that the last are still reported.
func runAsElected(ctx context.Context, c *collector.Collector, candidate *election.Candidate) error {
	if candidate == nil {
		return c.Run(ctx)
	}
	parts, ctx := errgroup.WithContext(ctx)
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { return c.Run(following) })
	parts.Go(func() error {
		defer stopFollowing()
		return candidate.Run(ctx, c.Lead)
	})
	return parts.Wait()
}

func newLogger(out io.Writer, format, level string) (*slog.Logger, error) {
	var least slog.Level
	if err := least.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("--log-level is %q, and must be debug, info, warn or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q, and must be text or json", format)
}
