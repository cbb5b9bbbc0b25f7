package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/printable"
)

const (
	completionTimeout = 5 * time.Second
	noFiles           = cobra.ShellCompDirectiveNoFileComp
)

type completer = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective)

// mustComplete panics if the command has no such flag, which any test of it shows.
func mustComplete(cmd *cobra.Command, flag string, complete completer) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err)
	}
}

func (s *source) completeNamespace(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return offer(s.candidates(cmd.Context(), "namespaces"), "", typed), noFiles
}

func (s *source) completeConnection() {
	mustComplete(s.cmd, "namespace", s.completeNamespace)
	mustComplete(s.cmd, "context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := s.connection.loader().RawConfig() // a broken one has nothing to offer
		return offer(slices.Collect(maps.Keys(config.Contexts)), "", typed), noFiles
	})
}

// completeTarget completes both "TYPE/NAME" and "TYPE NAME".
func (s *source) completeTarget(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if typeName, _, ok := strings.Cut(typed, "/"); ok {
		return offer(s.candidates(cmd.Context(), typeName), typeName+"/", typed), noFiles
	}
	switch {
	case len(args) == 0:
		return offer(s.candidates(cmd.Context(), ""), "", typed), noFiles
	case !strings.Contains(args[0], "/"):
		return offer(s.candidates(cmd.Context(), args[0]), "", typed), noFiles
	}
	types := offer(s.candidates(cmd.Context(), ""), "", typed)
	for i := range types {
		types[i] += "/"
	}
	return types, noFiles | cobra.ShellCompDirectiveNoSpace
}

// offer leaves out names that a shell or a terminal would not take as they are.
func offer(names []string, prefix, typed string) (offered []string) {
	for _, name := range names {
		plain := printable.Text(name) == name && !strings.ContainsAny(name, " $`\\\"';&|<>(){}*?!")
		if plain && strings.HasPrefix(prefix+name, typed) {
			offered = append(offered, prefix+name)
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}

// candidates lists the names of a type, or the types if it is empty. A completion has nowhere to report an error.
func (s *source) candidates(ctx context.Context, typeName string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	if len(s.files) > 0 {
		return s.candidatesInDump(ctx, typeName)
	}
	cluster, err := s.connect(ctx)
	if err != nil {
		return nil
	}
	var names []string
	if typeName == "" {
		for _, kind := range cluster.Catalog.Kinds {
			names = append(names, kind.GroupResource().String())
		}
	} else if kinds := cluster.Catalog.Match(typeName); len(kinds) > 0 {
		namespace, _ := s.namespace()
		names, _ = cluster.Names(ctx, kinds[0], namespace)
	}
	return names
}

func (s *source) candidatesInDump(ctx context.Context, typeName string) (names []string) {
	if slices.Contains(s.files, dump.Stdin) {
		return nil
	}
	inv, _, err := dump.Read(ctx, s.files, dump.Options{})
	if err != nil {
		return nil
	}
	switch typeName {
	case "":
		for n := range inv.Graph.Nodes() {
			names = append(names, inv.Catalog.ByKind(n.Kind()).GroupResource().String())
		}
	case "namespaces":
		names = target.NamespacesOf(inv)
	}
	found, _ := inv.Find(inventory.Target{Type: typeName}, s.connection.namespaceFlag(), nil)
	for _, n := range found {
		names = append(names, n.Identity().Name)
	}
	return names
}
