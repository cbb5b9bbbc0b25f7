package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cascadegc/cascadegc/graph"
)

// refusedFor is how long each piece of garbage has waited when the fence is lifted.
var refusedFor = []time.Duration{180 * time.Second, 90 * time.Second, 45 * time.Second, 15 * time.Second, 3 * time.Second, 0}

// measureHandBack times stock's return to what it was refused, alone and with one run of the collector.
func (l *lab) measureHandBack(ctx context.Context) (string, error) {
	stock := contender{"stock", append(slices.Clone(l.stock.command), "--use-service-account-credentials")}
	helped, err := l.newNamespace(ctx)
	if err != nil {
		return "", err
	}
	namespaces := []string{metav1.NamespaceDefault, helped}
	seconds := make([]float64, len(refusedFor)*len(namespaces))
	err = l.with(ctx, stock, func(process) error {
		return l.withFence(ctx, fencing{folder: "overlays/managed"}, func() error {
			garbage, err := l.ageGarbage(ctx, namespaces)
			if err != nil {
				return err
			}
			if err := l.kubectl(ctx, "delete", "deployment/cascadegc", "-n", "cascadegc-system"); err != nil {
				return err
			}
			lifted := time.Now()
			var gone errgroup.Group
			for i, o := range garbage {
				gone.Go(func() error {
					err := l.awaitGone(ctx, configMaps, o)
					seconds[i] = time.Since(lifted).Seconds()
					return err
				})
			}
			ours := contender{"cascadegc", append(slices.Clone(l.ours.command), "--namespace", helped)}
			return l.with(ctx, ours, func(process) error { return gone.Wait() })
		})
	})
	var table strings.Builder
	table.WriteString("| Stock was refused for, s | It collects after, s | With `gc run`, s |\n|--:|--:|--:|\n")
	for i, age := range slices.Backward(refusedFor) {
		fmt.Fprintf(&table, "| %.0f | %.1f | %.1f |\n", age.Seconds(), seconds[2*i], seconds[2*i+1])
	}
	return table.String(), err
}

// ageGarbage returns when there is an object of each age in each namespace.
func (l *lab) ageGarbage(ctx context.Context, namespaces []string) (garbage []graph.Object, _ error) {
	end := time.Now().Add(refusedFor[0])
	for _, age := range refusedFor {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(end.Add(-age))):
		}
		for _, namespace := range namespaces {
			// With a shared owner, each new dependent would make stock try the others again.
			nobody := graph.Object{Identity: graph.Identity{Kind: configMaps.GroupKind(), Name: "nobody", UID: uuid.NewUUID()}}
			o, err := l.create(ctx, namespace, "garbage-"+age.String(), &nobody)
			if err != nil {
				return nil, err
			}
			garbage = append(garbage, o)
		}
	}
	return garbage, nil
}
