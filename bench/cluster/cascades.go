package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

type cascade struct {
	shape  string
	policy metav1.DeletionPropagation
	levels []int
}

func (c cascade) String() string { return fmt.Sprintf("%s, %s", c.shape, c.policy) }

func (l *lab) cascades() []cascade {
	wide, deep := []int{1, l.objects - 1}, slices.Repeat([]int{1}, max(l.objects/10, 2))
	small := []int{l.objects / 5, l.objects / 5, l.objects / 5 * 3}
	return []cascade{
		{"wide", background, wide}, {"wide", foreground, wide}, {"wide", orphan, wide},
		{"deep", background, deep}, {"deep", foreground, deep},
		{"small trees", background, small}, {"small trees", foreground, small},
	}
}

// A sample is one cascade by one contender. Requests and CPU are for each object that was dealt with.
type sample struct {
	rate float64 // objects a second
	usage
	cutShort bool
}

// A result is a cascade's samples by contender, the bare client first.
type result struct {
	cascade
	contenders []contender
	samples    [][]sample
}

func (l *lab) measureCascades(ctx context.Context) ([]result, error) {
	var results []result
	for _, c := range l.cascades() {
		contenders := []contender{l.bare, l.ours, l.tuned, l.stock}
		if c.policy == foreground {
			contenders = append(contenders, l.bareForeground)
		}
		results = append(results, result{c, contenders, make([][]sample, len(contenders))})
	}
	for range l.repeats {
		for _, r := range results {
			for i, who := range r.contenders {
				s, err := l.sample(ctx, who, r.cascade)
				if err != nil {
					return nil, fmt.Errorf("%s, %s: %w", who.name, r.cascade, err)
				}
				log.Printf("%-15s %-23s %6.0f objects/s %5.2f requests each", who.name, r.cascade, s.rate, s.requests)
				r.samples[i] = append(r.samples[i], s)
			}
		}
	}
	return results, nil
}

// sample starts the contender afresh, so that no cascade inherits the last one's queue.
func (l *lab) sample(ctx context.Context, who contender, c cascade) (s sample, _ error) {
	namespace, err := l.newNamespace(ctx)
	if err != nil {
		return s, err
	}
	f, err := l.plant(ctx, namespace, "object", c.levels)
	if err != nil {
		return s, err
	}
	err = l.with(ctx, who, func(p process) (err error) {
		s, err = l.measureCascade(ctx, who, p, f, c.policy)
		return err
	})
	return s, errors.Join(err, l.clear(ctx, namespace))
}

func (l *lab) measureCascade(
	ctx context.Context, who contender, p process, f forest, policy metav1.DeletionPropagation,
) (sample, error) {
	namespace := f[0][0].Namespace
	start, listErr := l.client.List(ctx, configMaps, kube.ListOptions{Namespace: namespace, Limit: 1})
	before, usageErr := l.usage(ctx, p)
	if err := errors.Join(listErr, usageErr); err != nil {
		return sample{}, err
	}

	total, dealtWith, began := len(slices.Concat(f...)), 0, time.Now()
	deleted := make(chan error, 1)
	go func() { deleted <- l.setOff(ctx, who, f, policy) }()
	watching, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	err := l.await(watching, configMaps, namespace, start.Version, func(e kube.WatchEvent) bool {
		freed := e.Type == watch.Modified && len(e.Object.Owners) == 0 && e.Object.Deadline.IsZero()
		if freed || e.Type == watch.Deleted {
			dealtWith++
		}
		return dealtWith == total
	})
	s := sample{rate: float64(dealtWith) / time.Since(began).Seconds(), cutShort: errors.Is(err, context.DeadlineExceeded)}
	if s.cutShort {
		err = nil
	}
	if err = errors.Join(err, <-deleted); err != nil {
		return s, err
	}
	after, err := l.usage(ctx, p)
	s.usage = usage{
		requests: (after.requests - before.requests) / float64(dealtWith),
		cpu:      (after.cpu - before.cpu) / float64(dealtWith), peak: after.peak,
	}
	return s, err
}

// setOff deletes the roots. The bare client also sends one request for each of the rest, a level at a time.
func (l *lab) setOff(ctx context.Context, who contender, f forest, policy metav1.DeletionPropagation) error {
	if who.command != nil {
		return inParallel(len(f[0]), func(i int) error { return l.delete(ctx, configMaps, f[0][i], policy) })
	}
	if who.name == l.bareForeground.name {
		return l.deleteInTheForeground(ctx, f)
	}
	for depth, level := range f {
		err := inParallel(len(level), func(i int) error {
			if o := level[i]; policy == orphan && depth > 0 {
				_, err := l.client.Patch(ctx, configMaps, o.Namespace, o.Name, kube.Patch{{Op: "remove", Path: "/metadata/ownerReferences"}})
				return err
			}
			return l.delete(ctx, configMaps, level[i], background)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteInTheForeground makes only the writes that the policy itself calls for: each owner
// is marked before its dependents go, and loses its finalizer after them. It reads nothing.
func (l *lab) deleteInTheForeground(ctx context.Context, f forest) error {
	level := f[0]
	if len(f) == 1 {
		return inParallel(len(level), func(i int) error { return l.delete(ctx, configMaps, level[i], background) })
	}
	if err := inParallel(len(level), func(i int) error { return l.delete(ctx, configMaps, level[i], foreground) }); err != nil {
		return err
	}
	if err := l.deleteInTheForeground(ctx, f[1:]); err != nil {
		return err
	}
	release := kube.Patch{{Op: "remove", Path: "/metadata/finalizers"}}
	return inParallel(len(level), func(i int) error {
		_, err := l.client.Patch(ctx, configMaps, level[i].Namespace, level[i].Name, release)
		return err
	})
}

// clear leaves the next measurement an empty cluster.
func (l *lab) clear(ctx context.Context, namespace string) error {
	left, err := l.client.List(ctx, configMaps, kube.ListOptions{Namespace: namespace})
	if err != nil {
		return err
	}
	return inParallel(len(left.Objects), func(i int) error {
		if err := l.delete(ctx, configMaps, left.Objects[i], background); !kube.Absent(err, configMaps, left.Objects[i].Name) {
			return err
		}
		return nil
	})
}
