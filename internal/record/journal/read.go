package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// History is the answer to a Query.
type History struct {
	Version int     `json:"version"`
	Entries []Entry `json:"entries"` // oldest first
	// Earlier counts the entries that the query's limit left out.
	Earlier int `json:"earlier,omitempty"`
	// Begins is the time of the journal's oldest entry, whatever the query.
	Begins time.Time `json:"begins,omitzero"`
	// Started is when the oldest of its files was opened. It saw nothing before that.
	Started time.Time `json:"started,omitzero"`
	// UnknownType means that the query's type names no kind in the whole journal.
	UnknownType bool `json:"unknownType,omitempty"`
	// Warnings tell of lines that cannot be read, and of entries that were never written.
	Warnings []string `json:"warnings,omitempty"`
}

// Read answers a query from a journal's folder, or from one of its files. A
// writer may be at work there. Its memory grows with the answer, not with the journal.
func Read(ctx context.Context, path string, q Query) (History, error) {
	files, err := filesOf(path)
	if err != nil {
		return History{}, fmt.Errorf("read the journal: %w", err)
	}
	h := History{Version: Version, Entries: []Entry{}, Started: started(files), UnknownType: q.Type != ""}
	var gap, removal Entry
	picker := picker{Query: q, reached: map[types.UID]bool{}}
	s := scan{visit: func(e Entry) {
		if h.Begins.IsZero() || e.Time.Before(h.Begins) {
			h.Begins = e.Time
		}
		h.UnknownType = h.UnknownType && !e.hasType(q.Type)
		switch {
		case e.Step == Gap && e.Time.Before(q.Since):
		case e.Step == Gap && e.Reason == filesRemoved:
			removal = e
		case e.Step == Gap:
			gap.Lost, gap.Time = gap.Lost+e.Lost, e.Time
		case picker.picks(e):
			h.Entries = append(h.Entries, e)
			if q.Limit > 0 && len(h.Entries)/2 > q.Limit {
				h.keepNewest(q.Limit)
			}
		}
	}}
	err = s.files(ctx, files)
	if err == nil {
		h.keepNewest(q.Limit)
		err = complete(ctx, files, h.Entries)
	}
	if err != nil {
		return History{}, fmt.Errorf("read the journal: %w", err)
	}
	if s.entries == 0 && s.skipped > s.torn {
		return History{}, fmt.Errorf("%s holds no journal entry that can be read: %s", path, s.warnings[0])
	}
	h.Warnings = s.warnings
	if s.skipped > mostWarnings {
		h.Warnings = append(h.Warnings, fmt.Sprintf("skipped %d lines in all", s.skipped))
	}
	if gap.Lost > 0 {
		const lost = "the disk was full or slow, and %d entries up to %s were never written"
		h.Warnings = append(h.Warnings, fmt.Sprintf(lost, gap.Lost, gap.Time.Format(time.RFC3339)))
	}
	if removal.Step == Gap {
		h.Warnings = append(h.Warnings, filesRemoved+", so entries before "+removal.Time.Format(time.RFC3339)+" are missing")
	}
	return h, nil
}

func (e Entry) hasType(spelled string) bool {
	return isType(spelled, e.Object) || slices.ContainsFunc(e.Owners, func(owner Object) bool { return isType(spelled, owner) })
}

// About keeps the newest entries of the objects that match, and of what their deletion reached.
func (h History) About(matches func(Object) bool, limit int) History {
	h.Entries = slices.DeleteFunc(slices.Clone(h.Entries), func(e Entry) bool {
		return !matches(e.Object) && !slices.ContainsFunc(e.Owners, matches)
	})
	h.keepNewest(limit)
	return h
}

// Join makes one answer of two replicas' answers to a query with that limit.
func Join(h, other History, limit int) History {
	type identity struct {
		time    time.Time
		uid     types.UID
		step    Step
		standby bool
	}
	entries, seen := []Entry{}, map[identity]bool{}
	for _, e := range slices.Concat(h.Entries, other.Entries) { // they may share a folder
		if id := (identity{e.Time.UTC(), e.Object.UID, e.Step, e.Standby}); !seen[id] {
			seen[id] = true
			entries = append(entries, e)
		}
	}
	h.Entries, h.Earlier = entries, max(h.Earlier, other.Earlier)
	h.Begins, h.Started = earliest(h.Begins, other.Begins), earliest(h.Started, other.Started)
	h.UnknownType = h.UnknownType && other.UnknownType
	h.Warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Warnings, other.Warnings))))
	h.keepNewest(limit)
	deletions := map[types.UID]*Entry{}
	for _, e := range h.Entries {
		if e.explainsBetter(deletions[e.Object.UID]) {
			deletions[e.Object.UID] = &e
		}
	}
	for i := range h.Entries {
		h.Entries[i].explainFrom(deletions)
	}
	return h
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// dropEchoes leaves out what a standby wrote of an end that the leader, or another standby, wrote too.
func (h *History) dropEchoes() {
	told := map[types.UID]bool{}
	for _, e := range h.Entries {
		if e.Step == Gone && !e.Standby {
			told[e.Object.UID] = true
		}
	}
	h.Entries = slices.DeleteFunc(h.Entries, func(e Entry) bool {
		echo := e.Standby && told[e.Object.UID]
		told[e.Object.UID] = told[e.Object.UID] || e.Standby
		return echo
	})
}

func (h *History) keepNewest(limit int) {
	h.dropEchoes()
	slices.SortStableFunc(h.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	if extra := len(h.Entries) - limit; limit > 0 && extra > 0 {
		h.Entries, h.Earlier = slices.Delete(h.Entries, 0, extra), h.Earlier+extra
	}
}

// complete fills in, from other entries, what the writer had forgotten or had
// not seen because it was restarted. Each pass can climb one more break in a chain.
func complete(ctx context.Context, files []string, entries []Entry) error {
	deletions := map[types.UID]*Entry{} // nil for an object that the journal says nothing of
	for range mostOwners {
		wanted := map[types.UID]*Entry{}
		for _, e := range entries {
			for _, uid := range e.unexplained() {
				if _, sought := deletions[uid]; !sought {
					wanted[uid] = nil
				}
			}
		}
		if len(wanted) == 0 {
			break
		}
		s := scan{visit: func(e Entry) {
			if found, ok := wanted[e.Object.UID]; ok && e.explainsBetter(found) {
				wanted[e.Object.UID] = &e
			}
		}}
		if err := s.files(ctx, files); err != nil {
			return err
		}
		maps.Copy(deletions, wanted)
		for i := range entries {
			entries[i].explainFrom(deletions)
		}
	}
	return nil
}

// explainsBetter reports whether the entry says more of its object's deletion than another, which may be nil.
func (e Entry) explainsBetter(than *Entry) bool {
	return e.Deletes() || e.Step == Gone && (than == nil || than.Standby && !e.Standby)
}

// unexplained lists the objects whose own deletion would say more about the entry.
func (e Entry) unexplained() (uids []types.UID) {
	if e.DeletedBy == ByUnknown {
		uids = append(uids, e.Object.UID)
	}
	if root, ok := e.Root(); ok && e.Partial {
		uids = append(uids, root.UID)
	}
	return uids
}

// wentAhead reports whether somebody else deleted the object clearly before its owner's deletion began.
func (e Entry) wentAhead(owner Entry) bool {
	const doubt = 5 * time.Second // a server's times are in seconds, and by another clock
	began := func(e Entry) time.Time { return earliest(e.DeletedAt, e.Time) }
	return e.Step == Gone && e.DeletedBy != ByCollector && began(owner).Sub(began(e)) > doubt
}

func (e *Entry) explainFrom(deletions map[types.UID]*Entry) {
	if own := deletions[e.Object.UID]; e.DeletedBy == ByUnknown && own != nil && own.Deletes() {
		e.DeletedBy, e.Cause = ByCollector, own.Cause
	}
	for range mostOwners {
		root, ok := e.Root()
		above := deletions[root.UID]
		if !ok || !e.Partial || above == nil || root.UID == e.Object.UID {
			return
		}
		if len(e.Owners) == 1 && e.wentAhead(*above) {
			e.Cause = Cause{Request: e.Request}
			return
		}
		// The writer had to guess whether the owner was namespaced.
		e.Owners = append(slices.Clone(e.Owners[:len(e.Owners)-1]), above.Object)
		if next, ok := above.Root(); ok && (next.UID == e.Object.UID || slices.Contains(e.Owners, next)) {
			e.Partial = false // a cycle
			return
		}
		e.Cause = e.joined(above.Cause)
	}
}
