package dump

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// A snapshot is a List with one more member, before its items.
const (
	headerKey       = annotations.Prefix + "snapshot"
	detailsKey      = annotations.Prefix + "details" // in an item
	snapshotVersion = 1
)

// header says what a plain List cannot: which kinds were served and read, even those with no objects.
type header struct {
	Version    int              `json:"version"`
	Taken      time.Time        `json:"taken,omitzero"`
	Discovered bool             `json:"discovered"`
	Kinds      []inventory.Kind `json:"kinds"`
	Listed     []listedScope    `json:"listed"`
	Gaps       []inventory.Gap  `json:"gaps,omitempty"`
	Features   graph.Features   `json:"features,omitzero"`
}

type listedScope struct {
	Kind      string `json:"kind"` // as in "Deployment.apps"
	Namespace string `json:"namespace,omitempty"`
}

func (s *stream) readHeader() error {
	value, err := s.readValue()
	if err != nil {
		return err
	}
	var h header
	if err := json.Unmarshal(value, &h); err != nil || h.Version != snapshotVersion {
		return s.errorIn(value, 0, fmt.Errorf("this gc cannot read the snapshot's header: it knows only version %d", snapshotVersion))
	}
	s.described, s.discovered = append(s.described, h.Kinds...), s.discovered || h.Discovered
	s.inv.Taken, s.inv.Gaps = h.Taken, append(s.inv.Gaps, h.Gaps...)
	if s.inv.Graph.Len() == 0 { // all objects must be read in one way
		s.inv.Graph.Enable(s.Assumed.Over(h.Features))
	}
	for _, scope := range h.Listed {
		s.inv.MarkListed(inventory.Scope{Kind: schema.ParseGroupKind(scope.Kind), Namespace: scope.Namespace})
	}
	return nil
}

func headerOf(inv *inventory.Inventory) header {
	taken := inv.Taken.UTC().Truncate(time.Second)
	h := header{Version: snapshotVersion, Taken: taken, Discovered: inv.Catalog.Discovered, Gaps: inv.Gaps}
	h.Features = inv.Graph.Features()
	for _, kind := range inv.Catalog.Kinds {
		h.Kinds = append(h.Kinds, *kind)
	}
	for scope := range inv.ListedScopes() {
		if kind := inv.Catalog.ByKind(scope.Kind); kind != nil && kind.Namespaced {
			scope.Namespace = cmp.Or(scope.Namespace, inv.Namespace)
		}
		if scope.Namespace == "" || inv.Namespace == "" || scope.Namespace == inv.Namespace {
			h.Listed = append(h.Listed, listedScope{scope.Kind.String(), scope.Namespace})
		}
	}
	slices.SortFunc(h.Listed, func(a, b listedScope) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace))
	})
	return h
}

// items yields the objects in scope and what else bears on them, and then the other names that those were read under.
func items(ctx context.Context, inv *inventory.Inventory) iter.Seq[item] {
	owners := ownersElsewhere(inv)
	wanted := func(n graph.Node) bool {
		return inv.Covers(n) || n.Namespace() == "" || n.Marks().Suspension != nil || owners[n]
	}
	return func(yield func(item) bool) {
		for _, n := range inventory.Sorted(inv.Graph.Nodes()) {
			if wanted(n) && !yield(itemOf(n.Kind(), inv.Version(n), *inv.Metadata(n), inv.SavedDetails(ctx, n))) {
				return
			}
		}
		for _, alias := range inv.Aliases() {
			n, _ := inv.Graph.Node(alias.UID)
			meta := metav1.ObjectMeta{Namespace: alias.Namespace, Name: alias.Name, UID: alias.UID}
			if wanted(n) && !yield(itemOf(alias.Kind, alias.Version, meta, nil)) {
				return
			}
		}
	}
}

// ownersElsewhere finds what owns the objects in scope from other namespaces.
func ownersElsewhere(inv *inventory.Inventory) map[graph.Node]bool {
	found := map[graph.Node]bool{}
	for n := range inv.Objects() {
		if inv.Namespace != "" && n.Marks().Owners != nil {
			for owner := range n.Ancestors() {
				found[owner] = true
			}
		}
	}
	return found
}

// item is an object in a snapshot.
type item struct {
	metav1.PartialObjectMetadata
	Details map[string]jsontext.Value `json:"cascadegc.io/details,omitempty"`
}

func itemOf(kind schema.GroupKind, version string, meta metav1.ObjectMeta, details map[string]jsontext.Value) item {
	apiVersion := schema.GroupVersion{Group: kind.Group, Version: cmp.Or(version, "v1")}
	typeMeta := metav1.TypeMeta{APIVersion: apiVersion.String(), Kind: kind.Kind}
	return item{metav1.PartialObjectMetadata{TypeMeta: typeMeta, ObjectMeta: meta}, details}
}

// WriteJSON writes a snapshot of an inventory that kept its metadata, an object to a line.
func WriteJSON(ctx context.Context, w io.Writer, inv *inventory.Inventory) error {
	head, err := json.Marshal(headerOf(inv))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\n%q:%s,\n\"items\":[", headerKey, printable.JSON(head))
	separator := ""
	for o := range items(ctx, inv) {
		text, err := json.Marshal(o)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n%s", separator, printable.JSON(text))
		separator = ","
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// WriteYAML is WriteJSON in YAML. The kind comes last, so that a file that was cut short is noticed.
func WriteYAML(ctx context.Context, w io.Writer, inv *inventory.Inventory) error {
	head, err := asYAML(map[string]header{headerKey: headerOf(inv)})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "apiVersion: v1\n%sitems:\n", head)
	for o := range items(ctx, inv) {
		text, err := asYAML([]item{o})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s", text)
	}
	fmt.Fprint(out, "kind: List\n")
	return out.Flush()
}

func asYAML[Value map[string]header | []item](value Value) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return printable.YAML(text)
}
