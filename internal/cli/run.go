package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/daemon"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/printable"
	"github.com/cascadegc/cascadegc/internal/render"
)

type runCommand struct {
	connection *connection
	daemon.Options
	logFormat string
	logLevel  string
}

func newRunCommand() *cobra.Command {
	r := &runCommand{Options: daemon.Options{Draw: drawAsDOT}}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Collect garbage until stopped",
		Long: `Collect garbage until stopped: delete the objects whose owners are gone, and carry
out foreground and orphan deletions. Each step is one line on standard error.`,
		Example: `  # Collect the current context's cluster
  gc run

  # See what it would do and where stock does otherwise, and change nothing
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
	o := &r.Collector
	flags.StringSliceVar(&o.IgnoreResources, "ignore-resource", nil,
		"Leave out a resource (widgets.example.com) or a group ('*.example.com'). Repeatable.")
	flags.StringSliceVarP(&o.Namespaces, "namespace", "n", nil,
		"Collect only in this namespace, which needs only Roles. Repeatable.")
	flags.BoolVar(&o.IgnoreForbidden, "ignore-forbidden", false,
		"Leave out the kinds that may not be listed, in place of waiting for them.")
	flags.BoolVar(&o.Observe, "observe", false,
		"Decide, log and journal, and write nothing to the cluster. End with a verdict on where stock did otherwise.")
	flags.BoolVar(&o.KeepNamespaces, "keep-namespaces", false, "Leave terminating namespaces to another controller.")
	flags.IntVar(&o.Workers, "workers", 64, "The most writes in flight at once.")
	flags.Float64Var(&o.MaxQPS, "max-qps", 0, "The most requests a second. 0 is no limit.")
	flags.DurationVar(&o.BarrierTimeout, "barrier-timeout", 30*time.Second,
		"How long a kind that cannot be read holds up foreground deletions.")
	flags.DurationVar(&o.MinGrace, "min-grace", 0, "The shortest grace period that a stop or a cancel gives to a descendant.")
	flags.DurationVar(&o.MaxGrace, "max-grace", time.Hour, "The longest grace period that a stop gives to a descendant.")
	flags.StringSliceVar(&o.ForceFinalizers, "force-finalizer", nil,
		"A finalizer that a stop's --force-after may remove. Repeatable.")
	flags.IntVar(&o.MaxDangling, "max-dangling", 0,
		"Hold objects whose owners went missing unseen, when more than this many would go in a minute. 0 is off.")
	flags.BoolVar(&o.CrossNamespaceOwners, "cross-namespace-owners", false,
		"Count the owners in the annotation cascadegc.io/owners.")
	flags.BoolVar(&o.ConfigDependsOn, "config-depends-on", false,
		"Order deletions by config.kubernetes.io/depends-on too, and not only by cascadegc.io/depends-on.")
	flags.DurationVar(&o.RestoreHold, "restore-hold", 0,
		"Keep an object for this long if its owner went missing unseen and another has its name, as after a restore. 0 is off.")
	flags.BoolVar(&r.Elect, "leader-elect", false,
		"Take steps only while holding a Lease, and otherwise stand by with a warm graph.")
	flags.StringVar(&r.Lease.Namespace, "leader-elect-namespace", "",
		"The Lease's namespace. The default is the first --namespace, or else the context's or the Pod's.")
	flags.StringVar(&r.Lease.Name, "leader-elect-name", "cascadegc", "The Lease's name.")
	flags.DurationVar(&r.Lease.Duration, "leader-elect-lease-duration", 15*time.Second,
		"The longest that a standby takes to replace a leader that crashed.")
	r.Journal.MaxSize = 256 << 20
	flags.StringVar(&r.Journal.Dir, "journal", "", "Record each step and each deletion in this folder, for 'gc history'.")
	flags.Var((*byteSize)(&r.Journal.MaxSize), "journal-max-size", "Remove the journal's oldest files beyond this size.")
	flags.DurationVar(&r.Journal.MaxAge, "journal-max-age", 30*24*time.Hour,
		"Remove the journal's files that are older than this.")
	addTrashFlags(flags, &r.Trash)
	// A fixed port would make collectors on one machine fight over it.
	flags.StringVar(&r.HTTP.Address, "listen", "127.0.0.1:0",
		"Where to serve /healthz, /readyz and /metrics. Port 0 is a free one, which the log names. Empty is nowhere.")
	flags.StringSliceVar(&r.Serve, "serve", nil,
		"Also serve graph, journal, pprof, trash or verdict. Off loopback they need TLS. Repeatable.")
	flags.StringVar(&r.HTTP.CertFile, "tls-cert-file", "",
		"Serve HTTPS with this certificate. Callers of --serve then need Kubernetes authorisation.")
	flags.StringVar(&r.HTTP.KeyFile, "tls-key-file", "", "The key of --tls-cert-file.")
	flags.StringVar(&r.logFormat, "log-format", "text", "text or json.")
	flags.StringVar(&r.logLevel, "log-level", "info", "debug, info, warn or error.")
}

func (r *runCommand) run(ctx context.Context, stderr io.Writer) error {
	log, err := newLogger(stderr, r.logFormat, r.logLevel)
	if err != nil {
		return err
	}
	if err := r.Validate(); err != nil {
		return err
	}
	config, err := r.connection.config()
	if err != nil {
		return err
	}
	if r.Lease.Namespace == "" && len(r.Collector.Namespaces) > 0 {
		r.Lease.Namespace = r.Collector.Namespaces[0]
	}
	if r.Elect && r.Lease.Namespace == "" {
		r.Lease.Namespace, _, err = r.connection.loader().Namespace()
		if err != nil {
			return fmt.Errorf("find the Lease's namespace: %w", err)
		}
	}
	daemon.LimitHeadroom()
	return r.Run(ctx, config, log)
}

func drawAsDOT(out io.Writer, objects iter.Seq[graph.Node]) error {
	return render.DOT(out, tree.Flat(objects), nil)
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
		return slog.New(slog.NewJSONHandler(printable.JSONWriter{To: out}, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q, and must be text or json", format)
}

// byteSize is a flag that is spelled as a Kubernetes quantity.
type byteSize int64

func (s *byteSize) Type() string { return "size" }
func (s *byteSize) String() string {
	return resource.NewQuantity(int64(*s), resource.BinarySI).String()
}

func (s *byteSize) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return errors.New("it is not a size such as 64Mi or 1Gi")
	}
	*s = byteSize(quantity.Value())
	return nil
}
