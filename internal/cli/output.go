package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
)

// The values of -o.
const (
	asText     = "text"
	asJSON     = "json"
	asYAML     = "yaml"
	asDOT      = "dot"
	asMermaid  = "mermaid"
	asHTML     = "html"
	asMarkdown = "markdown"
)

// output is the flags that say how a report is written.
type output struct {
	cmd     *cobra.Command
	format  string
	formats []string
	expand  bool
}

// newOutput adds -o, whose default is the first format.
func newOutput(cmd *cobra.Command, formats ...string) *output {
	o := &output{cmd: cmd, format: formats[0], formats: formats}
	cmd.Flags().VarP(o, "output", "o", "one of "+strings.Join(formats, ", "))
	mustComplete(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	if o.format == asText {
		cmd.Flags().BoolVar(&o.expand, "expand", false, "do not fold long runs of similar lines")
	}
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("the formats are %s", strings.Join(o.formats, ", "))
	}
	o.format = format
	return nil
}

func textTo(out io.Writer, expand bool) render.Text {
	return render.Text{Out: out, Colour: printers.AllowsColorOutput(out), Expand: expand}
}

// warnIfPartial is for the formats that have no room to say so.
func warnIfPartial(cmd *cobra.Command, gaps []inventory.Gap) error {
	return textTo(cmd.ErrOrStderr(), false).Partial(gaps)
}

// writeReport writes JSON or YAML, or else calls asText.
func writeReport[Report any](o *output, report Report, asText func(render.Text, Report) error) error {
	switch o.format {
	case asJSON:
		return render.JSON(o.cmd.OutOrStdout(), report)
	case asYAML:
		return render.YAML(o.cmd.OutOrStdout(), report)
	}
	return asText(textTo(o.cmd.OutOrStdout(), o.expand), report)
}

func (o *output) isDrawing() bool {
	return o.format == asDOT || o.format == asMermaid || o.format == asHTML
}

// draw writes a forest as a picture, coloured by the preview unless that is nil.
func (o *output) draw(inv *inventory.Inventory, forest *tree.Tree, preview *plan.Plan) error {
	if err := warnIfPartial(o.cmd, forest.Partial); err != nil {
		return err
	}
	switch out := o.cmd.OutOrStdout(); o.format {
	case asDOT:
		return render.DOT(out, forest, preview)
	case asMermaid:
		return render.Mermaid(out, forest, preview)
	default:
		return render.HTML(o.cmd.Context(), out, inv, forest, preview)
	}
}
