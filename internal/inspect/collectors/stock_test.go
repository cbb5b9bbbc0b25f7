package collectors

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

func recordIn(namespace string, stock annotations.Evidence, fence annotations.FenceScope) []Record {
	return []Record{{
		Collector: annotations.Collector{Canary: annotations.Canary{Stock: stock, Fence: fence}},
		Lease:     types.NamespacedName{Namespace: namespace, Name: "cascadegc-status"}, Alive: true,
	}}
}

func TestStockIn(t *testing.T) {
	const writing, silent, central = annotations.Writing, annotations.Silent, annotations.ClusterRecords
	const none, whole, some = annotations.NoFence, annotations.ClusterFence, annotations.LabelledFence
	named := manager{accounts: []string{CollectorAccount, NamespacesAccount}}
	up, lifted := &Fence{Scope: whole}, &Fence{Scope: whole, Lifted: "no replica"}
	here := &Fence{Scope: some, inside: map[string]bool{"shop": true}}
	elsewhere := &Fence{Scope: some, inside: map[string]bool{"shop": false}}
	dead := recordIn(central, silent, none)
	dead[0].Alive = false

	for name, c := range map[string]struct {
		records         []Record
		fence           *Fence
		manager         manager
		state           State
		proven, empties bool
	}{
		"nothing is known":            {nil, nil, manager{}, Unknown, false, true},
		"its account exists":          {nil, nil, named, Active, false, true},
		"it leads under one name":     {nil, up, manager{leads: true}, Active, false, true},
		"an untried fence":            {nil, up, named, Fenced, false, true},
		"a lifted fence":              {nil, lifted, named, Active, false, true},
		"a proven fence":              {recordIn(central, silent, whole), up, named, Fenced, true, false},
		"a breach":                    {recordIn(central, writing, whole), up, named, Active, true, true},
		"a canary before the fence":   {recordIn(central, writing, none), up, named, Fenced, false, true},
		"a canary of a removed fence": {recordIn(central, silent, whole), nil, named, Active, false, true},
		"inside a labelled fence":     {recordIn(central, silent, some), here, named, Fenced, true, false},
		"outside a labelled fence":    {recordIn(central, silent, some), elsewhere, named, Active, false, true},
		"switched off":                {recordIn(central, silent, none), nil, named, Off, true, true},
		"no controller manager":       {recordIn(central, silent, none), nil, manager{}, Off, true, false},
		"a hidden controller manager": {recordIn(central, silent, none), nil, manager{unknown: "denied"}, Off, true, true},
		"a dead collector's canary":   {dead, nil, named, Active, false, true},
		"the namespace's own canary":  {recordIn("shop", silent, none), nil, named, Off, true, true},
		"another tenant's record":     {recordIn("other", silent, none), nil, named, Active, false, true},
	} {
		f := &Facts{Records: c.records, Policies: Policies{Fence: c.fence}, manager: c.manager}
		stock := f.StockIn("shop")
		assert.Equal(t, Stock{c.state, c.proven, stock.Evidence}, stock, name)
		assert.Equal(t, c.empties, f.StockEmpties("shop"), name)
		assert.Equal(t, c.empties, f.OnSuspension("shop") != "", name)
	}
}

func TestTheGuardsPoliciesCountOnlyIfTheyCanNameStock(t *testing.T) {
	f := &Facts{Records: recordIn(annotations.ClusterRecords, annotations.Writing, annotations.NoFence)}
	f.Policies.GuardHolds = true
	adviser, held := Adviser(func() *Facts { return f }), []exposure{{ignoresHolds, "shop"}, {ignoresHolds, "other"}}
	assert.Len(t, adviser.warn(held), 1)
	assert.NotEmpty(t, f.OnSuspension("shop"))

	f.manager.accounts = []string{CollectorAccount}
	assert.Empty(t, adviser.warn(held))
	assert.Empty(t, f.OnSuspension("shop"))
}

func TestWhenARecordIsAlive(t *testing.T) {
	now := time.Now()
	elected := Record{Collector: annotations.Collector{Renewed: now, Election: "cascadegc-system/cascadegc"}}
	f := &Facts{Now: now}
	f.add(elected)
	f.add(Record{Collector: annotations.Collector{Renewed: now.Add(-annotations.RecordLasts)}})
	f.Election = Election{Holder: "crashed"}
	f.add(elected)
	assert.Equal(t, []bool{true, false, false}, []bool{f.Records[0].Alive, f.Records[1].Alive, f.Records[2].Alive})
}
