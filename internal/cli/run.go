package cli

import (
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/cascadegc/cascadegc/collector"
)

type runCommand struct {
	connection *genericclioptions.ConfigFlags
	collector  collector.Options
	logFormat  string
	logLevel   string
}

func newRunCommand() *cobra.Command {
	r := &runCommand{connection: genericclioptions.NewConfigFlags(false)}
	r.connection.Namespace, r.connection.CacheDir, r.connection.Timeout = nil, nil, nil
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
  gc run --ignore-resource='*.example.com'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return r.run(cmd) },
	}
	r.addFlags(cmd.Flags())
	r.connection.AddFlags(cmd.Flags())
	return cmd
}

func (r *runCommand) addFlags(flags *pflag.FlagSet) {
	o := &r.collector
	flags.StringSliceVar(&o.IgnoreResources, "ignore-resource", nil, "Leave out a resource (widgets.example.com) or a group ('*.example.com'). Repeatable.")
	flags.StringSliceVarP(&o.Namespaces, "namespace", "n", nil, "Collect only in this namespace, which needs only Roles. Repeatable.")
	flags.BoolVar(&o.IgnoreForbidden, "ignore-forbidden", false, "Leave out the kinds that may not be listed, in place of waiting for them.")
	flags.BoolVar(&o.Observe, "observe", false, "Decide and log, and write nothing.")
	flags.IntVar(&o.Workers, "workers", 64, "The most writes in flight at once.")
	flags.Float64Var(&o.MaxQPS, "max-qps", 0, "The most requests a second. 0 is no limit.")
	flags.DurationVar(&o.BarrierTimeout, "barrier-timeout", 30*time.Second, "How long a kind that cannot be read holds up foreground deletions.")
	flags.DurationVar(&o.MinGrace, "min-grace", 0, "The shortest grace period that a stop or a cancel gives to a descendant.")
	flags.DurationVar(&o.MaxGrace, "max-grace", time.Hour, "The longest grace period that a stop gives to a descendant.")
	flags.StringSliceVar(&o.ForceFinalizers, "force-finalizer", nil, "A finalizer that a stop's --force-after may remove. Repeatable.")
	flags.IntVar(&o.MaxDangling, "max-dangling", 0, "Hold objects whose owners went missing unseen, when more than this many would go in a minute. 0 is off.")
	flags.StringVar(&r.logFormat, "log-format", "text", "text or json.")
	flags.StringVar(&r.logLevel, "log-level", "info", "debug, info, warn or error.")
}

func (r *runCommand) run(cmd *cobra.Command) error {
	var err error
	if r.collector.Logger, err = newLogger(cmd.ErrOrStderr(), r.logFormat, r.logLevel); err != nil {
		return err
	}
	if r.collector.Workers == 0 || r.collector.BarrierTimeout == 0 || r.collector.MaxGrace == 0 {
		return fmt.Errorf("--workers, --barrier-timeout and --max-grace must be above zero")
	}
	config, err := restConfig(r.connection)
	if err != nil {
		return err
	}
	c, err := collector.New(config, r.collector)
	if err != nil {
		return err
	}
	r.collector.Logger.Info("starting", "server", config.Host)
	if err := c.Run(cmd.Context()); err != nil {
		return err
	}
	r.collector.Logger.Info("stopped")
	return nil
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
