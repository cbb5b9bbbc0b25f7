package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/operate"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// source is the flags that say where objects come from, and which are meant.
type source struct {
	cmd           *cobra.Command
	connection    *connection
	files         []string
	allNamespaces bool
	selector      string
	selection     selection
	accepted      inventory.Acceptance
	config        *rest.Config // set by connect
	adviser       collectors.Adviser
}

// newSource adds kubectl's connection flags and -A to a command.
func newSource(cmd *cobra.Command) *source {
	s := newSourceOfOneNamespace(cmd)
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "look in the whole cluster")
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	return s
}

func newSourceOfOneNamespace(cmd *cobra.Command) *source {
	s := &source{cmd: cmd, connection: newConnection(cmd.Flags()), adviser: knowsNothing}
	s.completeConnection()
	return s
}

// withDumps adds -f.
func (s *source) withDumps() *source {
	s.cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil,
		"read a dump in place of a cluster: a file, a folder, an archive, or - for standard input (repeatable)")
	return s.withAcceptance()
}

// withFeatures adds the flags of gc run that change what the annotations mean.
func (s *source) withFeatures() *source {
	const usual = " (default: as the collector does, or a snapshot says)"
	s.cmd.Flags().Bool(crossNamespaceOwners, false, "count the owners in the annotation cascadegc.io/owners"+usual)
	s.cmd.Flags().Bool(configDependsOn, false, "count the annotation config.kubernetes.io/depends-on"+usual)
	return s
}

const crossNamespaceOwners, configDependsOn = "cross-namespace-owners", "config-depends-on"

func (s *source) assumed() inventory.Assumed {
	given := func(name string) *bool {
		if value, err := s.cmd.Flags().GetBool(name); err == nil && s.cmd.Flags().Changed(name) {
			return &value
		}
		return nil
	}
	return inventory.Assumed{CrossNamespaceOwners: given(crossNamespaceOwners), ConfigDependsOn: given(configDependsOn)}
}

// withTargets adds -l and the completion of arguments.
func (s *source) withTargets() *source {
	s.cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "choose targets by label, as in -l app=web")
	s.cmd.ValidArgsFunction = s.completeTarget
	return s.withAcceptance()
}

// dieOnSignals is the PreRun of a command that only reads. It has nothing to clean up, and
// going on after a signal would make an answer of requests that were cancelled.
func dieOnSignals(*cobra.Command, []string) { signal.Reset(os.Interrupt, syscall.SIGTERM) }

// noTargets is the Args of a command that looks at everything.
func noTargets(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no target such as %q: choose a namespace with -n, or a dump with -f", cmd.Name(), args[0])
	}
	return nil
}

// load reads the cluster or the dump, and finds the targets that the arguments name.
func (s *source) load(ctx context.Context, args []string, needs target.Needs) (*target.View, error) {
	choice, err := s.parse(ctx, args)
	if err != nil {
		return nil, err
	}
	if len(s.files) > 0 {
		return s.loadDump(ctx, choice, needs)
	}
	namespace, err := s.namespace()
	if err != nil {
		return nil, err
	}
	cluster, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	v, err := choice.InCluster(ctx, cluster, s.read, namespace, needs)
	if err == nil {
		s.adviseOn(ctx, v)
	}
	return v, err
}

// namespace is the one that -n or the kubeconfig names, or empty with -A.
func (s *source) namespace() (string, error) {
	if _, err := s.connection.config(); err != nil || s.allNamespaces {
		return "", err
	}
	namespace, _, err := s.connection.loader().Namespace()
	return namespace, err
}

func (s *source) connect(ctx context.Context) (*live.Cluster, error) {
	config, err := s.connection.config()
	if err != nil {
		return nil, err
	}
	s.config = config
	cluster, err := live.Connect(ctx, config)
	if err == nil {
		cluster.Assumed = s.assumed()
	}
	return cluster, err
}

// read shows the progress of a reading.
func (s *source) read(ctx context.Context, cluster *live.Cluster, options live.Options) (*inventory.Inventory, error) {
	progress := newReadingProgress(s.cmd.ErrOrStderr())
	defer progress.Clear()
	options.Progress = func(kindsRead, kinds, objects int) {
		progress.printf("Reading the cluster: %d of %d kinds, %d objects", kindsRead, kinds, objects)
	}
	inv, err := cluster.Read(ctx, options)
	if err != nil {
		return nil, err
	}
	return inv, s.accept(inv)
}

func (s *source) loadDump(ctx context.Context, choice target.Choice, needs target.Needs) (*target.View, error) {
	if _, named := choice.FirstRelease(); named {
		return nil, errors.New("a Helm release is read from its record in a cluster, and not from a dump")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(30)) // parsing leaves much garbage, and the graph is cheap to trace
	progress := newReadingProgress(s.cmd.ErrOrStderr())
	inv, stats, err := dump.Read(ctx, s.files, dump.Options{
		Stdin: s.cmd.InOrStdin(), KeepMetadata: needs.Metadata || choice.Selector != nil, Details: needs.Details,
		Assumed:  s.assumed(),
		Progress: func(files, objects int) { progress.printf("Reading the dump: %d files, %d objects", files, objects) },
	})
	progress.Clear()
	if errors.Is(err, dump.ErrManifests) {
		return nil, printable.WithLines(err, s.manifestsHint())
	} else if err != nil {
		return nil, err
	}
	if stats.Skipped > 0 {
		s.cmd.PrintErrf("Skipped %s with no objects.\n", phrase.Count(stats.Skipped, "file"))
	}
	if stats.NoUID > 0 {
		s.cmd.PrintErrf("Left out %s with no metadata.uid. %s\n", phrase.Count(stats.NoUID, "object"), s.manifestsHint())
	}
	if err := s.accept(inv); err != nil {
		return nil, err
	}
	return choice.InDump(inv, s.connection.namespaceFlag(), needs)
}

// speller passes on the flags that choose a cluster and a user, but no credentials.
func (s *source) speller() kubectl.Speller {
	speller := kubectl.Speller{Program: displayName(s.cmd)}
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "user"} {
		if flag := s.cmd.Flags().Lookup(name); flag.Changed {
			speller.Connection = append(speller.Connection, "--"+name+"="+flag.Value.String())
		}
	}
	return speller
}

// session needs a cluster to have been connected to.
func (s *source) session() operate.Session {
	return operate.Session{Config: s.config, Speller: s.speller(), Say: s.say, Note: s.note}
}
