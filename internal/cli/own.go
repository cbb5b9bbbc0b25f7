package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/operate/ownership"
)

func newOwnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "own TYPE/NAME --by TYPE/NAME",
		Short: "Give an object an owner in another namespace",
		Long: `Give an object an owner that an owner reference cannot name: one in another namespace,
or a namespaced one for a cluster-scoped object. The object is collected when all its owners are gone.

It writes the annotation cascadegc.io/owners, which counts only under gc run --cross-namespace-owners.`,
		Example: `  gc own secret/tls -n team-a --by secret/tls --owner-namespace shop
  gc own clusterrolebinding/operator --by deploy/operator -n shop --block-owner-deletion`,
	}
	o := newOwning(cmd)
	blocking := cmd.Flags().Bool("block-owner-deletion", false,
		"make a foreground deletion of the owner wait for the object, if the owner's namespace allows that")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		editor, dependent, owner, err := o.resolve(cmd.Context(), args, true)
		if err != nil {
			return err
		}
		return editor.Own(cmd.Context(), dependent, owner, *blocking)
	}
	return cmd
}

func newDisownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disown TYPE/NAME (--by TYPE/NAME | --all)",
		Short: "Take away an owner that own has given",
		Long: `Remove an owner from an object's annotation cascadegc.io/owners. The owner need not exist.
It refuses if the object would be left only with owners that are gone, since it could then be collected.`,
		Example: `  gc disown secret/tls -n team-a --by secret/tls --owner-namespace shop
  gc disown clusterrolebinding/operator --all`,
	}
	o := newOwning(cmd)
	all := cmd.Flags().Bool("all", false, "remove the whole annotation, even if it is a copy or cannot be read")
	cmd.MarkFlagsMutuallyExclusive("all", "by")
	cmd.MarkFlagsMutuallyExclusive("all", "owner-namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		editor, dependent, owner, err := o.resolve(cmd.Context(), args, !*all)
		switch {
		case err != nil:
			return err
		case *all:
			return editor.DisownAll(cmd.Context(), dependent)
		}
		return editor.Disown(cmd.Context(), dependent, owner)
	}
	return cmd
}

// owning is what own and disown have in common.
type owning struct {
	*source
	by             []string // a second one must not replace the first in silence
	ownerNamespace string
	dryRun         dryRun
}

func newOwning(cmd *cobra.Command) *owning {
	o, flags := &owning{source: newSourceOfOneNamespace(cmd)}, cmd.Flags()
	flags.StringArrayVar(&o.by, "by", nil, "the owner, as `TYPE/NAME`")
	flags.StringVar(&o.ownerNamespace, "owner-namespace", "", "the owner's namespace (default: that of -n)")
	o.dryRun.addFlag(cmd, "ask the server whether it would take the change, and change nothing")
	cmd.ValidArgsFunction = o.completeTarget
	mustComplete(cmd, "owner-namespace", o.completeNamespace)
	return o
}

func (o *owning) resolve(
	ctx context.Context, args []string, withOwner bool,
) (editor ownership.Editor, dependent, owner graph.Name, err error) {
	dependentTarget, err := oneTarget(args)
	if err != nil {
		return editor, dependent, owner, err
	}
	ownerTarget, err := oneTarget(o.by)
	if err != nil && withOwner {
		return editor, dependent, owner, fmt.Errorf("--by: %w", err)
	}
	namespace, ownerNamespace, err := o.namespaces()
	if err != nil {
		return editor, dependent, owner, err
	}
	cluster, err := o.connect(ctx)
	if err != nil {
		return editor, dependent, owner, err
	}
	dependent, err = cluster.Catalog.Name(dependentTarget, namespace)
	if err == nil && withOwner {
		owner, err = cluster.Catalog.Name(ownerTarget, ownerNamespace)
	}
	return ownership.Editor{Session: o.session(), Cluster: cluster, DryRun: o.dryRun != forReal}, dependent, owner, err
}

// namespaces refuses an empty flag: an unset shell variable must not choose another object.
func (o *owning) namespaces() (ofDependent, ofOwner string, err error) {
	for _, name := range []string{"namespace", "owner-namespace"} {
		if flag := o.cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return "", "", fmt.Errorf("--%s is empty", name)
		}
	}
	ofDependent, err = o.namespace()
	return ofDependent, cmp.Or(o.ownerNamespace, ofDependent), err
}

func oneTarget(args []string) (inventory.Target, error) {
	targets, err := inventory.ParseTargets(args)
	if err != nil {
		return inventory.Target{}, err
	}
	if len(targets) != 1 || targets[0].Name == "" {
		return inventory.Target{}, errors.New("name one object, as in secret/tls")
	}
	return targets[0], nil
}
