package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const pageSize = 2000

// Options says what to read. The zero value reads the metadata of the whole cluster.
type Options struct {
	// Namespace limits the reading to one namespace and the owners of what is in it.
	Namespace string
	// Fallback is the namespaces to read of a kind that the caller may not list in the whole cluster.
	Fallback []string
	// KeepMetadata is passed to [inventory.New].
	KeepMetadata bool
	// Facts also reads the terminating Pods and namespaces in full, and those Pods' Nodes,
	// and the whole cluster if a terminating owner may be waiting for something there.
	Facts bool
	// Progress, if set, is called after each page, by one goroutine at a time.
	Progress func(kindsRead, kinds, objects int)
}

// reading is one call of Read.
type reading struct {
	*Cluster
	Options

	mutex     sync.Mutex // guards all below while requests are under way
	inv       *inventory.Inventory
	absent    map[graph.Identity]bool
	kinds     int
	kindsRead int
}

// Read lists every kind that a collector follows. A kind that cannot be read
// becomes a gap in the inventory, and only reading none at all is an error.
func (c *Cluster) Read(ctx context.Context, options Options) (*inventory.Inventory, error) {
	r := &reading{Cluster: c, Options: options, inv: inventory.New(c.Catalog, options.KeepMetadata), absent: map[graph.Identity]bool{}}
	r.inv.Namespace, r.inv.Taken, r.inv.Gaps = options.Namespace, time.Now(), slices.Clone(c.gaps)

	kinds := slices.DeleteFunc(slices.Clone(c.collectable), func(k *inventory.Kind) bool { return r.Namespace != "" && !k.Namespaced })
	r.kinds = len(kinds)
	var failures []error
	inParallel(kinds, func(kind *inventory.Kind) {
		if err := r.readKind(ctx, kind); err != nil {
			r.locked(func() { failures = append(failures, err) })
		}
	})
	if len(failures) > 0 && len(failures) == len(kinds) {
		if r.Namespace == "" && apierrors.IsForbidden(failures[0]) {
			return nil, fmt.Errorf("no kind could be read in the whole cluster, so name a namespace with -n: %w", failures[0])
		}
		return nil, fmt.Errorf("no kind could be read: %w", failures[0])
	}
	if r.Namespace != "" {
		if err := r.readSurroundings(ctx); err != nil {
			return nil, err
		}
	} else if kind := r.Catalog.ByKind(inventory.Namespace); kind != nil && !r.inv.Listed(inventory.Scope{Kind: inventory.Namespace}) {
		for _, name := range r.Fallback {
			_, _ = r.get(ctx, kind, "", name) // a tenant may get its own, and the list has left a gap already
		}
	}
	r.askAboutOwners(ctx)
	if r.Facts && r.heldFromOutside() {
		return c.readWider(ctx, options)
	}
	if r.Facts {
		r.readFacts(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.inv.Finish(func(owner graph.Identity) bool { return r.absent[owner] })
	return r.inv, nil
}

func inParallel[T any](items []T, each func(T)) {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error {
			each(item)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func (r *reading) locked(edit func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	edit()
}

func (r *reading) readKind(ctx context.Context, kind *inventory.Kind) error {
	defer r.locked(func() { r.kindsRead++ })
	err := r.readScope(ctx, kind, r.Namespace)
	if err == nil {
		return nil
	}
	gap := gapFor(kind, err)
	if gap.Cause == inventory.Forbidden && kind.Namespaced && r.Namespace == "" {
		read := slices.DeleteFunc(slices.Clone(r.Fallback), func(namespace string) bool { return r.readScope(ctx, kind, namespace) != nil })
		if len(read) > 0 {
			gap.Reason, err = "read only in namespace "+strings.Join(read, " and ")+", as you may not list them in the whole cluster", nil
		}
	}
	r.locked(func() { r.inv.Gaps = append(r.inv.Gaps, gap) })
	return err
}

func (r *reading) readScope(ctx context.Context, kind *inventory.Kind, namespace string) error {
	all := func(*metav1.ObjectMeta) bool { return true }
	err := r.list(ctx, kind, kind.Versions[0], namespace, "", all)
	if err != nil {
		gap := gapFor(kind, err)
		// The version that objects are stored in needs no conversion.
		gap.Bypassed = gap.Cause == inventory.ConversionFailed && slices.ContainsFunc(kind.Versions[1:], func(version string) bool {
			return r.list(ctx, kind, version, namespace, "", all) == nil
		})
		if !gap.Bypassed {
			return err
		}
		r.locked(func() { r.inv.Gaps = append(r.inv.Gaps, gap) })
	}
	r.locked(func() { r.inv.MarkListed(inventory.Scope{Kind: kind.GroupKind(), Namespace: namespace}) })
	return nil
}

// list adds the wanted objects of a kind.
func (r *reading) list(ctx context.Context, kind *inventory.Kind, version, namespace, selector string, wanted func(*metav1.ObjectMeta) bool) error {
	client := r.metadata.Resource(kind.GroupResource().WithVersion(version)).Namespace(namespace)
	for options := (metav1.ListOptions{Limit: pageSize, LabelSelector: selector}); ; {
		page, err := insist(func() (*metav1.PartialObjectMetadataList, error) { return client.List(ctx, options) })
		if err != nil {
			return err
		}
		r.locked(func() {
			for i := range page.Items {
				if meta := &page.Items[i].ObjectMeta; meta.UID != "" && wanted(meta) {
					r.inv.Add(inventory.Object{Kind: kind.GroupKind().WithVersion(version), Meta: meta})
				}
			}
			if r.Progress != nil {
				r.Progress(r.kindsRead, r.kinds, r.inv.Graph.Len())
			}
		})
		if options.Continue = page.Continue; page.Continue == "" {
			return nil
		}
	}
}

// readSurroundings adds what bears on a namespace from outside: the Namespace
// itself and the cluster's suspensions. A tenant may not read them, which is no gap.
func (r *reading) readSurroundings(ctx context.Context) error {
	if kind := r.Catalog.ByKind(inventory.Namespace); kind != nil {
		if found, err := r.get(ctx, kind, "", r.Namespace); err == nil && found == nil && r.inv.Graph.Len() == 0 {
			names, _ := r.Names(ctx, kind, "") // they only add a hint
			return fmt.Errorf("%w%s", &NoNamespaceError{r.Namespace}, inventory.Hint(r.Namespace, names))
		}
	}
	if kind := r.Catalog.ByKind(annotations.RecordKind); kind != nil {
		err := r.list(ctx, kind, kind.Versions[0], annotations.ClusterRecords, annotations.SuspensionKey, func(*metav1.ObjectMeta) bool { return true })
		if err != nil && !apierrors.IsForbidden(err) {
			r.addGap(gapFor(kind, err))
		}
	}
	return nil
}

// NoNamespaceError is a namespace that does not exist. A mistyped one must not pass for a clean one.
type NoNamespaceError struct{ Name string }

func (e *NoNamespaceError) Error() string { return fmt.Sprintf("there is no namespace %q", e.Name) }

// get adds an object. It returns nil and no error if the server proves that there is none.
func (r *reading) get(ctx context.Context, kind *inventory.Kind, namespace, name string) (*metav1.ObjectMeta, error) {
	found, err := insist(func() (*metav1.PartialObjectMetadata, error) {
		return r.metadata.Resource(preferred(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	})
	switch {
	case kube.AbsentOnGet(err, kube.Resource{GroupVersionResource: preferred(kind), Kind: kind.Kind}, namespace, name):
		return nil, nil
	case err != nil:
		return nil, err
	case found.UID == "":
		return nil, errors.New("its objects have no UID")
	}
	r.locked(func() {
		r.inv.Add(inventory.Object{Kind: kind.GroupKind().WithVersion(kind.Versions[0]), Meta: &found.ObjectMeta})
	})
	return &found.ObjectMeta, nil
}

// addGap keeps one gap for each kind.
func (r *reading) addGap(gap inventory.Gap) {
	r.locked(func() {
		kind := schema.GroupKind{Group: gap.Group, Kind: gap.Kind}
		if !slices.ContainsFunc(r.inv.Gaps, func(g inventory.Gap) bool { return g.Hides(kind) }) {
			r.inv.Gaps = append(r.inv.Gaps, gap)
		}
	})
}
