// Package cli is the commands of gc.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/cascadegc/cascadegc/internal/operate"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// Exit codes.
const (
	exitFindings = 1 // the command worked, and the answer is no
	exitError    = 2
)

// exitCode ends a command that has already said what there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	klog.SetLogger(logr.Discard()) // client-go would repeat each error that it also returns
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	root := newRoot(programName(os.Args[0]), genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && cmd == root { // cobra's suggestions, in which what was typed is quoted
		lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "  "), "\n")
		err = printable.WithLines(errors.New(lines[0]), lines[1:]...)
	}
	return report(os.Stderr, displayName(root), err)
}

func programName(path string) string {
	if strings.HasPrefix(filepath.Base(path), "kubectl-") {
		return "kubectl gc"
	}
	return "gc"
}

func report(stderr io.Writer, program string, err error) int {
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, operate.ErrNo):
		return exitFindings
	}
	message := strings.Join(printable.Lines(err), "\n")
	if errors.Is(err, context.Canceled) { // only a signal cancels a command
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	fmt.Fprintf(stderr, "%s: %s\n", program, message)
	return exitError
}

func newRoot(program string, streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "gc",
		Short: "A garbage collector for Kubernetes objects that previews and explains",
		Long: `A garbage collector for Kubernetes objects that previews and explains.
When in doubt, it keeps the object and says why.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: program},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.AddCommand(newVersionCommand())
	root.AddCommand(newDemoCommand())
	root.AddCommand(newRunCommand(), newStatusCommand())
	root.AddCommand(newTreeCommand(), newPlanCommand(), newWhyCommand())
	root.AddCommand(newCheckCommand(), newRepairCommand(), newSnapshotCommand())
	root.AddCommand(newHistoryCommand())
	root.AddCommand(newDeleteCommand(), newStopCommand(), newCancelCommand(), newWaitCommand())
	root.AddCommand(newSuspendCommand(), newResumeCommand())
	root.AddCommand(newDeletedCommand(), newUndoCommand())
	root.AddCommand(newOwnCommand(), newDisownCommand())
	spellExamples(root)
	return root
}

// spellExamples makes the examples in each help call the program as its user does.
func spellExamples(root *cobra.Command) {
	program := displayName(root)
	spelling := strings.NewReplacer("  gc ", "  "+program+" ", "| gc ", "| "+program+" ")
	for _, cmd := range root.Commands() {
		cmd.Example = spelling.Replace(cmd.Example)
	}
}

// displayName is "gc", or "kubectl gc" for the plugin.
func displayName(cmd *cobra.Command) string {
	return cmd.Root().Annotations[cobra.CommandDisplayNameAnnotation]
}
