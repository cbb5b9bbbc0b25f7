package live

import (
	"cmp"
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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	pageSize    = 2000
	parallelism = 16
)

// Options says what to read. The zero value reads the metadata of the whole cluster.
type Options struct {
	// Namespace limits the reading to one namespace and the owners of what is in it.
	Namespace string
	// Fallback is the namespaces to read of a kind that the caller may not list in the whole cluster.
	Fallback []string
	// Sought is namespaces of which the name and the UID will do, if the caller may read no more. See [Cluster.NamespaceUID].
	Sought []string
	// KeepMetadata is passed to [inventory.New].
	KeepMetadata bool
	// Facts also reads the terminating Pods and namespaces in full, and those Pods' Nodes,
	// and the whole cluster if a terminating owner may be waiting for something there.
	Facts bool
	// Dependents also reads the other namespaces, if annotated owners count and the caller may.
	Dependents bool
	// Progress, if set, is called after each page, by one goroutine at a time.
	Progress func(kindsRead, kinds, objects int)
}

// reading is one call of Read.
type reading struct {
	*Cluster
	Options

	mutex                  sync.Mutex // guards all below while requests are under way
	inv                    *inventory.Inventory
	absent                 map[graph.Identity]bool
	kindsToRead, kindsRead int
}

// Read lists every kind that a collector follows. A kind that cannot be read
// becomes a gap in the inventory, and only reading none at all is an error.
func (c *Cluster) Read(ctx context.Context, options Options) (*inventory.Inventory, error) {
	features := c.features(ctx, options)
	if features.CrossNamespaceOwners && options.Dependents && options.Namespace != "" && c.MayReadAll(ctx) {
		return c.readWider(ctx, options)
	}
	inv := inventory.New(c.Catalog, options.KeepMetadata)
	inv.Graph.Enable(features)
	inv.Namespace, inv.Taken, inv.Gaps = options.Namespace, time.Now(), slices.Clone(c.gaps)
	inv.Fetch = c.fetch
	r := &reading{Cluster: c, Options: options, inv: inv, absent: map[graph.Identity]bool{}}

	kinds := slices.DeleteFunc(slices.Clone(c.kinds), func(k *inventory.Kind) bool { return r.Namespace != "" && !k.Namespaced })
	r.kindsToRead = len(kinds)
	var failures []error
	inParallel(kinds, func(kind *inventory.Kind) {
		if err := r.readKind(ctx, kind); err != nil {
			r.locked(func() { failures = append(failures, err) })
		}
	})
	if len(failures) > 0 && len(failures) == len(kinds) && !r.knowsNamespacesOnly(ctx, failures[0]) {
		if r.Namespace == "" && apierrors.IsForbidden(failures[0]) {
			return nil, fmt.Errorf("no kind could be read in the whole cluster, so name a namespace with -n: %w", failures[0])
		}
		return nil, fmt.Errorf("no kind could be read: %w", failures[0])
	}
	if err := r.readNamespaces(ctx); err != nil {
		return nil, err
	}
	r.readHolds(ctx)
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
		read := slices.DeleteFunc(slices.Clone(r.Fallback), func(ns string) bool { return r.readScope(ctx, kind, ns) != nil })
		if len(read) > 0 {
			names := strings.Join(read, " and ")
			gap.Reason, err = "read only in namespace "+names+", as you may not list them in the whole cluster", nil
		}
	}
	r.locked(func() { r.inv.Gaps = append(r.inv.Gaps, gap) })
	return err
}

func (r *reading) readScope(ctx context.Context, kind *inventory.Kind, namespace string) error {
	err := r.list(ctx, listing{kind: kind, namespace: namespace})
	if err != nil {
		gap := gapFor(kind, err)
		// The version that objects are stored in needs no conversion.
		gap.Bypassed = gap.Cause == inventory.ConversionFailed && slices.ContainsFunc(kind.Versions[1:], func(version string) bool {
			return r.list(ctx, listing{kind: kind, version: version, namespace: namespace}) == nil
		})
		if !gap.Bypassed {
			return err
		}
		r.locked(func() { r.inv.Gaps = append(r.inv.Gaps, gap) })
	}
	r.locked(func() { r.inv.MarkListed(inventory.Scope{Kind: kind.GroupKind(), Namespace: namespace}) })
	return nil
}

// listing is one list of a kind.
type listing struct {
	kind      *inventory.Kind
	version   string // the preferred one by default
	namespace string
	labels    string
	only      map[types.UID]bool // nil for every object
}

// list adds the objects that a listing asks for.
func (r *reading) list(ctx context.Context, l listing) error {
	version := cmp.Or(l.version, l.kind.Versions[0])
	client := r.Metadata().Resource(l.kind.GroupResource().WithVersion(version)).Namespace(l.namespace)
	options := metav1.ListOptions{Limit: pageSize, LabelSelector: l.labels}
	nextPage := func() (*metav1.PartialObjectMetadataList, error) { return client.List(ctx, options) }
	for {
		page, err := kube.Retry(ctx, kube.WhileBusy, nextPage)
		if err != nil {
			return err
		}
		r.locked(func() {
			for i := range page.Items {
				if meta := &page.Items[i].ObjectMeta; meta.UID != "" && (l.only == nil || l.only[meta.UID]) {
					r.inv.Add(inventory.Object{Kind: l.kind.GroupKind().WithVersion(version), Meta: meta})
				}
			}
			if r.Progress != nil {
				r.Progress(r.kindsRead, r.kindsToRead, r.inv.Graph.Len())
			}
		})
		if page.Continue == "" {
			return nil
		}
		options.Continue = page.Continue
		options.Limit = int64(kube.NextLimit(int(options.Limit), int(ptr.Deref(page.RemainingItemCount, 0))))
	}
}

// readNamespaces gets the Namespaces that were not listed. A tenant may not read them, which is no gap.
func (r *reading) readNamespaces(ctx context.Context) error {
	kind := r.Catalog.ByKind(inventory.Namespace)
	if kind == nil || r.inv.Listed(inventory.Scope{Kind: inventory.Namespace}) {
		return nil
	}
	if r.Namespace == "" {
		for _, name := range r.Fallback {
			_, _ = r.get(ctx, kind, "", name) // the list has left a gap already
		}
		r.probeNamespaces(ctx)
	} else if found, err := r.get(ctx, kind, "", r.Namespace); err == nil && found == nil && r.inv.Graph.Len() == 0 {
		names, _ := r.Names(ctx, kind, "") // they only add a hint
		return fmt.Errorf("%w%s", &NoNamespaceError{r.Namespace}, inventory.Hint(r.Namespace, names))
	}
	return nil
}

// readHolds adds the suspensions and the breaker's record in kube-system, or notes that they are hidden.
func (r *reading) readHolds(ctx context.Context) {
	kind := r.Catalog.ByKind(annotations.RecordKind)
	if kind == nil || r.inv.Listed(inventory.Scope{Kind: annotations.RecordKind, Namespace: annotations.ClusterRecords}) {
		return
	}
	err := r.list(ctx, listing{kind: kind, namespace: annotations.ClusterRecords, labels: annotations.SuspensionKey})
	r.inv.HoldsHidden = apierrors.IsForbidden(err)
	if err != nil && !r.inv.HoldsHidden {
		r.inv.AddGap(gapFor(kind, err))
	}
	if r.inv.HoldsHidden && r.Namespace != "" {
		r.inv.HoldsHidden = !r.readPublicHolds(ctx)
	}
}

// NoNamespaceError is a namespace that does not exist. A mistyped one must not pass for a clean one.
type NoNamespaceError struct{ Name string }

func (e *NoNamespaceError) Error() string { return fmt.Sprintf("there is no namespace %q", e.Name) }

// get adds an object. It returns nil and no error if the server proves that there is none.
func (r *reading) get(ctx context.Context, kind *inventory.Kind, namespace, name string) (*metav1.ObjectMeta, error) {
	found, err := kube.Retry(ctx, kube.WhileBusy, func() (*metav1.PartialObjectMetadata, error) {
		return r.Metadata().Resource(preferred(kind)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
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

func gapFor(kind *inventory.Kind, err error) inventory.Gap {
	cause, reason := inventory.ReadFailed, err.Error()
	switch {
	case apierrors.IsForbidden(err):
		cause, reason = inventory.Forbidden, "you are not allowed to read it"
	case kube.ConversionFailed(err):
		cause = inventory.ConversionFailed
	case apierrors.IsServiceUnavailable(err):
		cause = inventory.APIUnavailable
	}
	return inventory.Gap{Group: kind.Group, Version: kind.Versions[0], Kind: kind.Kind, Cause: cause, Reason: reason}
}
