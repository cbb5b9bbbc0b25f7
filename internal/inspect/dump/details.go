package dump

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// holdsData is true of the members in which Secrets and ConfigMaps keep their content.
func holdsData(member string) bool {
	return member == "data" || member == "stringData" || member == "binaryData"
}

// remember adds a member to the copy of the object that details are taken from.
func (s *stream) remember(d *document, name string, value []byte) {
	if !s.Details {
		return
	}
	d.hasContent = d.hasContent || name != "metadata"
	d.content, _ = jsontext.AppendQuote(append(d.content, ','), name) // it replaces what is not UTF-8
	d.content = append(append(d.content, ':'), value...)
}

func (r *reader) keepDetails(n graph.Node, d *document, o inventory.Object) {
	if !r.Details || n.Version() != o.Meta.ResourceVersion { // the dump has a later version
		return
	}
	if !o.Kind.Empty() && o.Kind.Kind != n.Kind().Kind { // another kind speaks for the UID
		return
	}
	d.content[0] = '{' // in place of the comma before the first member
	c := inventory.Content{Kind: n.Kind(), Meta: o.Meta, JSON: append(d.content, '}'), Bare: !d.hasContent, Saved: d.saved}
	if d.inSnapshot && c.Saved == nil {
		c.Saved = map[string]jsontext.Value{}
	}
	if list := d.parent; c.Kind.Empty() && list != nil && list.apiVersion != "" && list.kind != "PartialObjectMetadataList" {
		if name, typed := strings.CutSuffix(list.kind, "List"); typed && name != "" {
			c.Kind = schema.FromAPIVersionAndKind(list.apiVersion, name).GroupKind()
		}
	}
	r.inv.KeepDetails(n, c)
}
