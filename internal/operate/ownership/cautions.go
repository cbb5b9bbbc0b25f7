package ownership

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// cautions lists the ways in which a new entry does less than an owner reference would.
func (e Editor) cautions(ctx context.Context, o *metav1.PartialObjectMetadata, owner graph.Name, blocking bool) (all []string) {
	for _, caution := range []string{e.unhonoured(ctx, o.Namespace), e.unallowed(ctx, o.Namespace, owner, blocking), bothSorts(o)} {
		if caution != "" {
			all = append(all, caution)
		}
	}
	return all
}

func (e Editor) unhonoured(ctx context.Context, namespace string) string {
	const needed = "gc run --cross-namespace-owners"
	facts := collectors.Read(ctx, e.Cluster, namespace)
	switch serving := facts.Serving(namespace); {
	case serving == nil && facts.RecordsUnknown != "":
		return "the annotation counts only under " + needed + ". Whether that runs is unknown, since " + facts.RecordsUnknown + "."
	case serving == nil:
		return "no cascadegc collects there, so the annotation counts for nothing until " + needed + " does."
	case !serving.Features.CrossNamespaceOwners:
		return "the collector ignores the annotation, since it runs without --cross-namespace-owners."
	}
	return ""
}

func (e Editor) unallowed(ctx context.Context, from string, owner graph.Name, blocking bool) string {
	if owner.Namespace == "" || owner.Namespace == from {
		return ""
	}
	namespace, err := e.get(ctx, graph.Name{Kind: inventory.Namespace, Name: owner.Namespace})
	if err != nil {
		return fmt.Sprintf("cannot tell whether the owner will wait for it: %s", err)
	}
	if marks := annotations.Read(inventory.Namespace, namespace); marks != nil && marks.Allows.Includes(from) {
		return ""
	}
	effect := "the owner will not wait for it"
	if blocking {
		effect = "--block-owner-deletion has no effect"
	}
	allowed := namespace.Annotations[annotations.AllowDependents]
	if allowed != "" {
		allowed += ","
	}
	const format = "namespace %s does not allow this dependent, so %s, " +
		"and it stays if no collector sees the owner go. To allow it: %s"
	return fmt.Sprintf(format, owner.Namespace, effect,
		e.Speller.Kubectl("annotate", "--overwrite", "namespace/"+owner.Namespace, annotations.AllowDependents+"="+allowed+from))
}

func bothSorts(o *metav1.PartialObjectMetadata) string {
	if len(o.OwnerReferences) == 0 {
		return ""
	}
	return "it also has owner references. cascadegc deletes it when all its owners are gone, " +
		"but an active stock collector does so as soon as those in its references are."
}

func notListed(o metav1.Object, owner graph.Name) error {
	owners, _ := annotations.CountedOwners(o) // the caller has read them
	var names []string
	for _, entry := range owners {
		names = append(names, entry.Identity().String())
	}
	switch {
	case len(names) > 0:
		return fmt.Errorf("%s is not among its annotated owners: %s", owner, phrase.Some(names, 5))
	case o.GetAnnotations()[annotations.OwnersKey] != "":
		return fmt.Errorf("its annotation %s lists no owner that counts; --all removes it", annotations.OwnersKey)
	}
	return fmt.Errorf("it has no annotation %s", annotations.OwnersKey)
}

// requireSurvival refuses an edit that leaves the object only owners that are gone or going.
func (e Editor) requireSurvival(ctx context.Context, o *metav1.PartialObjectMetadata) error {
	left := slices.Collect(objectmeta.Convert(o.GroupVersionKind().GroupKind(), o).NamedOwners())
	if len(left) == 0 || slices.ContainsFunc(left, func(owner graph.Identity) bool { return e.mayKeep(ctx, owner) }) {
		return nil
	}
	return fmt.Errorf("its other owners, such as %s, are gone or going, so it could be collected: remove those first", left[0])
}

// mayKeep is true of an owner that cannot be read, as it is for the collector.
func (e Editor) mayKeep(ctx context.Context, owner graph.Identity) bool {
	resource, err := e.Cluster.Resource(owner.Kind)
	if err != nil {
		return true
	}
	if !e.Cluster.Catalog.ByKind(owner.Kind).Namespaced {
		owner.Namespace = ""
	}
	found, err := e.Cluster.Metadata().Resource(resource).Namespace(owner.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		served := kube.Resource{GroupVersionResource: resource, Kind: owner.Kind.Kind}
		return !kube.AbsentOnGet(err, served, owner.Namespace, owner.Name)
	}
	return found.UID == owner.UID && found.DeletionTimestamp == nil
}
