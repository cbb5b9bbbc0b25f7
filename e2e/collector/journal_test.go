package collector_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

func TestTheJournalTellsApartObjectsThatSharedAName(t *testing.T) {
	t.Parallel()
	w, folder := world.New(t), t.TempDir()
	proxy := world.NewProxy(t, world.Plane.Config)
	root := w.Create(world.Secret, "root")
	middle := w.Create(world.ServiceAccount, "middle", root.Ref())
	first := w.Create(world.ConfigMap, "reused", middle.Ref())
	gc := world.StartGC(t, proxy.Kubeconfig, "run", "--namespace", w.Namespace, "--journal", folder).AwaitReady()
	w.Delete(root, background)
	w.AwaitGone(first)
	second := w.Create(world.ConfigMap, "reused")
	w.Delete(second, background)
	w.Await("the journal has both ends", func() bool {
		h, err := journal.Read(t.Context(), folder, journal.Query{Name: "reused"})
		return err == nil && len(h.Entries) == 3
	})
	gc.Kill()
	proxy.GoDown()

	stdout, stderr, code := world.RunGC(t, proxy.Kubeconfig, "history", "cm/reused", "--journal", folder, "-o", "json")
	require.Zero(t, code, stderr)
	var history journal.History
	require.NoError(t, json.Unmarshal([]byte(stdout), &history))
	ends := map[types.UID]string{}
	for _, e := range history.Entries {
		if e.Step == journal.Gone {
			words := []string{string(e.DeletedBy)}
			for _, owner := range e.Owners {
				words = append(words, owner.Name)
			}
			ends[e.Object.UID] = strings.Join(words, " ")
		}
	}
	assert.Equal(t, map[types.UID]string{first.GetUID(): "collector middle root", second.GetUID(): "other"}, ends)
}
