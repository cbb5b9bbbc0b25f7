package demo

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

// A run is one deletion, on a cluster and with a collector of its own.
type run struct {
	lesson
	cluster *memcluster.Cluster
	lives   []*life // the root's first
	began   time.Time
}

// A life is what became of one object. A zero time is something that never happened.
type life struct {
	graph.Identity
	branch               string // the lines of the tree to its left
	deleted, gone, freed time.Time
}

func newRun(l lesson) (r *run, err error) {
	r = &run{lesson: l, cluster: memcluster.New(deployment, replicaSet, pod)}
	r.lives, err = web().create(r.cluster, nil, "", "")
	return r, err
}

func (r *run) root() *life { return r.lives[0] }

// play deletes the root, tells each event as it happens, and returns when nothing more will.
func (r *run) play(ctx context.Context, tell func(event)) error {
	c, err := collector.New(kube.InProcess(slowClient{r.cluster.Client("collector")}), collector.Options{
		Logger: slog.New(slog.DiscardHandler), Workers: 1,
		OnRecord: func(record collector.Record) {
			if e, worthTelling := r.narrate(record); worthTelling {
				tell(e)
			}
		},
	})
	if err != nil {
		return err
	}
	collecting, stop := context.WithCancel(ctx)
	defer stop()
	var parts, kubelet errgroup.Group
	parts.Go(func() error { return c.Run(collecting) })
	r.cluster.OnChange(func(change memcluster.Change) {
		r.note(change)
		if change.Before.Grace == 0 && change.Object.Grace > 0 {
			kubelet.Go(func() error { return stopPod(ctx, r.cluster, change.Object.Identity) })
		}
	})

	settle := func() error { return c.Settle(ctx) }
	remove := func() error {
		r.began = time.Now()
		tell(event{who: user, what: "delete " + short(r.root().Identity)})
		return r.cluster.Delete(r.root().Identity, metav1.DeleteOptions{PropagationPolicy: &r.policy})
	}
	for _, step := range []func() error{settle, remove, settle, kubelet.Wait, settle} {
		err = step()
		if err != nil {
			break
		}
	}
	stop()
	err = errors.Join(err, parts.Wait(), kubelet.Wait())
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (r *run) note(change memcluster.Change) {
	now, before, after := time.Now(), change.Before, change.Object
	for _, l := range r.lives {
		if l.UID != after.UID {
			continue
		}
		if change.Type == watch.Deleted {
			l.gone = now
		}
		if before.Phase() == graph.Live && after.Phase() != graph.Live {
			l.deleted = now
		}
		if len(after.Owners) < len(before.Owners) {
			l.freed = now
		}
	}
}
