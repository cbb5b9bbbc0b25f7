package dump

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const progressEvery = 4096

// take handles a JSON object that has been read to its end.
func (r *reader) take(d *document) error {
	switch m := d.metadata; {
	case r.manifests != nil:
		return r.takeManifest(d)
	case m != nil && m.UID != "":
		return r.takeObject(d)
	case d.hasItems:
		r.takeList(d)
	case m != nil && m.Name != "" && (d.kind != "" || d.parent != nil || m.ResourceVersion != ""):
		r.NoUID++
	}
	return nil
}

func (r *reader) taken() int {
	if r.manifests != nil {
		return len(r.manifests.found)
	}
	return r.objects
}

func (r *reader) takeObject(d *document) error {
	r.objects++
	if r.objects > r.budget.objects {
		return fmt.Errorf("the input has more than the limit of %d objects", r.budget.objects)
	}
	r.found = true
	o := inventory.Object{Meta: d.metadata.objectMeta()}
	if d.kind != "" && d.kind != "PartialObjectMetadata" && d.apiVersion != "" {
		o.Kind = d.groupVersionKind()
		r.see(o.Kind.GroupKind(), o.Meta.Namespace != "", !d.inSnapshot)
	}
	kind := o.Kind.GroupKind()
	if inventory.HasFacts(kind, o.Meta.DeletionTimestamp != nil) || kind.Empty() && o.Meta.Namespace == "" {
		o.Facts = inventory.ReadFacts(d.spec, d.status)
	}
	if kind := o.Kind.GroupKind(); kind == inventory.CRD || kind.Empty() && o.Meta.Namespace == "" {
		r.readCRD(o.Meta.Name, d.spec)
	}
	n := r.inv.Add(o)
	r.keepDetails(n, d, o)
	if n.Kind().Empty() {
		r.kindless = append(r.kindless, kindless{n, d.kind, d.apiVersion, string(d.metadata.SelfLink), r.file})
		if d.parent != nil {
			d.parent.kindless = append(d.parent.kindless, n)
		}
	}
	if r.Progress != nil && r.objects%progressEvery == 0 {
		r.Progress(r.Files+r.Skipped, r.inv.Graph.Len())
	}
	return nil
}

// takeList gives a typed list's kind to the items that have none. Even an empty one shows that its kind was dumped.
func (r *reader) takeList(d *document) {
	name, isList := strings.CutSuffix(d.kind, "List")
	r.found = r.found || isList
	kind := schema.FromAPIVersionAndKind(d.apiVersion, name)
	if !isList || name == "" || name == "PartialObjectMetadata" || d.apiVersion == "" {
		return
	}
	r.see(kind.GroupKind(), false, true)
	for _, n := range d.kindless {
		r.setKind(n, kind, true)
	}
	delete(r.unfinished, kind.GroupKind())
	if d.metadata != nil && d.metadata.Continue != "" {
		r.unfinished[kind.GroupKind()] = r.file
	}
}

func (r *reader) setKind(n graph.Node, kind schema.GroupVersionKind, listed bool) {
	r.inv.SetKind(n, kind)
	r.see(kind.GroupKind(), n.Namespace() != "", listed)
}

func (r *reader) see(kind schema.GroupKind, namespaced, listed bool) {
	if r.seen[kind] == nil {
		r.seen[kind] = &seenKind{}
	}
	seen := r.seen[kind]
	seen.namespaced, seen.listed = seen.namespaced || namespaced, seen.listed || listed
}

// readCRD learns a kind from what may be the spec of a CustomResourceDefinition.
func (r *reader) readCRD(name string, spec []byte) {
	var crd struct {
		Group, Scope string
		Names        struct {
			Kind, Plural           string
			ShortNames, Categories []string
		}
		Versions []struct {
			Name   string
			Served bool
		}
	}
	if json.Unmarshal(spec, &crd) != nil || crd.Names.Kind == "" || name != crd.Names.Plural+"."+crd.Group {
		return
	}
	kind := inventory.Kind{
		Group: crd.Group, Kind: crd.Names.Kind, Plural: crd.Names.Plural, Namespaced: crd.Scope != "Cluster",
		Aliases: crd.Names.ShortNames, Categories: crd.Names.Categories,
	}
	for _, version := range crd.Versions {
		if version.Served {
			kind.Versions = append(kind.Versions, version.Name)
		}
	}
	r.described = append(r.described, kind)
}
