package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/past"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/operate/undo"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
	"github.com/cascadegc/cascadegc/internal/render"
)

type undoCommand struct {
	*source
	out       *output
	trash     *trashFlags
	undo      undo.Undo
	file, uid string
	yes       bool
}

func newUndoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo (TYPE/NAME | TYPE NAME | -f FILE)",
		Short: "Bring back a deleted object and all that its deletion took",
		Long: `Bring back a deleted object and all that its deletion took, with the owners linked as they were.
It shows the plan, and writes only with --yes. It never overwrites, and is safe to run again.

It reads what the API server remembers, which lasts five to ten minutes, so nothing has to be
installed. It first saves what it found to a private file, from which -f can go on at any time.
With --trash it also reads a collector's trash, which lasts for days.`,
		Example: `  gc undo namespace/shop
  gc undo deploy/web -n shop --yes
  gc undo namespace/shop --save shop.json
  gc undo -f shop.json --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	u := &undoCommand{source: &source{cmd: cmd, connection: newConnection(cmd.Flags())}}
	u.completeConnection()
	u.out = newOutput(cmd, asText, asJSON, asYAML)
	flags := cmd.Flags()
	flags.BoolVarP(&u.yes, "yes", "y", false, "carry out the plan")
	flags.StringVarP(&u.file, "filename", "f", "", "go on from a `file` that an earlier run saved")
	flags.StringVar(&u.undo.SaveTo, "save", "", "the `file` to save the deleted objects to (default: one in your cache folder)")
	flags.StringVar(&u.uid, "uid", "", "which holder of the name to bring back (default: the one deleted last)")
	flags.BoolVar(&u.undo.Rerun, "rerun", false, "run finished Jobs and Pods again")
	flags.BoolVar(&u.undo.Partial, "partial", false, "restore what is remembered, although the deletion may have taken more")
	u.trash = newTrashFlags(flags, true)
	cmd.MarkFlagsMutuallyExclusive("trash", "filename")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return u.run(cmd.Context(), args) }
	return cmd
}

func (u *undoCommand) run(ctx context.Context, args []string) error {
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // whole objects are many small maps, which are slow to trace
	target, err := u.choose(ctx, args)
	if err != nil {
		return err
	}
	root, err := u.undo.Find(ctx, target)
	if err := u.trash.writeNotes(u.cmd.ErrOrStderr()); err != nil {
		return err
	}
	if errors.As(err, new(*undo.NotFoundError)) {
		report(u.cmd.ErrOrStderr(), displayName(u.cmd.Root()), err)
		return exitCode(exitFindings)
	} else if err != nil {
		return err
	}
	if undo.IsCRD(root) && !u.yes && u.trash.source == nil {
		u.note("The objects of a CRD can be read only once it is back, and the server forgets them within minutes. " +
			"Add --yes now: nothing can save them before that.")
	}
	plan, err := u.undo.Plan(ctx)
	if err != nil {
		return err
	}
	if u.yes {
		progress := newProgress(u.cmd.ErrOrStderr(), lineInterval).quietAtFirst()
		u.undo.Progress = func(done, total int) { progress.printf("Restoring: %d of %d objects", done, total) }
		plan, err = u.undo.Apply(ctx, plan)
		progress.Clear()
	}
	err = errors.Join(err, writeReport(u.out, plan, func(text render.Text, plan *undo.Plan) error {
		return text.Undo(plan, u.speller())
	}))
	switch {
	case err != nil:
		return err
	case plan.Failed() > 0:
		return fmt.Errorf("%s could not be restored", phrase.Count(plan.Failed(), "object"))
	case plan.Obstacle != "":
		return exitCode(exitFindings)
	}
	return nil
}

// choose connects, and names the object whose deletion the arguments or the file mean.
func (u *undoCommand) choose(ctx context.Context, args []string) (target graph.Identity, _ error) {
	targets, err := inventory.ParseTargets(args)
	switch flags := u.cmd.Flags(); {
	case err != nil:
		return target, err
	case flags.Changed("uid") && u.uid == "", flags.Changed("filename") && u.file == "",
		flags.Changed("save") && u.undo.SaveTo == "":
		return target, errors.New("--uid, --save and -f cannot be empty")
	case len(targets) > 1, len(targets) == 1 && targets[0].Name == "", len(targets) == 0 && u.file == "":
		return target, errors.New("name one deleted object, as in deploy/web, or a saved file with -f")
	}
	var file *deleted.File
	if u.file != "" {
		if file, err = deleted.Open(u.file); err != nil {
			return target, err
		}
	}
	u.undo.Rediscover = func(ctx context.Context) (past.Server, error) {
		cluster, err := u.connect(ctx)
		if err != nil {
			return past.Server{}, err
		}
		return past.Of(cluster), nil
	}
	if u.undo.Server, err = u.undo.Rediscover(ctx); err != nil {
		return target, err
	}
	u.undo.Earlier, err = u.trash.open(ctx, u.undo.Server)
	if err != nil {
		return target, err
	}
	if len(targets) > 0 {
		if target, err = u.identify(targets[0]); err != nil {
			return target, err
		}
	}
	target.UID = types.UID(u.uid)
	if file == nil {
		return target, nil
	}
	if u.connection.namespaceFlag() == "" { // the file knows better than the kubeconfig
		target.Namespace = ""
	}
	if target, err = u.undo.From(ctx, file, target); err != nil {
		return target, fmt.Errorf("%s: %w", u.file, err)
	}
	return target, nil
}

func (u *undoCommand) identify(t inventory.Target) (id graph.Identity, err error) {
	kinds := u.undo.Server.Catalog.Match(t.Type)
	if len(kinds) == 0 {
		return id, fmt.Errorf("there is no resource type %q. If its CRD was deleted, undo that, as in crd/NAME", t.Type)
	}
	id = graph.Identity{Kind: kinds[0].GroupKind(), Name: t.Name}
	if kinds[0].Namespaced {
		id.Namespace, err = u.namespace()
	}
	return id, err
}
