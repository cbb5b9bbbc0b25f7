package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

// History tells each object's end, in a paragraph for each UID.
func (t Text) History(h journal.History) error {
	var order []types.UID
	byUID := map[types.UID][]journal.Entry{}
	for _, e := range h.Entries {
		if byUID[e.Object.UID] == nil {
			order = append(order, e.Object.UID)
		}
		byUID[e.Object.UID] = append(byUID[e.Object.UID], e)
	}
	p := t.page()
	for _, uid := range order {
		p.story(byUID[uid])
	}
	return p.out.Flush()
}

func (p *page) story(entries []journal.Entry) {
	o := entries[0].Object
	p.section(span{bold, o.String()}, span{faint, "  uid " + string(o.UID)})
	verdict, telling := verdictOn(entries)
	p.line(span{plain, "  " + verdict})
	var facts [][]cell
	fact := func(label, text string) {
		if text != "" {
			facts = append(facts, []cell{styled(faint, label), styled(plain, text)})
		}
	}
	fact("Cause:", causeOf(telling.Cause))
	fact("Through:", ownersOf(telling.Cause))
	fact("Requester:", telling.Request.Requester)
	fact("Reason:", telling.Request.Reason)
	p.table("  ", facts)

	var rows [][]cell
	for _, e := range entries {
		rows = append(rows, []cell{timeOf(e), journalStep(e), styled(plain, detailOf(e))})
	}
	p.line()
	p.table("  ", rows)
}

// verdictOn also returns the entry that shows it.
func verdictOn(entries []journal.Entry) (string, journal.Entry) {
	gone := slices.IndexFunc(entries, func(e journal.Entry) bool { return e.Step == journal.Gone })
	deleted := slices.IndexFunc(entries, journal.Entry.Deletes)
	switch {
	case gone < 0 && deleted < 0:
		return "The journal has no deletion of it.", entries[len(entries)-1]
	case gone < 0:
		return "The collector deleted it, and the journal does not show it gone.", entries[deleted]
	case deleted >= 0:
		return "The collector deleted it.", entries[deleted]
	case entries[gone].DeletedBy == journal.ByCollector:
		return "The collector deleted it.", entries[gone]
	case entries[gone].DeletedBy == journal.ByOther:
		return "Another client deleted it, not this collector.", entries[gone]
	}
	return "It is gone, and the journal does not show who deleted it.", entries[gone]
}

func causeOf(c journal.Cause) string {
	switch root, ok := c.Root(); {
	case !ok:
		return ""
	case c.Partial:
		return fmt.Sprintf("it goes back to %s (uid %s), whose deletion is not in the journal", root, root.UID)
	default:
		return fmt.Sprintf("the deletion of %s (uid %s)", root, root.UID)
	}
}

// ownersOf names those between the root and the object, from the top down.
func ownersOf(c journal.Cause) string {
	var names []string
	if c.Omitted > 0 {
		names = append(names, fmt.Sprint(c.Omitted, " more"))
	}
	for _, owner := range slices.Backward(c.Owners[:max(len(c.Owners)-1, 0)]) {
		names = append(names, journalID(owner).Short())
	}
	return strings.Join(names, " > ")
}

// Timeline writes a line for each entry.
func (t Text) Timeline(h journal.History) error {
	var rows [][]cell
	for _, e := range h.Entries {
		detail := []string{detailOf(e)}
		if root, ok := e.Root(); ok && e.Step != journal.Gone && len(e.Owners) > 1 {
			detail = append(detail, "root "+journalID(root).Short())
		}
		if e.Step == journal.Gone && e.DeletedBy != journal.ByCollector && e.Request != (journal.Request{}) {
			requester := cmp.Or(e.Request.Requester, "somebody")
			detail = append(detail, strings.TrimSuffix("requested by "+requester+": "+e.Request.Reason, ": "))
		}
		rows = append(rows, []cell{
			timeOf(e), journalStep(e), styled(faint, e.Object.Namespace), nameOf(journalID(e.Object)),
			styled(plain, strings.Join(detail, "; ")),
		})
	}
	p := t.page()
	p.table("", rows)
	return p.out.Flush()
}

// HistoryNotes says what an answer leaves out, to go beside any format.
func (t Text) HistoryNotes(h journal.History) error {
	p := t.page()
	p.journalWarnings(h)
	if slices.ContainsFunc(h.Entries, func(e journal.Entry) bool { return e.Standby }) {
		p.line(span{plain, "Only a standby saw some of these. If a replica led then, " +
			"its journal has the steps and who deleted them: add it with --also."})
	}
	switch {
	case h.Earlier > 0:
		all := len(h.Entries) + h.Earlier
		p.line(span{plain, fmt.Sprintf("These are the newest %d of %d entries: see --limit and --since.", len(h.Entries), all)})
	case h.Begins.IsZero():
		p.line(span{plain, "The journal is empty."})
	case len(h.Entries) == 0:
		p.line(span{plain, "No entry matches. The journal begins at " + h.Begins.Format(time.RFC3339) + "."})
	}
	if len(h.Entries) == 0 && !h.Started.IsZero() {
		p.line(span{plain, "It has been kept since " + h.Started.Format(time.RFC3339) +
			". Another replica's may reach further back: add it with --also."})
	}
	return p.out.Flush()
}

// UnknownType is HistoryNotes for a type that names no kind in the journal.
func (t Text) UnknownType(typeName string, h journal.History) error {
	p := t.page()
	p.journalWarnings(h)
	p.line(span{plain, fmt.Sprintf("Unknown type %q: it is not a common kind, nor one that the journal has.", typeName)})
	if strings.EqualFold(typeName, "helm") {
		p.line(span{plain, "Only a cluster knows a release's objects: name one of them, or list their namespace with -n."})
	} else {
		p.line(span{plain, "A CRD's short names are not known without a cluster that has it: write its kind or its plural."})
	}
	return p.out.Flush()
}

func (p *page) journalWarnings(h journal.History) {
	for _, warning := range h.Warnings {
		p.line(span{yellow, "warning: " + warning})
	}
}

func journalID(o journal.Object) inventory.ID {
	return inventory.ID{UID: o.UID, Group: o.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func timeOf(e journal.Entry) cell { return styled(faint, e.Time.Format(time.RFC3339)) }

func journalStep(e journal.Entry) cell {
	step := strings.ReplaceAll(string(e.Step), "-", " ")
	switch {
	case e.Observed:
		return styled(cyan, "would "+step)
	case e.Error != "":
		return styled(yellow, "failed to "+step)
	case e.Step == journal.Delete:
		return styled(red, step)
	}
	return styled(plain, step)
}

func detailOf(e journal.Entry) string {
	var how []string
	switch e.DeletedBy {
	case "":
	case journal.ByCollector:
		how = append(how, "deleted by the collector")
	case journal.ByOther:
		how = append(how, "deleted by another client")
	default:
		how = append(how, "not known by whom")
	}
	how = append(how, strings.ToLower(string(e.Policy)), e.Finalizer)
	if e.Grace != nil {
		how = append(how, fmt.Sprintf("grace %ds", *e.Grace))
	}
	return joinGiven(": ", joinGiven(", ", how...), e.Reason, e.Error)
}

func joinGiven(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
