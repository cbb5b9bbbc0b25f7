package annotations_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
)

// Clusters hold these texts and keys, so every later release must read them as they stand.
const (
	deletionKey = "cascadegc.io/deletion"
	deletionV1  = `{"version":1,"id":"d1","uid":"u1","reason":"retired","requester":"admin",` +
		`"deadline":"2030-01-01T00:00:30Z","gracePeriodSeconds":30,"forceAt":"2030-01-01T00:01:00Z"}`
	suspensionKey = "cascadegc.io/suspension"
	suspensionV1  = `{"version":1,"namespace":"shop","roots":["u1","u2"],"breaker":true,` +
		`"until":"2030-01-01T00:01:00Z","reason":"restore","requester":"admin","target":"deployment/web"}`
)

var (
	configMap = schema.GroupKind{Kind: "ConfigMap"}
	lease     = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}
	deadline  = time.Date(2030, 1, 1, 0, 0, 30, 0, time.UTC)
	minute    = time.Date(2030, 1, 1, 0, 1, 0, 0, time.UTC)
)

func read(kind schema.GroupKind, namespace string, stored map[string]string) *graph.Marks {
	return annotations.Read(kind, &metav1.ObjectMeta{Namespace: namespace, UID: "u1", Annotations: stored})
}

func TestVersion1IsWritten(t *testing.T) {
	text, err := annotations.Deletion{ID: "d1", UID: "u1", Reason: "retired", Requester: "admin", Deadline: deadline, Grace: 30, ForceAt: minute}.Encode()
	require.NoError(t, err)
	assert.JSONEq(t, deletionV1, text)

	record, err := annotations.Suspension{
		Namespace: "shop", Roots: []types.UID{"u1", "u2"}, Breaker: true, Until: minute, Reason: "restore", Requester: "admin", Target: "deployment/web",
	}.Record("kube-system", "name")
	require.NoError(t, err)
	assert.JSONEq(t, suspensionV1, record.Annotations[suspensionKey])
	assert.Equal(t, map[string]string{suspensionKey: "true"}, record.Labels)
}

func TestVersion1IsRead(t *testing.T) {
	want := &graph.Deletion{ID: "d1", Reason: "retired", Requester: "admin", Deadline: deadline, Grace: 30, ForceAt: minute}
	for acknowledged, counts := range map[string]bool{"d1": true, "an earlier one": false} {
		want.Acknowledged = counts
		assert.Equal(t, &graph.Marks{Deletion: want}, read(configMap, "shop", map[string]string{deletionKey: deletionV1, "cascadegc.io/acknowledged": acknowledged}))
	}
	assert.Equal(t,
		&graph.Marks{Suspension: &graph.Suspension{Namespace: "shop", Roots: []types.UID{"u1", "u2"}, Breaker: true, Until: minute,
			Reason: "restore", Requester: "admin", Target: "deployment/web"}},
		read(lease, "kube-system", map[string]string{suspensionKey: suspensionV1}))
}

func TestTheLeastDeletionAsksNothingOfDescendants(t *testing.T) {
	m := read(configMap, "shop", map[string]string{deletionKey: `{"version":1,"id":"d1","uid":"u1","addedLater":true}`})
	require.NotNil(t, m)
	assert.False(t, m.Deletion.WindsDown())
	assert.False(t, m.Deletion.Acknowledged)
}

func TestOnlyFalseTurnsProtectionOff(t *testing.T) {
	for _, value := range []string{"true", "", "yes", "False"} {
		assert.Equal(t, &graph.Marks{Protected: true}, read(configMap, "shop", map[string]string{"cascadegc.io/protect": value}), value)
	}
}

func TestWhatMeansNothing(t *testing.T) {
	for name, stored := range map[string]map[string]string{
		"no annotations":               nil,
		"foreign annotations":          {"example.com/protect": "true"},
		"protection turned off":        {"cascadegc.io/protect": "false"},
		"a deletion that is not JSON":  {deletionKey: "{"},
		"a deletion of a later format": {deletionKey: `{"version":2,"id":"d1","uid":"u1"}`},
		"a deletion copied to a child": {deletionKey: `{"version":1,"id":"d1","uid":"parent"}`},
		"a negative grace period":      {deletionKey: `{"version":1,"id":"d1","uid":"u1","gracePeriodSeconds":-1}`},
		"a suspension not on a Lease":  {suspensionKey: suspensionV1},
	} {
		assert.Nil(t, read(configMap, "shop", stored), name)
	}
}

func TestATenantsSuspensionStaysInItsNamespace(t *testing.T) {
	for _, text := range []string{suspensionV1, `{"version":1}`, "{"} {
		assert.Equal(t, "tenant", read(lease, "tenant", map[string]string{suspensionKey: text}).Suspension.Namespace, text)
	}
}

func TestAnUnreadableSuspensionHoldsAllThatItCould(t *testing.T) {
	for _, text := range []string{"", `{"version":2,"namespace":"shop","breaker":true}`, `{"version":1,"roots":["u1"],"until":"soon"}`} {
		assert.Equal(t, &graph.Suspension{Reason: "the record cannot be read by this version of cascadegc"},
			read(lease, "kube-system", map[string]string{suspensionKey: text}).Suspension, text)
	}
}
