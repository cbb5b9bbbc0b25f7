package propagation_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/propagation"
)

// amongOwners puts x beside one owner of each sort, named after it. The owner "unknown" is not there.
func amongOwners(traits ...trait) scene {
	return scene{
		put("present"), waits("waiting"), orphans("orphaning"), put("early", deleted(graph.FinalizerForeground)), orphans("orphaned"), put("absent"),
		put("x", traits...), proven("orphaned"), proven("absent"), proven("missing"),
	}
}

func TestAsDependent(t *testing.T) {
	patient := propagation.Rules{Patience: 30 * time.Second}
	check(t, propagation.Rules.AsDependent, []row{
		{name: "no owner", scene: amongOwners(), want: "none", reason: "it has no owner"},

		{name: "unknown", scene: amongOwners(ownedBy("unknown")), rules: patient, want: "none ask=unknown"},
		{name: "unknown and absent", scene: amongOwners(ownedBy("unknown", "absent")), seconds: 1e6, want: "none ask=unknown"},
		{name: "unknown and orphaning", scene: amongOwners(ownedBy("unknown", "orphaning")), want: "none ask=unknown"},
		{name: "unknown within the patience", scene: amongOwners(ownedBy("unknown", "waiting")), rules: patient, seconds: 29, want: "none ask=unknown until=30s"},
		{name: "unknown beyond the patience", scene: amongOwners(ownedBy("unknown", "waiting")), rules: patient, seconds: 30, want: "drop references [1] ask=unknown confirm=waiting"},
		{
			name: "unknown while its kind is listed", want: "none",
			scene: append(amongOwners(ownedBy("unknown")), kindIs(configMap, graph.Kind{Served: true, Namespaced: true, Listing: true})),
		},
		{name: "unresolvable", scene: amongOwners(ownedBy("w"), asKind(widget)), want: "none"},
		{name: "unresolvable and absent", scene: amongOwners(ownedBy("absent", "w"), asKind(widget)), want: "drop references [0]"},
		{name: "unresolvable and waiting", scene: amongOwners(ownedBy("waiting", "w"), asKind(widget)), want: "drop references [0] confirm=waiting"},

		{name: "orphaning", scene: amongOwners(ownedBy("orphaning")), want: "drop references [0]"},
		{name: "orphaned", scene: amongOwners(ownedBy("orphaned")), want: "drop references [0]"},
		{name: "orphaning and terminating itself", scene: amongOwners(ownedBy("orphaning"), deleted(hold)), want: "drop references [0]"},
		{
			name: "orphaning and all the others", scene: amongOwners(ownedBy("absent", "present", "orphaning", "early", "waiting")),
			want: "drop references [0 2 3 4] confirm=early,present,waiting",
			reason: "owner ConfigMap test/absent is gone; owner ConfigMap test/present exists; " +
				"owner ConfigMap test/orphaning is orphaning its dependents; and 2 more",
		},

		{name: "present", scene: amongOwners(ownedBy("present")), want: "none"},
		{name: "present and absent", scene: amongOwners(ownedBy("present", "absent")), want: "drop references [1]"},
		{name: "present and waiting", scene: amongOwners(ownedBy("waiting", "present")), want: "drop references [0] confirm=present,waiting"},
		{name: "present and waiting before the barrier", scene: amongOwners(ownedBy("early", "present")), want: "none"},
		{name: "itself and absent", scene: amongOwners(ownedBy("x", "absent")), want: "drop references [1]"},

		{name: "absent", scene: amongOwners(ownedBy("absent", "missing")), want: "delete Background"},
		{name: "absent, with dependents", scene: append(amongOwners(ownedBy("absent")), put("y", ownedBy("x"))), want: "delete Background"},
		{name: "absent, asks to orphan", scene: amongOwners(ownedBy("absent"), with(graph.FinalizerOrphan)), want: "delete Orphan"},
		{name: "absent, asks for foreground", scene: amongOwners(ownedBy("absent"), with(hold, graph.FinalizerForeground)), want: "delete Foreground"},
		{name: "absent, terminating", scene: amongOwners(ownedBy("absent"), stopping(30)), want: "none"},

		{name: "waiting before the barrier", scene: amongOwners(ownedBy("waiting", "early")), want: "none"},
		{name: "waiting", scene: amongOwners(ownedBy("waiting")), want: "delete Background confirm=waiting"},
		{name: "waiting, not blocked", scene: amongOwners(ownedBy("absent", "waiting"), loosely), want: "delete Background confirm=waiting"},
		{name: "waiting, with dependents", scene: append(amongOwners(ownedBy("waiting")), put("y", ownedBy("x"))), want: "delete Foreground confirm=waiting"},
		{
			name: "waiting, perhaps with dependents", want: "delete Foreground confirm=waiting",
			scene: append(amongOwners(ownedBy("waiting")), put("y", ownedBy("x"), asKind(secret))),
		},
		{
			name: "waiting, asks to orphan", want: "delete Orphan confirm=waiting",
			scene: append(amongOwners(ownedBy("waiting"), with(graph.FinalizerOrphan)), put("y", ownedBy("x"))),
		},
		{name: "waiting, terminating", scene: amongOwners(ownedBy("waiting"), deleted(hold)), want: "none"},
		{name: "the latest policy wins", scene: append(amongOwners(ownedBy("waiting")), orphans("waiting")), want: "drop references [0]"},
	})
}

func TestHoldsOnADependent(t *testing.T) {
	under := func(s graph.Suspension, traits ...trait) scene { return append(amongOwners(traits...), suspension(s)) }
	garbage, breaker := ownedBy("absent"), graph.Suspension{Breaker: true}
	quarantine := propagation.Rules{Quarantine: 5 * time.Second}
	check(t, propagation.Rules.AsDependent, []row{
		{
			name: "protected", scene: amongOwners(garbage, protected), want: "none hold=protected",
			reason: "owner ConfigMap test/absent is gone, but it is protected by the annotation cascadegc.io/protect",
		},
		{name: "protected under a waiting owner", scene: amongOwners(ownedBy("waiting"), protected), want: "none hold=protected"},
		{name: "protected and orphaned", scene: amongOwners(ownedBy("orphaning"), protected), want: "drop references [0]"},

		{name: "all suspended", scene: under(graph.Suspension{}, garbage), want: "none hold=suspended"},
		{name: "suspended, and to be freed", scene: under(graph.Suspension{}, ownedBy("orphaning")), want: "none hold=suspended"},
		{name: "suspended, with nothing to do", scene: under(graph.Suspension{}, ownedBy("present")), want: "none"},
		{name: "its namespace suspended", scene: under(graph.Suspension{Namespace: "test"}, garbage), want: "none hold=suspended"},
		{name: "another namespace suspended", scene: under(graph.Suspension{Namespace: "other"}, garbage), want: "delete Background"},
		{name: "its late owner suspended", scene: under(graph.Suspension{Roots: []types.UID{"absent"}}, garbage), want: "none hold=suspended"},
		{name: "another tree suspended", scene: under(graph.Suspension{Roots: []types.UID{"present"}}, garbage), want: "delete Background"},
		{
			name: "an ancestor suspended", want: "none hold=suspended",
			scene: append(under(graph.Suspension{Roots: []types.UID{"root"}}, ownedBy("waiting")), waits("waiting", ownedBy("root"))),
		},
		{
			name: "suspended for a time", scene: under(graph.Suspension{Until: in(60), Reason: "restore"}, garbage), want: "none hold=suspended until=1m0s",
			reason: "owner ConfigMap test/absent is gone, but collection is suspended by ConfigMap test/record until 2030-01-01T00:01:00Z (restore)",
		},
		{name: "suspension expired", scene: under(graph.Suspension{Until: in(60)}, garbage), seconds: 60, want: "delete Background"},

		{
			name: "quarantined", scene: amongOwners(ownedBy("missing")), rules: quarantine, seconds: 4, want: "none hold=quarantined until=5s",
			reason: "owner ConfigMap test/missing is gone, but nobody saw that deletion, so it is kept until 2030-01-01T00:00:05Z",
		},
		{name: "quarantine keeps the reference too", scene: amongOwners(ownedBy("missing", "present")), rules: quarantine, want: "none hold=quarantined until=5s"},
		{name: "quarantine over", scene: amongOwners(ownedBy("missing")), rules: quarantine, seconds: 5, want: "delete Background"},
		{name: "no quarantine for a deletion that was seen", scene: amongOwners(garbage), rules: quarantine, want: "delete Background"},

		{name: "breaker", scene: under(breaker, ownedBy("missing")), want: "none hold=breaker"},
		{name: "breaker lets a waiting owner go", scene: under(breaker, ownedBy("missing", "waiting")), want: "drop references [1] hold=breaker confirm=waiting"},
		{name: "no breaker for a deletion that was seen", scene: under(breaker, garbage), want: "delete Background"},
		{name: "breaker lifted", scene: append(under(breaker, ownedBy("missing")), proven("record")), rules: quarantine, want: "delete Background"},
	})
}
