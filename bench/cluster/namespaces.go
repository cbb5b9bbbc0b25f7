package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// measureNamespaces times their deletion on a bare cluster, and then among many kinds.
func (l *lab) measureNamespaces(ctx context.Context) (c comparison, _ error) {
	for _, kinds := range []int{0, l.manyKinds} {
		if err := l.defineKinds(ctx, kinds); err != nil {
			return c, err
		}
		for turn, who := range slices.Repeat([]contender{l.ours, l.tuned}, l.repeats) {
			err := l.with(ctx, who, func(p process) error {
				large, largeErr := l.emptyNamespaces(ctx, p, 1, l.restored)
				c.add(fmt.Sprintf("%d custom kinds: one namespace of %d objects, seconds", kinds, l.restored), who, large)
				if largeErr != nil || turn > 1 {
					return largeErr
				}
				small, err := l.emptyNamespaces(ctx, p, tenants, 10)
				c.add(fmt.Sprintf("%d custom kinds: fifty of ten objects, seconds", kinds), who, small)
				if err != nil || kinds > 0 {
					return err
				}
				return l.stuckNamespaces(ctx, who, p, &c)
			})
			if err != nil {
				return c, fmt.Errorf("%s: %w", who.name, err)
			}
		}
	}
	return c, nil
}

// fillNamespaces makes namespaces with that many ConfigMaps in each.
func (l *lab) fillNamespaces(
	ctx context.Context, count, objects int, finalizers ...string,
) (namespaces, content []graph.Object, _ error) {
	names, err := l.newNamespaces(ctx, count)
	if err != nil {
		return nil, nil, err
	}
	namespaces, content = make([]graph.Object, count), make([]graph.Object, count*objects)
	return namespaces, content, errors.Join(
		inParallel(count, func(i int) (err error) {
			namespaces[i], err = l.client.Get(ctx, kube.Namespaces, "", names[i])
			return err
		}),
		inParallel(len(content), func(i int) (err error) {
			meta := metav1.ObjectMeta{Namespace: names[i%count], Name: fmt.Sprint("content-", i), Finalizers: finalizers}
			content[i], err = l.client.Create(ctx, configMaps, meta)
			return err
		}))
}

func (l *lab) emptyNamespaces(ctx context.Context, p process, count, objects int) (seconds float64, _ error) {
	namespaces, _, err := l.fillNamespaces(ctx, count, objects)
	if err != nil {
		return 0, err
	}
	time.Sleep(2 * time.Second)
	seconds, _, err = l.deleteAll(ctx, p, kube.Namespaces, namespaces, metav1.DeletePropagationBackground)
	return seconds, err
}

// stuckNamespaces counts the requests for a hundred that a finalizer holds, and then frees them one by one.
func (l *lab) stuckNamespaces(ctx context.Context, who contender, p process, c *comparison) error {
	const hold, settling, watching, timed = "example.com/hold", 15 * time.Second, 20 * time.Second, 3
	namespaces, content, err := l.fillNamespaces(ctx, 100, 1, hold)
	if err == nil {
		err = inParallel(len(namespaces), func(i int) error {
			return l.delete(ctx, kube.Namespaces, namespaces[i], metav1.DeletePropagationBackground)
		})
	}
	if err != nil {
		return err
	}
	time.Sleep(settling)
	before, beforeErr := l.usage(ctx, p)
	time.Sleep(watching)
	after, afterErr := l.usage(ctx, p)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	c.add("A hundred stuck namespaces: requests a second, with the server's own", who,
		(after.requests-before.requests)/watching.Seconds())

	release := func(i int) error {
		_, err := l.client.Patch(ctx, configMaps, content[i].Namespace, content[i].Name, kube.RemoveFinalizer(content[i], hold))
		return err
	}
	began := time.Now()
	err = inParallel(timed, func(i int) error { return errors.Join(release(i), l.awaitGone(ctx, kube.Namespaces, namespaces[i])) })
	c.add("The same: seconds from the last finalizer to the end of three of them", who, time.Since(began).Seconds())
	if err != nil {
		return err
	}
	return inParallel(len(content)-timed, func(i int) error {
		return errors.Join(release(timed+i), l.awaitGone(ctx, kube.Namespaces, namespaces[timed+i]))
	})
}
