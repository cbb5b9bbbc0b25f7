package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/journal"
	"github.com/cascadegc/cascadegc/internal/render"
)

type historyCommand struct {
	cmd        *cobra.Command
	from       journalSource
	query      journal.Query
	uid, since string
	cluster    *connection
	served     bool // the cluster knows the type
}

func newHistoryCommand() *cobra.Command {
	h := &historyCommand{cmd: &cobra.Command{
		Use:   "history [TYPE/NAME | TYPE [NAME] | --uid UID] --journal DIR|URL",
		Short: "Say what deleted an object, and why",
		Long: `Say what deleted an object, and why, from the journal that 'gc run --journal' keeps.
With no object, list what happened. It needs no cluster. If one is at hand, it is asked
only for what helm/NAME or a CRD's short name stands for.

It exits with 1 if the journal says nothing of the object that was named.`,
		Example: `  gc history pod/web-5d9c-x7 -n shop --journal ./journal
  gc history deploy/web --dependents --journal ./journal
  gc history --since 1h --journal http://127.0.0.1:8380`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: cobra.NoFileCompletions,
	}}
	flags := h.cmd.Flags()
	h.from.addFlags(flags)
	h.addClusterFlags()
	flags.StringVar(&h.uid, "uid", "", "the object with this UID, which tells apart those that shared a name")
	flags.StringVar(&h.since, "since", "", "only the last 30m, 1h or 7d, or from an RFC 3339 time on")
	flags.StringVarP(&h.query.Namespace, "namespace", "n", "", "only this namespace, where the default is all")
	flags.BoolP("all-namespaces", "A", false, "every namespace, which is the default")
	flags.BoolVar(&h.query.Dependents, "dependents", false, "also list what the object's deletion reached")
	flags.IntVar(&h.query.Limit, "limit", 1000, "only this many of the newest entries, or all for 0")
	h.cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	out := newOutput(h.cmd, asText, asJSON, asYAML)
	flags.Lookup("expand").Hidden = true // nothing is folded
	h.cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := h.parse(args); err != nil {
			return err
		}
		return h.run(cmd.Context(), out)
	}
	return h.cmd
}

func (h *historyCommand) parse(args []string) error {
	for _, name := range []string{"uid", "namespace", "since"} {
		if flag := h.cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	q := &h.query
	q.UID = types.UID(h.uid)
	switch targets, err := inventory.ParseTargets(args); {
	case err != nil:
		return err
	case len(targets) > 1, len(targets) == 1 && h.uid != "":
		return errors.New("give one target or --uid, and no more")
	case len(targets) == 0:
	case targets[0].Type == "uid" && targets[0].Name != "":
		q.UID = types.UID(targets[0].Name)
	default:
		q.Type, q.Name = dump.ExpandShortName(targets[0].Type), targets[0].Name
	}
	if q.Limit < 0 {
		return fmt.Errorf("--limit is negative: %d", q.Limit)
	}
	if q.Dependents && q.UID == "" && q.Type == "" {
		return errors.New("--dependents needs a target or --uid")
	}
	var err error
	q.Since, err = parseSince(h.since, time.Now())
	return err
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return at, nil
	}
	ago, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays && strings.Trim(days, "0123456789.") == "" {
		ago, err = time.ParseDuration(days + "h")
		const beyondAnyJournal = 10_000 * time.Hour // and within a Duration's range, as days
		ago = 24 * min(ago, beyondAnyJournal)
	}
	if err != nil || ago <= 0 {
		const forms = "a time span such as 30m, 1h or 7d, or a time such as 2026-03-01T12:00:00Z"
		return time.Time{}, fmt.Errorf("--since is %q, and must be %s", text, forms)
	}
	return now.Add(-ago), nil
}

func (h *historyCommand) run(ctx context.Context, out *output) error {
	history, err := h.from.read(ctx, h.query)
	if err != nil {
		return err
	}
	if history.UnknownType && !dump.IsBuiltIn(h.query.Type) {
		history, err = h.askCluster(ctx, history)
		if err != nil {
			return err
		}
	}
	named, asText := h.query.Name != "" || h.query.UID != "", render.Text.Timeline
	if named && !h.query.Dependents {
		asText = render.Text.History
	}
	if err := writeReport(out, history, asText); err != nil {
		return err
	}
	notes := render.Text{Out: h.cmd.ErrOrStderr()}
	if history.UnknownType && !history.Begins.IsZero() && !dump.IsBuiltIn(h.query.Type) && !h.served {
		err = notes.UnknownType(h.query.Type, history)
	} else {
		err = notes.HistoryNotes(history)
	}
	if err != nil {
		return err
	}
	if named && len(history.Entries) == 0 {
		return exitCode(exitFindings)
	}
	return nil
}

// journalSource is the journals of a cluster's replicas, each a folder or a collector that serves it.
type journalSource struct {
	location string
	others   []string
	remote   remoteFlags
}

func (s *journalSource) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.location, "journal", "",
		"the journal's folder, one of its files, or the URL of a collector that has --serve=journal")
	flags.StringArrayVar(&s.others, "also", nil, "another replica's `journal`, to make one answer of them all (repeatable)")
	s.remote.flag = "journal"
	s.remote.addFlags(flags)
}

func (s *journalSource) read(ctx context.Context, q journal.Query) (none journal.History, _ error) {
	if s.location == "" {
		return none, errors.New("--journal is needed: the folder that 'gc run --journal' writes, or the collector's URL")
	}
	history, err := s.readOne(ctx, s.location, q)
	if err != nil {
		return none, err
	}
	for _, location := range s.others {
		other, err := s.readOne(ctx, location, q)
		if err != nil {
			return none, fmt.Errorf("--also %q: %w", location, err)
		}
		history = journal.Join(history, other, q.Limit)
	}
	return history, nil
}

func (s *journalSource) readOne(ctx context.Context, location string, q journal.Query) (none journal.History, _ error) {
	address, err := s.remote.address(location)
	if err != nil {
		return none, err
	} else if address == nil {
		return journal.Read(ctx, location, q)
	}
	client, err := s.remote.client()
	if err != nil {
		return none, err
	}
	return journal.Fetch(ctx, client, *address, q)
}
