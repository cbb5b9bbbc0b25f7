package preview

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/gitops"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Source is where the objects come from. Make one with [FromCluster] or [FromObjects].
// Each preview reads it afresh, and several may do so at once.
type Source interface{ inventory.Source }

// FromCluster lists the metadata of every kind, with config's rights: in the targets' namespace if
// they share one and no annotated owners count, and else in the whole cluster.
// A kind that cannot be listed is in the plan's Partial.
// It reads whole objects only of the kinds that use what goes, and never a Secret's data.
func FromCluster(config *rest.Config) Source {
	return inventory.SourceFunc(func(
		ctx context.Context, targets []graph.Identity, assumed inventory.Assumed,
	) (*inventory.Inventory, error) {
		if config == nil {
			return nil, errors.New("no client configuration")
		}
		cluster, err := live.Connect(ctx, config)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, cluster.Close) // details are read for as long as the preview lasts
		cluster.Assumed = assumed
		options := scopeOf(targets)
		inv, err := cluster.Read(ctx, options)
		if err == nil && options.Namespace != "" && mayPrune(inv, targets) && cluster.MayReadAll(ctx) {
			inv, err = cluster.Read(ctx, live.Options{Fallback: []string{options.Namespace}})
		}
		var missing *live.NoNamespaceError
		if errors.As(err, &missing) {
			return nil, apierrors.NewNotFound(kube.Namespaces.GroupResource(), missing.Name)
		}
		return inv, err
	})
}

func mayPrune(inv *inventory.Inventory, targets []graph.Identity) bool {
	var nodes []graph.Node
	for _, target := range targets {
		if n, found := inv.NodeOf(inventory.IDFrom(target)); found {
			nodes = append(nodes, n)
		}
	}
	return gitops.MayPrune(nodes)
}

// scopeOf allows for a cluster-scoped target, whose dependents may be anywhere.
func scopeOf(targets []graph.Identity) live.Options {
	if len(targets) > 0 && targets[0].Namespace != "" &&
		!slices.ContainsFunc(targets, func(t graph.Identity) bool { return t.Namespace != targets[0].Namespace }) {
		return live.Options{Namespace: targets[0].Namespace, Dependents: true}
	}
	var options live.Options
	for _, target := range targets {
		namespace := target.Namespace
		if target.Kind == inventory.Namespace {
			namespace = target.Name
		}
		if namespace != "" && !slices.Contains(options.Fallback, namespace) {
			options.Fallback = append(options.Fallback, namespace)
		}
	}
	return options
}

// FromObjects reads typed, unstructured or metadata-only objects as "gc plan -f" reads a dump, so pass
// every object of each kind: a missing owner counts as gone if its kind is among them. If it is not,
// the owner counts as present, and the plan's Partial says so.
//
// Each object needs its UID, apiVersion and kind. Typed objects from client-go lack the last two: set them first.
func FromObjects[Object runtime.Object](objects []Object) Source {
	return inventory.SourceFunc(func(
		ctx context.Context, _ []graph.Identity, assumed inventory.Assumed,
	) (*inventory.Inventory, error) {
		if len(objects) == 0 {
			return nil, errors.New("no objects were given")
		}
		var stream bytes.Buffer
		for i, o := range objects {
			if err := encode(&stream, o); err != nil {
				return nil, fmt.Errorf("the object at index %d: %w", i, err)
			}
		}
		inv, _, err := dump.Read(ctx, []string{dump.Stdin}, dump.Options{Stdin: &stream, Details: true, Assumed: assumed})
		return inv, err
	})
}

func encode(stream *bytes.Buffer, o runtime.Object) error {
	metadata, err := meta.Accessor(o)
	if err != nil {
		return err
	}
	kind := o.GetObjectKind().GroupVersionKind()
	if kind.Version == "" || kind.Kind == "" || kind.Kind == "PartialObjectMetadata" {
		return fmt.Errorf("%q does not have its own apiVersion and kind", metadata.GetName())
	}
	if metadata.GetUID() == "" {
		return fmt.Errorf("%q has no UID, so it cannot be told from a manifest", metadata.GetName())
	}
	return json.NewEncoder(stream).Encode(o)
}
