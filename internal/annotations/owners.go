package annotations

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cascadegc/cascadegc/graph"
)

const (
	// OwnersKey holds a list of Owner as JSON.
	OwnersKey = Prefix + "owners"
	// OwnersSeenKey holds an OwnersSeen as JSON. Only the collector adds to its Owners.
	OwnersSeenKey = Prefix + "owners-seen"
	// AllowDependents, on a Namespace, lists the namespaces whose objects may hold up its deletions, or is "*".
	AllowDependents = Prefix + "allow-dependents"
)

// Owner is the stored form of [graph.AnnotatedOwner].
type Owner struct {
	APIVersion         string    `json:"apiVersion"`
	Kind               string    `json:"kind"`
	Namespace          string    `json:"namespace,omitempty"`
	Name               string    `json:"name"`
	UID                types.UID `json:"uid"`
	BlockOwnerDeletion bool      `json:"blockOwnerDeletion,omitempty"`
}

// Identity names the owner.
func (o Owner) Identity() graph.Identity {
	kind := schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).GroupKind()
	return graph.Identity{Kind: kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

// OwnersSeen ties an object's annotated owners to the object, and so to its cluster.
type OwnersSeen struct {
	Version int `json:"version"`
	// UID is that of the object that the annotation was meant for. On any other it is a copy.
	UID    types.UID   `json:"uid"`
	Owners []types.UID `json:"owners,omitempty"`
}

// Encode gives the annotation's value.
func (s OwnersSeen) Encode() string {
	s.Version = Version
	return encode(s)
}

// EncodeOwners gives the value of OwnersKey, which is empty for no owners.
func EncodeOwners(owners []Owner) string {
	if len(owners) == 0 {
		return ""
	}
	return encode(owners)
}

func encode[T OwnersSeen | []Owner](value T) string {
	text, _ := json.Marshal(value) // strings, numbers and booleans always encode
	return string(text)
}

// ParseOwners reads the value of OwnersKey. One bad entry fails the list: left out, it could be the owner that keeps the object.
func ParseOwners(text string) (owners []Owner, _ error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &owners); errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil, fmt.Errorf("%s is not a list of references", OwnersKey)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", OwnersKey, err)
	}
	for i, o := range owners {
		if _, err := schema.ParseGroupVersion(o.APIVersion); err != nil || o.APIVersion == "" {
			return nil, fmt.Errorf("entry %d of %s has the apiVersion %q", i+1, OwnersKey, o.APIVersion)
		}
		if o.Kind == "" || o.Name == "" || o.UID == "" {
			return nil, fmt.Errorf("entry %d of %s lacks a kind, a name or a uid", i+1, OwnersKey)
		}
	}
	return owners, nil
}

// WithoutOwners gives the value of OwnersKey, which ParseOwners has accepted, without those owners.
func WithoutOwners(text string, dropped []graph.Identity) string {
	owners, _ := ParseOwners(text)
	return EncodeOwners(slices.DeleteFunc(owners, func(o Owner) bool { return slices.Contains(dropped, o.Identity()) }))
}

// SetOwners stores a value of OwnersKey. An empty one removes both annotations.
func SetOwners(o metav1.Object, text string) {
	all := o.GetAnnotations()
	if all == nil {
		all = map[string]string{}
	}
	all[OwnersKey] = text
	if text == "" {
		delete(all, OwnersKey)
		delete(all, OwnersSeenKey)
	}
	o.SetAnnotations(all)
}

func readOwners(annotations map[string]string, uid types.UID) *graph.AnnotatedOwners {
	text := annotations[OwnersKey]
	owners, err := ParseOwners(text)
	if err == nil && len(owners) == 0 {
		return nil
	}
	read := &graph.AnnotatedOwners{Text: text}
	var seen OwnersSeen
	if text, ok := annotations[OwnersSeenKey]; ok {
		if json.Unmarshal([]byte(text), &seen) != nil || seen.Version != Version {
			read.Fault, read.Bound = OwnersSeenKey+" cannot be read by this version of cascadegc", true
			return read
		}
		read.Bound, read.Copied = seen.UID == uid, seen.UID != uid
	}
	switch {
	case read.Copied:
	case err != nil:
		read.Fault = err.Error()
	default:
		read.Entries = entriesOf(owners, seen.Owners)
	}
	return read
}

func entriesOf(owners []Owner, seen []types.UID) (entries []graph.AnnotatedOwner) {
	wasSeen := sets.New(seen...)
	for _, o := range owners {
		entries = append(entries, graph.AnnotatedOwner{
			Identity: o.Identity(), Blocking: o.BlockOwnerDeletion, Seen: wasSeen.Has(o.UID),
		})
	}
	return entries
}

func readAllowance(annotations map[string]string) *graph.Allowance {
	text, ok := annotations[AllowDependents]
	if !ok {
		return nil
	}
	names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return &graph.Allowance{All: slices.Contains(names, "*"), Namespaces: names}
}
