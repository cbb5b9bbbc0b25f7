package presence

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func TestTheNoticeShowsHoldsAndNoNames(t *testing.T) {
	g, now := graph.New(), time.Now()
	record := func(namespace, name, uid string, terms annotations.Suspension) {
		terms.Reason = "secret"
		meta, err := terms.Record(namespace, name)
		require.NoError(t, err)
		meta.UID = types.UID(uid)
		g.Put(objectmeta.Convert(annotations.RecordKind, &meta))
	}
	const central = annotations.ClusterRecords
	record(central, "all", "everywhere", annotations.Suspension{})
	record(central, "over", "expired", annotations.Suspension{Until: now.Add(-time.Second)})
	record(central, "of-secret-shop", "one", annotations.Suspension{Namespace: "secret-shop"})
	record(central, annotations.BreakerRecord, "breaker", annotations.Suspension{Breaker: true, Namespaces: []string{"secret-bank"}})
	record(central, "released", "nowhere", annotations.Suspension{Breaker: true, Namespaces: []string{}})
	record("secret-shop", "own", "local", annotations.Suspension{})

	self := annotations.Collector{
		Identity: "secret", User: "secret", Election: "secret", Unreadable: []annotations.Unreadable{{Resource: "pods", Error: "secret"}},
	}
	notice := noticeOf(self, holdsIn(g, now))
	for namespace, want := range map[string][]types.UID{
		"secret-shop": {"everywhere", "one"}, "secret-bank": {"everywhere", "breaker"}, "other": {"everywhere"},
	} {
		var found []types.UID
		for _, hold := range notice.HoldsIn(namespace) {
			found = append(found, hold.UID)
		}
		assert.Equal(t, want, found, namespace)
	}
	text, err := json.Marshal(notice)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "secret")
	assert.Equal(t, notice.Holds, holdsIn(g, now.Add(time.Hour)), "a hold keeps its date, so the notice is not written again")
}
