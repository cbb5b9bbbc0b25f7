// Package ownership edits the annotation cascadegc.io/owners, for gc own and gc disown.
package ownership

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/operate"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// Editor changes the annotated owners of objects in one cluster.
type Editor struct {
	operate.Session
	Cluster *live.Cluster
	// DryRun has the server judge each write, and store none.
	DryRun bool
}

// Own makes one object an owner of another.
func (e Editor) Own(ctx context.Context, dependent, owner graph.Name, blocking bool) error {
	if kind := e.Cluster.Catalog.ByKind(owner.Kind); kind.Ignored {
		return fmt.Errorf("collectors ignore %s, so one cannot be an owner", kind.GroupResource())
	}
	ownerNow, err := e.get(ctx, owner)
	if err != nil {
		return err
	}
	result, changed, err := e.edit(ctx, dependent, func(o *metav1.PartialObjectMetadata) error {
		return objectmeta.SetOwnerReference(ownerNow, o, nil, objectmeta.WithBlockOwnerDeletion(blocking))
	})
	if err != nil {
		return err
	}
	if changed {
		e.report("%s is now owned by %s", dependent, owner)
	} else {
		e.report("%s is already owned by %s", dependent, owner)
	}
	for _, caution := range e.cautions(ctx, result, owner, blocking) {
		e.Note("Warning: %s", caution)
	}
	return nil
}

// Disown removes one annotated owner, which need not exist any more.
func (e Editor) Disown(ctx context.Context, dependent, owner graph.Name) error {
	_, _, err := e.edit(ctx, dependent, func(o *metav1.PartialObjectMetadata) error {
		found, err := annotations.RemoveOwner(o, owner)
		if err != nil {
			return fmt.Errorf("%w; --all removes the annotation", err)
		}
		if !found {
			return notListed(o, owner)
		}
		return e.requireSurvival(ctx, o)
	})
	if err == nil {
		e.report("%s is no longer owned by %s", dependent, owner)
	}
	return err
}

// DisownAll removes the annotation, even one that is a copy or cannot be read.
func (e Editor) DisownAll(ctx context.Context, dependent graph.Name) error {
	_, changed, err := e.edit(ctx, dependent, func(o *metav1.PartialObjectMetadata) error {
		if _, annotated := o.Annotations[annotations.OwnersKey]; !annotated {
			return nil
		}
		annotations.SetOwners(o, "")
		return e.requireSurvival(ctx, o)
	})
	switch {
	case err != nil:
	case changed:
		e.report("%s has lost its annotated owners", dependent)
	default:
		e.report("%s has no annotated owners", dependent)
	}
	return err
}

func (e Editor) report(format string, names ...any) {
	if e.DryRun {
		format += " (dry run)"
	}
	e.Say(format, names...)
}

func (e Editor) get(ctx context.Context, name graph.Name) (*metav1.PartialObjectMetadata, error) {
	resource, err := e.Cluster.Resource(name.Kind)
	if err != nil {
		return nil, err
	}
	o, err := e.Cluster.Metadata().Resource(resource).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s was not found", name)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	o.SetGroupVersionKind(name.Kind.WithVersion(resource.Version))
	return o, nil
}

// edit reads the object, and writes what change makes of its two annotations. After a conflict it starts again.
func (e Editor) edit(
	ctx context.Context, name graph.Name, change func(*metav1.PartialObjectMetadata) error,
) (o *metav1.PartialObjectMetadata, changed bool, _ error) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		o, err = e.get(ctx, name)
		if err != nil {
			return err
		}
		before := maps.Clone(o.Annotations)
		if err := change(o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		changed = !maps.Equal(before, o.Annotations)
		if !changed {
			return nil
		}
		return e.write(ctx, name, o)
	})
	return o, changed, err
}

func (e Editor) write(ctx context.Context, name graph.Name, o *metav1.PartialObjectMetadata) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"` // nil removes one
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = o.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{annotations.OwnersKey: nil, annotations.OwnersSeenKey: nil}
	for key := range patch.Metadata.Annotations {
		if value, ok := o.Annotations[key]; ok {
			patch.Metadata.Annotations[key] = &value
		}
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	client, err := e.Cluster.ClientFor(inventory.NameID(name.Kind, name.Namespace, name.Name))
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "cascadegc"}
	if e.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if _, err := client.Patch(ctx, name.Name, types.MergePatchType, body, options); err != nil {
		return fmt.Errorf("annotate %s: %w", name, err)
	}
	return nil
}
