package presence

import (
	"cmp"
	"slices"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// mostHolds keeps a notice well within the 256 KiB that an object's annotations may take.
const mostHolds = 400

// noticeOf names each field that it passes on, so that a new one is private until it is added here.
func noticeOf(self annotations.Collector, holds []annotations.PublicHold) annotations.Collector {
	notice := annotations.Collector{
		Release: self.Release, Started: self.Started, Canary: self.Canary, Features: self.Features,
		IgnoreResources: self.IgnoreResources, IgnoreForbidden: self.IgnoreForbidden,
		KeepNamespaces: self.KeepNamespaces, HoldsDangling: self.HoldsDangling, MoreUnreadable: self.MoreUnreadable,
		Holds: holds[:min(len(holds), mostHolds)], MoreHolds: max(len(holds)-mostHolds, 0),
	}
	for _, kind := range self.Unreadable {
		notice.Unreadable = append(notice.Unreadable, annotations.Unreadable{Resource: kind.Resource})
	}
	return notice
}

// holdsIn lists the holds in force that a tenant cannot read, the widest first.
func holdsIn(g *graph.Graph, now time.Time) (holds []annotations.PublicHold) {
	const longestID = 64
	for record, s := range g.Suspensions() {
		if record.Namespace() != annotations.ClusterRecords || !s.ActiveAt(now) {
			continue
		}
		hold := annotations.PublicHold{
			UID: record.UID(), ID: s.ID[:min(len(s.ID), longestID)], Breaker: s.Breaker, Tree: len(s.Roots) > 0,
			Since: s.Since, Until: s.Until,
		}
		if name := record.Identity().Name; name == annotations.BreakerRecord || s.Namespace == "" && s.Namespaces == nil {
			hold.Record = name
		}
		if s.Namespace == "" && s.Namespaces == nil {
			holds = append(holds, hold)
			continue
		}
		namespaces := s.Namespaces
		if namespaces == nil {
			namespaces = []string{s.Namespace}
		}
		for _, namespace := range namespaces {
			if s.Covers(namespace) {
				hold.In = annotations.Digest(namespace)
				holds = append(holds, hold)
			}
		}
	}
	slices.SortFunc(holds, func(a, b annotations.PublicHold) int {
		return cmp.Or(cmp.Compare(a.In, b.In), cmp.Compare(a.UID, b.UID))
	})
	return holds
}
