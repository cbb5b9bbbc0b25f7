package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// source is the flags that say where objects come from, and which are meant.
type source struct {
	cmd           *cobra.Command
	connection    *connection
	files         []string
	allNamespaces bool
	selector      string
}

// newSource adds kubectl's connection flags and -A to a command.
func newSource(cmd *cobra.Command) *source {
	s := &source{cmd: cmd, connection: newConnection(cmd.Flags())}
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "look in the whole cluster")
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	s.completeConnection()
	return s
}

// withDumps adds -f.
func (s *source) withDumps() *source {
	s.cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "read a dump in place of a cluster: a file, a folder, an archive, or - for standard input (repeatable)")
	return s
}

// withTargets adds -l and the completion of arguments.
func (s *source) withTargets() *source {
	s.cmd.Flags().StringVarP(&s.selector, "selector", "l", "", "choose targets by label, as in -l app=web")
	s.cmd.ValidArgsFunction = s.completeTarget
	return s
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

// needs is what a command wants read, beyond its targets.
type needs struct {
	facts          bool // for why
	metadata       bool
	ignoreNotFound bool // leave out a named target that does not exist
	remnants       bool // of a Helm release that is uninstalled, take what is still being deleted
}

// view is what a command works on.
type view struct {
	inv     *inventory.Inventory
	cluster *live.Cluster // nil for a dump
	// chosen means that arguments or a selector were given, although they may have matched nothing.
	chosen   bool
	targets  []graph.Node
	missing  []*inventory.NotFoundError // the targets that ignoreNotFound left out
	releases []*release
}

// load reads the cluster or the dump, and finds the targets that the arguments name.
func (s *source) load(ctx context.Context, args []string, n needs) (*view, error) {
	targets, selector, err := s.parse(args)
	if err != nil {
		return nil, err
	}
	n.metadata = n.metadata || selector != nil
	v := &view{chosen: len(targets) > 0 || selector != nil}
	namespace := s.connection.namespaceFlag()
	if len(s.files) > 0 && slices.ContainsFunc(targets, isRelease) {
		err = errors.New("a Helm release is read from its record in a cluster, and not from a dump")
	} else if len(s.files) > 0 {
		v.inv, err = s.readDump(ctx, n)
	} else if namespace, err = s.namespace(); err == nil {
		err = s.readCluster(ctx, v, namespace, targets, n)
	}
	if err != nil {
		return nil, err
	}
	if v.targets, err = v.findTargets(targets, namespace, selector, n.ignoreNotFound); err != nil {
		return nil, err
	}
	return v, v.addReleases(n)
}

func (s *source) parse(args []string) ([]inventory.Target, labels.Selector, error) {
	targets, err := inventory.ParseTargets(args)
	if err != nil || !s.cmd.Flags().Changed("selector") {
		return targets, nil, err
	}
	if slices.ContainsFunc(targets, func(t inventory.Target) bool { return t.Name != "" }) {
		return nil, nil, errors.New("give either names or -l, not both")
	}
	selector, err := labels.Parse(s.selector)
	if err != nil {
		return nil, nil, fmt.Errorf("-l: %w", err)
	}
	if selector.Empty() { // an unset shell variable must not widen the choice
		return nil, nil, errors.New("-l: the selector is empty")
	}
	return targets, selector, nil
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
	return live.Connect(ctx, config)
}

func (s *source) readCluster(ctx context.Context, v *view, namespace string, targets []inventory.Target, n needs) (err error) {
	if v.cluster, err = s.connect(ctx); err != nil {
		return err
	}
	if v.releases, err = s.loadReleases(ctx, v.cluster, namespace, targets, n); err != nil {
		return err
	}
	options := live.Options{Namespace: namespace, KeepMetadata: n.metadata, Facts: n.facts}
	if beyond, err := v.cluster.Catalog.ReachesBeyondNamespace(withoutReleases(targets)); err != nil {
		return err
	} else if beyond || needWholeCluster(ctx, v.cluster, v.releases) {
		options.Namespace, options.Fallback = "", namespacesMeant(v.cluster.Catalog, namespace, targets)
	}
	v.inv, err = s.read(ctx, v.cluster, options)
	return err
}

// read shows the progress of a reading.
func (s *source) read(ctx context.Context, cluster *live.Cluster, options live.Options) (*inventory.Inventory, error) {
	progress := newScanProgress(s.cmd.ErrOrStderr())
	defer progress.clear()
	options.Progress = func(kindsRead, kinds, objects int) {
		progress.show("Reading the cluster: %d of %d kinds, %d objects", kindsRead, kinds, objects)
	}
	return cluster.Read(ctx, options)
}

// namespacesMeant lists the present namespace and those that are targets.
func namespacesMeant(catalog *inventory.Catalog, present string, targets []inventory.Target) []string {
	names := []string{present}
	for _, t := range targets {
		if kinds := catalog.Match(t.Type); len(kinds) > 0 && kinds[0].GroupKind() == inventory.Namespace {
			names = append(names, t.Name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func (s *source) readDump(ctx context.Context, n needs) (*inventory.Inventory, error) {
	defer collectEagerly()()
	progress := newScanProgress(s.cmd.ErrOrStderr())
	inv, stats, err := dump.Read(ctx, s.files, dump.Options{
		Stdin: s.cmd.InOrStdin(), KeepMetadata: n.metadata,
		Progress: func(files, objects int) { progress.show("Reading the dump: %d files, %d objects", files, objects) },
	})
	progress.clear()
	if err != nil {
		return nil, err
	}
	if stats.Skipped > 0 {
		s.cmd.PrintErrf("Skipped %s with no objects.\n", phrase.Count(stats.Skipped, "file"))
	}
	if stats.NoUID > 0 {
		s.cmd.PrintErrf("Left out %s with no metadata.uid.\n", phrase.Count(stats.NoUID, "object"))
	}
	if inv.Namespace = s.connection.namespaceFlag(); inv.Namespace != "" && !hasObjects(inv) {
		if _, exists := inv.Named(inventory.Namespace, inv.Namespace); !exists {
			return nil, fmt.Errorf("the dump has nothing of namespace %q%s", inv.Namespace, inventory.Hint(inv.Namespace, namespacesOf(inv)))
		}
	}
	return inv, nil
}

// collectEagerly makes Go's garbage collector run more often until the returned
// function is called. Parsing leaves much garbage, and the graph is cheap to trace.
func collectEagerly() (restore func()) {
	before := debug.SetGCPercent(30)
	return func() { debug.SetGCPercent(before) }
}

// namespacesOf lists those that objects lie in.
func namespacesOf(inv *inventory.Inventory) []string {
	names := map[string]bool{}
	for n := range inv.Graph.Nodes() {
		names[n.Namespace()] = true
	}
	delete(names, "")
	return slices.Collect(maps.Keys(names))
}

func hasObjects(inv *inventory.Inventory) bool {
	for range inv.Objects() {
		return true
	}
	return false
}

// findTargets lists each object once. A selector with no type chooses among all kinds.
func (v *view) findTargets(targets []inventory.Target, namespace string, selector labels.Selector, ignoreNotFound bool) ([]graph.Node, error) {
	inv := v.inv
	if len(targets) == 0 && selector != nil {
		return slices.DeleteFunc(inventory.Sorted(inv.Objects()), func(n graph.Node) bool { return !inv.Selected(n, selector) }), nil
	}
	var all []graph.Node
	seen := map[graph.Node]bool{}
	for _, target := range withoutReleases(targets) {
		found, err := inv.Find(target, namespace, selector)
		if missing, ok := errors.AsType[*inventory.NotFoundError](err); ok && ignoreNotFound {
			v.missing = append(v.missing, missing)
		} else if err != nil {
			return nil, err
		}
		for _, n := range found {
			if !seen[n] {
				seen[n], all = true, append(all, n)
			}
		}
	}
	return all, nil
}

// scope says in words where a command looked.
func (v *view) scope() string {
	switch {
	case v.inv.Namespace != "":
		return "namespace " + v.inv.Namespace
	case v.cluster == nil:
		return "the dump"
	}
	return "the cluster"
}

// speller passes on the flags that choose a cluster and a user, but no credentials.
func (s *source) speller() kubectl.Speller {
	speller := kubectl.Speller{Program: s.cmd.Root().DisplayName()}
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "user"} {
		if flag := s.cmd.Flags().Lookup(name); flag.Changed {
			speller.Connection = append(speller.Connection, "--"+name+"="+flag.Value.String())
		}
	}
	return speller
}
