package live

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// NamespaceUID is empty if there is no namespace of that name. The right to get it or to delete it is enough,
// since a pipeline often may get its namespace only through a RoleBinding that goes with it.
func (c *Cluster) NamespaceUID(ctx context.Context, name string) (types.UID, error) {
	namespaces := c.Metadata().Resource(kube.Namespaces.GroupVersionResource)
	found, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		return found.UID, nil
	}
	if apierrors.IsForbidden(err) {
		// It is a dry run, and no object meets its precondition. The refusal names the UID that the namespace has.
		options := metav1.NewPreconditionDeleteOptions("none")
		options.DryRun = []string{metav1.DryRunAll}
		refusal := namespaces.Delete(ctx, name, *options)
		if _, uid, named := strings.Cut(fmt.Sprint(refusal), "UID in object meta: "); named && apierrors.IsConflict(refusal) {
			return types.UID(uid), nil
		}
		if refusal != nil && !apierrors.IsForbidden(refusal) {
			err = refusal
		}
	}
	if kube.Absent(err, kube.Namespaces, name) {
		return "", nil
	}
	return "", err
}

// knowsNamespacesOnly reports whether a caller who may list nothing can still learn of a namespace in Sought.
func (r *reading) knowsNamespacesOnly(ctx context.Context, failure error) bool {
	if len(r.Sought) == 0 || !apierrors.IsForbidden(failure) {
		return false
	}
	_, err := r.NamespaceUID(ctx, r.Sought[0])
	return err == nil
}

// probeNamespaces learns whether those in Sought exist, where they could not be read.
func (r *reading) probeNamespaces(ctx context.Context) {
	read := map[string]bool{}
	for n := range r.inv.Graph.NodesOf(inventory.Namespace) {
		read[n.Identity().Name] = true
	}
	for _, name := range r.Sought {
		if read[name] {
			continue
		}
		switch uid, err := r.NamespaceUID(ctx, name); {
		case err != nil: // the list has left a gap already
		case uid == "":
			r.inv.MarkNoNamespace(name)
		default:
			r.inv.Add(inventory.Object{Kind: inventory.Namespace.WithVersion("v1"), Meta: &metav1.ObjectMeta{Name: name, UID: uid}})
		}
	}
}
