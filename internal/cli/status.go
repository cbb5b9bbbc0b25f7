package cli

import (
	"github.com/spf13/cobra"

	"github.com/cascadegc/cascadegc/internal/inspect/status"
	"github.com/cascadegc/cascadegc/internal/render"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say who collects in this cluster, and which promises hold",
		Long: `Say whether a collector runs, whether the stock collector is off, fenced or active, and so which
promises hold. List the unreadable kinds, the holds, and the webhooks and policies that exempt only stock.

It writes nothing, and needs nothing installed. It is about the whole cluster, or about your namespace
if you may not read kube-system. What your rights hide is "unknown".

It exits with 0 if it sees no problem, 1 if it does, and 2 on an error.`,
		Example: `  gc status
  gc status -n shop
  gc status -o json`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		PreRun: dieOnSignals,
	}
	from := newSource(cmd)
	out := newOutput(cmd, asText, asJSON, asYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		namespace, err := from.namespace()
		if err != nil {
			return err
		}
		cluster, err := from.connect(ctx)
		if err != nil {
			return err
		}
		defer cluster.Close()
		if from.connection.namespaceFlag() == "" && status.MayAskAboutCluster(ctx, cluster) {
			namespace = ""
		}
		report, err := status.Read(ctx, cluster, namespace, from.speller())
		if err != nil {
			return err
		}
		err = writeReport(out, report, render.Text.Status)
		if err == nil && len(report.Problems) > 0 {
			return exitCode(exitFindings)
		}
		return err
	}
	return cmd
}
