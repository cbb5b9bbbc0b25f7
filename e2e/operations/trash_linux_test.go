package operations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/e2e/internal/world"
)

// fillDisk makes each write of the process to a file fail.
func fillDisk(t *testing.T, gc *replica) (free func()) {
	var before unix.Rlimit
	pid := gc.Cmd.Process.Pid
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestAFullDiskStopsCollectionOnlyIfTheTrashIsRequired(t *testing.T) {
	t.Parallel()
	for flag, stops := range map[string]bool{"--trash-required=false": false, "--trash-required": true} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			b := newBin(w)
			first, owner := w.Create(settings, "first"), w.Create(settings, "owner")
			dependent := w.Create(settings, "dependent", owner.Ref())
			gc := b.record(world.Plane.Kubeconfig, flag)
			free := fillDisk(t, gc)
			w.Delete(first, metav1.DeletePropagationBackground)
			gc.awaitMetric("cascadegc_trash_recording", 0)
			gc.AwaitLog("the trash is not recording")

			w.Delete(owner, metav1.DeletePropagationBackground)
			if stops {
				gc.awaitMetric("cascadegc_graph_objects", 1+ownLeases)
				w.AssertAlive(dependent)
			} else {
				w.AwaitGone(dependent)
			}
			free()
			for _, o := range b.await(first, owner, dependent) {
				assert.Equal(t, first.Object["data"], o.State.Object["data"])
			}
		})
	}
}
