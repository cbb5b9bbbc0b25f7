package trash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// Source reads a trash as a [deleted.Source]. It is not safe for concurrent use.
type Source struct {
	Location Location
	// Cluster, unless empty, is the UID of the namespace kube-system in the cluster that the trash must be from.
	Cluster types.UID
	// Identities decrypt Secrets.
	Identities []age.Identity
	// NamesOnly is for a caller that restores nothing.
	NamesOnly bool

	notes []string
}

// Notes says in words what the last reading could not vouch for, and what the trash leaves out.
func (s *Source) Notes() []string { return s.notes }

// Read implements [deleted.Source].
func (s *Source) Read(ctx context.Context, query deleted.Query) (*deleted.Record, error) {
	record, q := &deleted.Record{}, request{Query: query, namesOnly: s.NamesOnly}
	var holes []*entry
	end, err := s.Location.scan(ctx, q, func(e *entry) error {
		m := e.Metadata
		switch {
		case e.Gap != nil:
			holes = append(holes, e)
		case e.Unlink != nil:
			record.Unlinks = append(record.Unlinks, deleted.Unlink{
				UID: m.UID, Group: e.Origin.Group, Kind: e.Origin.Kind, Namespace: m.Namespace, Name: m.Name,
				Reference: *e.Unlink, At: e.At,
			})
		case e.Deletion != nil:
			record.Objects = append(record.Objects, s.objectOf(e, q))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the trash: %w", err)
	}
	if s.Cluster != "" && end.Cluster != "" && s.Cluster != end.Cluster {
		return nil, errors.New("the trash is that of another cluster")
	}
	slices.SortStableFunc(record.Objects, func(a, b deleted.Object) int { return cmp.Compare(a.Began, b.Began) })
	known := slices.Concat(gapsOf(holes), end.gaps(q))
	record.Gaps = slices.Concat(known, end.floors(q))
	s.notes = slices.Concat(end.extent(), describe(known), describeWithheld(record.Objects))
	return record, nil
}

func (s *Source) objectOf(e *entry, q request) deleted.Object {
	d := e.Deletion
	o := deleted.Object{
		State: e.Metadata.outline(e.Origin), Began: e.At, Ended: d.Ended, Orphaned: d.Orphaned,
		NotBefore: d.NotBefore, NotAfter: d.NotAfter,
	}
	body := e.body
	switch {
	case d.Content == noKey:
		o.Withheld = "the trash keeps only the name of a Secret, since the collector has no --trash-recipient"
	case d.Content == missed:
		o.Withheld = "it went while the trash was not recording"
	case !q.wantsBody(e):
		return o
	case d.Content == encrypted && len(s.Identities) == 0:
		o.Withheld = "it is encrypted in the trash: give the private key with --trash-identity"
	case d.Content == encrypted:
		var err error
		body, err = decrypt(body, s.Identities)
		if err != nil {
			o.Withheld = "the key in --trash-identity does not decrypt it"
		}
	}
	if o.Withheld != "" {
		return o
	}
	var fields map[string]any
	if json.Unmarshal(body, &fields) != nil || fields == nil {
		o.Withheld = "its entry in the trash is damaged"
		return o
	}
	kind := o.State.GroupVersionKind()
	o.State.Object = fields
	o.State.SetGroupVersionKind(kind) // which an item of a list lacks
	return o
}

// gapsOf gives the gaps of one outage the same words, so that they are shown together.
func gapsOf(holes []*entry) (gaps []deleted.Gap) {
	for len(holes) > 0 {
		together := 1
		since := holes[0].Gap.Since
		for ; together < len(holes) && holes[together].Kept.Sub(holes[0].Kept) < time.Minute; together++ {
			if other := holes[together].Gap.Since; other.Before(since) {
				since = other
			}
		}
		reason := "the trash may have missed deletions before " + holes[together-1].Kept.Format(time.RFC3339)
		if !since.IsZero() {
			reason += ", back to " + since.Format(time.RFC3339)
		}
		for _, e := range holes[:together] {
			gaps = append(gaps, deleted.Gap{
				Group: e.Origin.Group, Kind: e.Origin.Kind, Cause: deleted.Expired, After: e.Gap.After, Until: e.At, Reason: reason,
			})
		}
		holes = holes[together:]
	}
	return gaps
}

func (s summary) streams(q request) (covered []*progress) {
	for _, key := range slices.Sorted(maps.Keys(s.Streams)) {
		if p := s.Streams[key]; p != nil && q.coversOrigin(p.Origin) {
			covered = append(covered, p)
		}
	}
	return covered
}

// gaps lists what the trash is missing now.
func (s summary) gaps(q request) []deleted.Gap {
	gaps := slices.Clone(s.Denied)
	if only := s.Scope.Namespaces; len(only) > 0 && !slices.Contains(only, q.Namespace) {
		reason := "the trash covers only the namespaces " + strings.Join(only, ", ")
		gaps = append(gaps, deleted.Gap{Cause: deleted.Unreadable, Reason: reason})
	}
	if s.Began.IsZero() {
		gaps = append(gaps, deleted.Gap{Cause: deleted.Unreadable, Reason: "the trash has not begun to record"})
	} else if s.Stale {
		gaps = append(gaps, deleted.Gap{
			Cause: deleted.Unreadable, After: s.Settled, Reason: "nothing has been recorded since " + s.Written.Format(time.RFC3339),
		})
	}
	for _, p := range s.streams(q) {
		if p.Failure != "" {
			gaps = append(gaps, deleted.Gap{
				Group: p.Origin.Group, Kind: p.Origin.Kind, Cause: deleted.Unreadable,
				Reason: "the trash cannot read it: " + p.Failure,
			})
		}
	}
	return gaps
}

// floors has a gap for the time before each kind's oldest entry.
func (s summary) floors(q request) (gaps []deleted.Gap) {
	for _, p := range s.streams(q) {
		if p.Floor > q.Since {
			gaps = append(gaps, deleted.Gap{
				Group: p.Origin.Group, Kind: p.Origin.Kind, Cause: deleted.Expired, Until: p.Floor,
				Reason: "the trash does not reach back that far",
			})
		}
	}
	return gaps
}

func (s summary) extent() (notes []string) {
	if !s.Began.IsZero() {
		notes = append(notes, "The trash began at "+s.Began.Format(time.RFC3339)+".")
	}
	if len(s.Scope.Ignored) > 0 {
		notes = append(notes, "The trash leaves out "+strings.Join(s.Scope.Ignored, ", ")+".")
	}
	return notes
}

func describe(gaps []deleted.Gap) (notes []string) {
	var reasons []string
	kinds := map[string][]string{}
	for _, g := range gaps {
		if kinds[g.Reason] == nil {
			reasons = append(reasons, g.Reason)
		}
		if kind := cmp.Or(g.GroupKind().String(), "every kind"); !slices.Contains(kinds[g.Reason], kind) {
			kinds[g.Reason] = append(kinds[g.Reason], kind)
		}
	}
	for _, reason := range reasons {
		which := strings.Join(kinds[reason], ", ")
		if len(kinds[reason]) > 4 {
			which = fmt.Sprint(len(kinds[reason]), " kinds")
		}
		notes = append(notes, fmt.Sprintf("A gap in %s: %s.", which, reason))
	}
	return notes
}

func describeWithheld(objects []deleted.Object) (notes []string) {
	byReason := map[string][]deleted.Object{}
	for _, o := range objects {
		if o.Withheld != "" {
			byReason[o.Withheld] = append(byReason[o.Withheld], o)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		which := byReason[reason][0].Identity().String()
		if more := len(byReason[reason]) - 1; more > 0 {
			which += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, fmt.Sprintf("The trash has no content for %s: %s.", which, reason))
	}
	return notes
}
