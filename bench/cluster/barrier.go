package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// A barrierRow is foreground deletions of an owner with one dependent, in one setting.
type barrierRow struct {
	setting     string
	ours, tuned latencies
}

type latencies struct {
	millis   []float64
	requests float64 // for each deletion, besides its own DELETE
	cpu      float64 // the share of a core that the collector took
}

// measureBarrier makes the cluster harder step by step, so each row includes the growth before it.
func (l *lab) measureBarrier(ctx context.Context) (rows []barrierRow, err error) {
	quiet, quietErr := l.newNamespace(ctx)
	crowded, crowdedErr := l.newNamespace(ctx)
	if err := errors.Join(quietErr, crowdedErr); err != nil {
		return nil, err
	}
	const lone, storm = 700 * time.Millisecond, 50 * time.Millisecond
	for _, step := range []struct {
		setting   string
		grow      func(context.Context) error
		owners    kube.Resource
		namespace string
		count     int
		interval  time.Duration
	}{
		{"a quiet cluster", nil, configMaps, quiet, 9, lone},
		{fmt.Sprintf("20 a second for %s", l.storm), nil, configMaps, quiet, int(l.storm / storm), storm},
		{fmt.Sprintf("a namespace of %d objects", l.crowd), func(ctx context.Context) error {
			_, err := l.plant(ctx, crowded, "crowd", []int{l.crowd})
			return err
		}, configMaps, crowded, 7, 3 * lone},
		{"the same, with a cluster-scoped owner", nil, clusterRoles, quiet, 7, 3 * lone},
		{"200 more kinds, in a small namespace", func(ctx context.Context) error { return l.defineKinds(ctx, 200) },
			configMaps, quiet, 7, 4 * lone},
	} {
		if step.grow != nil {
			if err := step.grow(ctx); err != nil {
				return nil, err
			}
		}
		row := barrierRow{setting: step.setting}
		for _, turn := range []struct {
			contender
			into *latencies
		}{{l.ours, &row.ours}, {l.tuned, &row.tuned}} {
			owners, err := l.plantPairs(ctx, step.owners, step.namespace, step.count)
			if err == nil {
				err = l.with(ctx, turn.contender, func(p process) (err error) {
					*turn.into, err = l.deleteInTurn(ctx, p, step.owners, owners, step.interval)
					return err
				})
			}
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", turn.name, step.setting, err)
			}
			log.Printf("%-11s %-40s %6.0f ms %6.1f requests each", turn.name, step.setting, median(turn.into.millis), turn.into.requests)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (l *lab) plantPairs(ctx context.Context, r kube.Resource, namespace string, count int) ([]graph.Object, error) {
	owners, batch := make([]graph.Object, count), time.Now().UnixNano()
	return owners, inParallel(count, func(i int) (err error) {
		meta := metav1.ObjectMeta{Name: fmt.Sprintf("owner-%d-%d", batch, i)}
		if r == configMaps {
			meta.Namespace = namespace
		}
		if owners[i], err = l.client.Create(ctx, r, meta); err == nil {
			_, err = l.create(ctx, namespace, "of-"+meta.Name, &owners[i])
		}
		return err
	})
}

// deleteInTurn keeps to its interval however long each deletion takes.
func (l *lab) deleteInTurn(
	ctx context.Context, p process, r kube.Resource, owners []graph.Object, interval time.Duration,
) (latencies, error) {
	time.Sleep(3 * time.Second) // a large cluster's start-up goes on after the first collection
	start, listErr := l.client.List(ctx, r, kube.ListOptions{Namespace: owners[0].Namespace, Limit: 1})
	before, usageErr := l.usage(ctx, p)
	if err := errors.Join(listErr, usageErr); err != nil {
		return latencies{}, err
	}
	began, due := time.Now(), map[types.UID]time.Time{}
	all, running := errgroup.WithContext(ctx)
	for i, o := range owners {
		at := began.Add(time.Duration(i+1) * interval)
		due[o.UID] = at
		all.Go(func() error {
			time.Sleep(time.Until(at))
			return l.delete(running, r, o, foreground)
		})
	}
	var result latencies
	all.Go(func() error {
		return l.await(running, r, owners[0].Namespace, start.Version, func(e kube.WatchEvent) bool {
			if at, ours := due[e.Object.UID]; ours && e.Type == watch.Deleted {
				result.millis = append(result.millis, 1000*time.Since(at).Seconds())
			}
			return len(result.millis) == len(owners)
		})
	})
	if err := all.Wait(); err != nil {
		return result, err
	}
	after, err := l.usage(ctx, p)
	result.requests = (after.requests-before.requests)/float64(len(owners)) - 1
	result.cpu = (after.cpu - before.cpu) / time.Since(began).Seconds()
	return result, err
}
