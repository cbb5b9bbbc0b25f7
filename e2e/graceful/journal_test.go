package graceful

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

func TestTheJournalTellsAReusedNameApart(t *testing.T) {
	s, dir := parallelStage(t), t.TempDir()
	run := s.start("run", "--journal", dir).AwaitReady()
	pods := map[string]world.Object{}
	for _, reason := range []string{"the first release", "the second release"} {
		f := s.family(world.Object.Blocking)
		s.gc("stop", "cm/root", "--grace-period=0", "--reason", reason, "--wait")
		pods[reason] = f.pod
	}
	require.Zero(t, run.Terminate())

	byName := s.gc("history", "pod/pod", "--journal", dir).Stdout.String()
	for reason, pod := range pods {
		assert.Contains(t, byName, reason)
		var history journal.History
		byUID := s.gc("history", "--uid", string(pod.GetUID()), "--journal", dir, "-o", "json")
		require.NoError(t, json.Unmarshal([]byte(byUID.Stdout.String()), &history))
		i := slices.IndexFunc(history.Entries, func(e journal.Entry) bool { return e.Step == journal.Delete })
		require.GreaterOrEqual(t, i, 0)
		deleted := history.Entries[i]
		assert.Equal(t, journal.Request{Reason: reason, Requester: "admin"}, deleted.Request)
		require.Len(t, deleted.Owners, 2)
		assert.Equal(t, pod.GetOwnerReferences()[0].UID, deleted.Owners[0].UID)
		assert.Equal(t, "root", deleted.Owners[1].Name)
	}
}
