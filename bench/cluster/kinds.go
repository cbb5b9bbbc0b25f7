package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const tenants = 50

// customKind has ten to a group.
func customKind(i int) kube.Resource {
	version := schema.GroupVersion{Group: fmt.Sprintf("g%d.example.com", i/10), Version: "v1"}
	return kube.Resource{GroupVersionResource: version.WithResource(fmt.Sprint("things", i)), Kind: fmt.Sprint("Thing", i)}
}

// defineKinds brings the number of custom kinds up to the total.
func (l *lab) defineKinds(ctx context.Context, total int) error {
	if l.kinds == total {
		return nil
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for ; l.kinds < total; l.kinds++ {
		kind := customKind(l.kinds)
		group, names := kind.Group, apiextensionsv1.CustomResourceDefinitionNames{Plural: kind.Resource, Kind: kind.Kind}
		crds = append(crds, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: names.Plural + "." + group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: group, Names: names, Scope: apiextensionsv1.NamespaceScoped,
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
				}},
			},
		})
	}
	if _, err := envtest.InstallCRDs(l.plane.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: 10 * time.Minute}); err != nil {
		return err
	}
	// The server starts a kind's cache on its first list, which the first contender should not pay for.
	return l.with(ctx, l.ours, func(process) error { time.Sleep(10 * time.Second); return nil })
}

func (l *lab) newNamespaces(ctx context.Context, count int) (names []string, _ error) {
	for range count {
		name, err := l.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// measureKinds times deletions that need the barrier, among many kinds.
func (l *lab) measureKinds(ctx context.Context) (c comparison, _ error) {
	namespaces, err := l.newNamespaces(ctx, tenants)
	if err := errors.Join(err, l.defineKinds(ctx, l.manyKinds)); err != nil {
		return c, err
	}
	for _, who := range []contender{l.ours, l.tuned} {
		err := l.with(ctx, who, func(p process) error {
			return errors.Join(l.loneDeletions(ctx, who, namespaces[0], &c), l.deletionsAtOnce(ctx, who, p, namespaces, &c))
		})
		if err != nil {
			return c, fmt.Errorf("%s: %w", who.name, err)
		}
	}
	return c, nil
}

// measureLists times a bare client that lists each custom kind once, in each way that the server offers.
func (l *lab) measureLists(ctx context.Context) (string, error) {
	ways := []string{"consistent", "not older than a version that was just written", "at any version, which proves nothing"}
	millis := make([][]float64, len(ways))
	for round := range 3 * l.repeats * len(ways) {
		written, err := l.create(ctx, metav1.NamespaceDefault, fmt.Sprint("mark-", round), nil)
		if err != nil {
			return "", err
		}
		way := round % len(ways)
		options := kube.ListOptions{Namespace: metav1.NamespaceDefault, Limit: 1000}
		options.NotOlderThan = []string{"", written.Version, "1"}[way]
		list := func(i int) error {
			_, err := l.client.List(ctx, customKind(i), options)
			return err
		}
		time.Sleep(500 * time.Millisecond)
		began := time.Now()
		if err := inParallel(l.kinds, list); err != nil {
			return "", err
		}
		millis[way] = append(millis[way], 1000*time.Since(began).Seconds())
	}
	table := "| One list of each custom kind, by a bare client | ms |\n|---|--:|\n"
	for way, name := range ways {
		table += fmt.Sprintf("| %s | %.0f |\n", name, median(millis[way]))
	}
	return table, nil
}

func (l *lab) loneDeletions(ctx context.Context, who contender, namespace string, c *comparison) error {
	for i := range 2*l.repeats + 1 {
		pair, pairErr := l.plant(ctx, namespace, fmt.Sprint("pair-", time.Now().UnixNano()), []int{1, 1})
		tree, treeErr := l.plant(ctx, namespace, fmt.Sprint("tree-", time.Now().UnixNano()), []int{1, 1, 1})
		if err := errors.Join(pairErr, treeErr); err != nil {
			return err
		}
		time.Sleep(2 * time.Second)
		ofPair, err := l.timeEvents(ctx, pair)
		if err != nil {
			return err
		}
		time.Sleep(2 * time.Second)
		ofTree, err := l.timeEvents(ctx, tree)
		if err != nil {
			return err
		}
		if i > 0 { // the first also waits for the end of the start-up
			c.add("A lone foreground deletion: a dependent that has one of its own is deleted, ms", who, ofTree[tree[1][0].UID].deleted)
			c.add("The same: a dependent that has none is gone, ms", who, ofPair[pair[1][0].UID].gone)
			c.add("The same: the owner is gone, ms", who, ofPair[pair[0][0].UID].gone)
		}
	}
	return nil
}

type eventTimes struct{ deleted, gone float64 }

// timeEvents deletes a tree's root in the foreground, and says after how many milliseconds each object was deleted, and gone.
func (l *lab) timeEvents(ctx context.Context, tree forest) (map[types.UID]eventTimes, error) {
	root, times := tree[0][0], map[types.UID]eventTimes{}
	began := time.Now()
	if err := l.delete(ctx, configMaps, root, foreground); err != nil {
		return nil, err
	}
	return times, l.await(ctx, configMaps, root.Namespace, tree[len(tree)-1][0].Version, func(e kube.WatchEvent) bool {
		t, now := times[e.Object.UID], 1000*time.Since(began).Seconds()
		if t.deleted == 0 && (e.Type == watch.Deleted || e.Object.Phase() != graph.Live) {
			t.deleted = now
		}
		if e.Type == watch.Deleted {
			t.gone = now
		}
		times[e.Object.UID] = t
		return e.Type == watch.Deleted && e.Object.UID == root.UID
	})
}

func (l *lab) deletionsAtOnce(ctx context.Context, who contender, p process, namespaces []string, c *comparison) error {
	for _, policy := range []metav1.DeletionPropagation{foreground, metav1.DeletePropagationOrphan} {
		name := fmt.Sprintf("Fifty at once in fifty namespaces, %s", strings.ToLower(string(policy)))
		for range l.repeats {
			roots := make([]graph.Object, len(namespaces))
			err := inParallel(len(roots), func(i int) error {
				tree, err := l.plant(ctx, namespaces[i], fmt.Sprint("tenant-", time.Now().UnixNano()), []int{1, 3})
				if err == nil {
					roots[i] = tree[0][0]
				}
				return err
			})
			if err != nil {
				return err
			}
			time.Sleep(5 * time.Second)
			took, cost, err := l.deleteAll(ctx, p, configMaps, roots, policy)
			if err != nil {
				return err
			}
			c.add(name+", seconds", who, took)
			c.add(name+", requests", who, cost)
		}
	}
	return nil
}

// deleteAll returns the seconds until all the objects are gone, and the requests that were made meanwhile.
func (l *lab) deleteAll(
	ctx context.Context, p process, r kube.Resource, objects []graph.Object, policy metav1.DeletionPropagation,
) (seconds, requests float64, _ error) {
	start, listErr := l.client.List(ctx, r, kube.ListOptions{Limit: 1})
	before, usageErr := l.usage(ctx, p)
	if err := errors.Join(listErr, usageErr); err != nil {
		return 0, 0, err
	}
	left := map[types.UID]bool{}
	for _, o := range objects {
		left[o.UID] = true
	}
	began := time.Now()
	if err := inParallel(len(objects), func(i int) error { return l.delete(ctx, r, objects[i], policy) }); err != nil {
		return 0, 0, err
	}
	err := l.await(ctx, r, "", start.Version, func(e kube.WatchEvent) bool {
		if e.Type == watch.Deleted {
			delete(left, e.Object.UID)
		}
		return len(left) == 0
	})
	seconds = time.Since(began).Seconds()
	after, usageErr := l.usage(ctx, p)
	return seconds, after.requests - before.requests, errors.Join(err, usageErr)
}
