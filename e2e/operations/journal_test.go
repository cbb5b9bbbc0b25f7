package operations

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

// history waits until the journal has the object's end, and returns all that gc history says.
func history(w *world.World, o world.Object, folder string, more ...string) string {
	w.T.Helper()
	w.Await("the journal has the end of "+o.String(), func() bool {
		h, err := journal.Read(w.T.Context(), folder, journal.Query{UID: o.GetUID()})
		return err == nil && len(h.Entries) > 0 && h.Entries[len(h.Entries)-1].Step == journal.Gone
	})
	stdout, stderr, _ := world.RunGC(w.T, world.Plane.Kubeconfig, append([]string{"history", "--uid", string(o.GetUID()), "--journal", folder}, more...)...)
	return stdout + stderr
}

func TestTheStandbysJournalHasADeletionDuringAFailover(t *testing.T) {
	t.Parallel()
	w, leaders, standbys := world.New(t), t.TempDir(), t.TempDir()
	owner, leaderless := w.Create(world.Secret, "owner"), w.Create(world.Secret, "leaderless")
	dependent := w.Create(world.ConfigMap, "dependent", owner.Ref())
	const longTerm = "--leader-elect-lease-duration=10m"
	leader := collect(w, "--leader-elect", longTerm, "--journal", leaders).awaitLead()
	collect(w, "--leader-elect", longTerm, "--journal", standbys)
	w.Delete(owner, metav1.DeletePropagationBackground)
	history(w, dependent, leaders)
	leader.Kill()
	w.Delete(leaderless, metav1.DeletePropagationBackground)

	assert.Contains(t, history(w, leaderless, standbys, "--also", leaders), "It is gone")
	assert.Contains(t, history(w, dependent, standbys), "Only a standby saw")
	assert.Contains(t, history(w, dependent, standbys, "--also", leaders), "The collector deleted it.")
}

func TestHistoryBlamesOnlyTheDeletionThatTookAnObject(t *testing.T) {
	t.Parallel()
	w, folder := world.New(t), t.TempDir()
	owner, content := w.Create(world.ConfigMap, "owner"), w.Create(world.ConfigMap, "content")
	early := w.Held(world.Secret, "early", []string{world.Hold}, owner.Ref())
	world.StartGC(t, world.Plane.Kubeconfig, "run", "--observe", "--keep-namespaces", "--journal", folder).AwaitReady()
	w.Delete(early, metav1.DeletePropagationBackground)
	ask(w, "delete", "configmap/owner", "-n", w.Namespace, "--reason=spring-cleaning", "--yes")
	ask(w, "delete", "namespace/"+w.Namespace, "--reason=end-of-preview", "--yes")
	history(w, owner, folder)

	w.Delete(content, metav1.DeletePropagationBackground) // as the stock controller would
	assert.Regexp(t, `(?s)Another client.*the deletion of Namespace .*end-of-preview`, history(w, content, folder))
	w.Release(early)
	story := history(w, early, folder)
	assert.False(t, strings.Contains(story, "Cause:") || strings.Contains(story, "Reason:"), story)
}
