// Package collectors finds out who collects in a cluster: which cascadegc is alive, and whether
// the stock collector is off, fenced or active. What the caller may not read stays unknown.
package collectors

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/internal/inspect/live"
)

// Facts is what one reading found.
type Facts struct {
	Now time.Time // by the server's clock
	// Records has the collectors that are alive first.
	Records []Record
	// RecordsUnknown, unless empty, is why a whole-cluster collector could be missing from Records.
	RecordsUnknown string
	// Election is the Lease of the collector of deploy/, if it has one and the caller may read it.
	Election Election
	Policies Policies
	manager  manager
}

// Read makes about ten small requests. An empty namespace asks about the whole cluster.
func Read(ctx context.Context, cluster *live.Cluster, namespace string) *Facts {
	f := &Facts{Now: cluster.Now(ctx)}
	var reads wait.Group
	reads.Start(func() { f.readRecords(ctx, cluster, namespace) })
	reads.Start(func() { f.Policies = readPolicies(ctx, cluster) })
	reads.Start(func() { f.manager = readManager(ctx, cluster, f.Now) })
	reads.Wait()
	if at := slices.IndexFunc(f.Records, Record.wholeCluster); at >= 0 && f.Policies.Unknown != "" && f.Records[at].Alive {
		f.Policies.Fence = fenceSeenBy(f.Records[at].Canary)
	}
	if f.Policies.Fence != nil {
		f.Policies.Fence.readNamespaces(ctx, cluster, namespace)
	}
	return f
}

// Denied says why a request has no answer: the right that it needs, as in "list leases in kube-system", or else its error.
func Denied(err error, right string) string {
	if apierrors.IsForbidden(err) {
		return "you may not " + right
	}
	return fmt.Sprintf("cannot %s: %s", right, err)
}

func get[T any](ctx context.Context, c *live.Cluster, r schema.GroupVersionResource, namespace, name string) (o T, _ error) {
	found, err := c.Dynamic().Resource(r).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &o)
	}
	return o, err
}

// List reads the whole objects of a small, cluster-scoped resource.
func List[T any](ctx context.Context, c *live.Cluster, r schema.GroupVersionResource) ([]T, error) {
	found, err := c.Dynamic().Resource(r).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	items := make([]T, len(found.Items))
	for i, item := range found.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
