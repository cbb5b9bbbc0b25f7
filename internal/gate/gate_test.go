//go:build go1.25

package gate_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

// start returns a gate that knows the cluster, and the lock that Admit needs.
func start(t *testing.T, cluster *memtest.Cluster, options gate.Options) (*gate.Gate, sync.Locker) {
	options.Client, options.Log = cluster.Faulty(), cluster.Logger()
	options.Graph, options.Lock = graph.New(), &sync.Mutex{}
	var err error
	options.Informers, err = informers.New(kube.InProcess(options.Client), options.Graph, options.Lock, informers.Options{Logger: options.Log})
	require.NoError(t, err)
	cluster.Go(options.Informers.Run)
	return gate.New(options), options.Lock
}

func deletion(o graph.Object) gate.Write {
	return gate.Write{Object: o, Resource: memtest.Widget.Resource, Request: gate.Delete{}}
}

func TestEachGuardHoldsADelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := memtest.New(t)
		free, protected := cluster.Make(memtest.Widget, "free"), cluster.Make(memtest.Widget, "protected")
		foreign, suspended := cluster.Make(memtest.Widget, "other/foreign"), cluster.Make(memtest.Widget, "paused/suspended")
		cluster.Annotate(protected, annotations.Protect, "true")
		record, err := annotations.Suspension{}.Record("paused", "record")
		require.NoError(t, err)
		cluster.Put(memcluster.Lease, record)
		g, _ := start(t, cluster, gate.Options{Namespaces: []string{"shop", "paused"}})

		for reason, o := range map[string]graph.Object{"protected": protected, "out of scope": foreign, "suspended by": suspended} {
			_, err := g.Send(t.Context(), deletion(o))
			var hold *gate.Hold
			require.ErrorAs(t, err, &hold)
			assert.Contains(t, hold.Reason, reason)
			assert.Equal(t, o.UID == suspended.UID, hold.Suspended, reason)
		}
		_, err = g.Send(t.Context(), deletion(free))
		require.NoError(t, err)
		assert.Equal(t, []string{"protected", "foreign", "suspended"}, cluster.Left(free, protected, foreign, suspended))
	})
}

func TestATicketNeedsFreshSuspensionsAndTheLead(t *testing.T) {
	for name, c := range map[string]struct{ term, pause time.Duration }{
		"the list of suspensions expires": {time.Hour, time.Second},
		"the lead ends":                   {time.Millisecond, time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := memtest.New(t)
			o, end := cluster.Make(memtest.Widget, "a"), time.Now().Add(c.term)
			g, lock := start(t, cluster, gate.Options{LeadsUntil: func() time.Time { return end }})
			admit := func() (*gate.Ticket, error) {
				lock.Lock()
				defer lock.Unlock()
				return g.Admit(deletion(o))
			}
			_, err := admit()
			require.ErrorIs(t, err, gate.ErrClosed, "before Await")

			require.NoError(t, g.Await(t.Context()))
			ticket, err := admit()
			require.NoError(t, err)
			memtest.Pass(c.pause)
			_, err = ticket.Send(t.Context())
			assert.ErrorIs(t, err, gate.ErrClosed, name)
			assert.NotEmpty(t, cluster.Left(o), name)
		})
	}
}
