// Package trash keeps deleted objects on disk, whoever deleted them, and reads them back as a [deleted.Source].
//
// A [Recorder] has watches of its own, since it needs whole objects and the collector's graph has only metadata.
// What it must know of the live objects is on disk too. docs/trash.md describes the format.
package trash

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// formatVersion is the version of the file and of the route's answer. New fields do not raise it.
const formatVersion = 1

// state is what a trash knows besides its entries.
type state struct {
	Version int `json:"version"`
	// Cluster is the UID of the namespace kube-system, if that could be read.
	Cluster types.UID `json:"cluster,omitempty"`
	Scope   scope     `json:"scope"`
	Began   time.Time `json:"began,omitzero"`
	Written time.Time `json:"written,omitzero"`
	Stopped bool      `json:"stopped,omitempty"`
	// Highest is the latest version of an entry, and Settled what that was when nothing had been deleted for a moment.
	Highest deleted.Version `json:"highest,omitempty"`
	Settled deleted.Version `json:"settled,omitempty"`
	// Size is that of all the entries, in bytes.
	Size    int64                `json:"size"`
	Streams map[string]*progress `json:"streams"`
}

// scope is what a recorder was told to keep.
type scope struct {
	Namespaces []string `json:"namespaces,omitempty"`
	Ignored    []string `json:"ignored,omitempty"`
}

// origin is what one watch follows.
type origin struct {
	Group    string `json:"group,omitempty"`
	Version  string `json:"version"`
	Kind     string `json:"kind"`
	Resource string `json:"resource"`
	// Namespace is empty for a watch of them all.
	Namespace string `json:"namespace,omitempty"`
}

func (o origin) key() string { return o.groupKind().String() + "/" + o.Namespace }

func (o origin) groupKind() schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }

func (o origin) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: o.Group, Resource: o.Resource}
}

// progress is how far one watch has been recorded.
type progress struct {
	Origin origin `json:"origin"`
	// Position is zero until the kind has been listed, and again once it is no longer served.
	Position deleted.Version `json:"position,omitempty"`
	// Floor is the last version that the trash does not reach back to.
	Floor   deleted.Version `json:"floor,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

// metadata is all that is ever stored of an object in the clear. It has no label, and no annotation
// but its owners, since one such as last-applied-configuration may repeat a Secret's data.
type metadata struct {
	Namespace       string                  `json:"namespace,omitempty"`
	Name            string                  `json:"name"`
	UID             types.UID               `json:"uid"`
	ResourceVersion string                  `json:"resourceVersion"`
	Created         metav1.Time             `json:"creationTimestamp,omitzero"`
	Deleted         *metav1.Time            `json:"deletionTimestamp,omitempty"`
	Grace           *int64                  `json:"deletionGracePeriodSeconds,omitempty"`
	Owners          []metav1.OwnerReference `json:"ownerReferences,omitempty"`
	Finalizers      []string                `json:"finalizers,omitempty"`
	Annotated       annotatedOwners         `json:"annotations,omitzero"`
}

// annotatedOwners is the two annotations that name owners across namespaces.
type annotatedOwners struct {
	Owners string `json:"cascadegc.io/owners,omitempty"`
	Seen   string `json:"cascadegc.io/owners-seen,omitempty"`
}

func (m metadata) sameOwners(other metadata) bool {
	return m.Annotated == other.Annotated && reflect.DeepEqual(m.Owners, other.Owners)
}

func metadataOf(object []byte) (metadata, error) {
	var o struct {
		Metadata metadata `json:"metadata"`
	}
	err := json.Unmarshal(object, &o)
	return o.Metadata, err
}

func (m metadata) version() deleted.Version { return deleted.ParseVersion(m.ResourceVersion) }

// key sorts as a list does, so that a page of one touches few pages of the file.
func (m metadata) key() []byte { return []byte(m.Namespace + "/" + m.Name + "/" + string(m.UID)) }

// outline is an object that has nothing but this metadata.
func (m metadata) outline(of origin) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(of.groupKind().WithVersion(of.Version))
	o.SetNamespace(m.Namespace)
	o.SetName(m.Name)
	o.SetUID(m.UID)
	o.SetResourceVersion(m.ResourceVersion)
	o.SetCreationTimestamp(m.Created)
	o.SetDeletionTimestamp(m.Deleted)
	o.SetDeletionGracePeriodSeconds(m.Grace)
	o.SetOwnerReferences(m.Owners)
	o.SetFinalizers(m.Finalizers)
	named := map[string]string{annotations.OwnersKey: m.Annotated.Owners, annotations.OwnersSeenKey: m.Annotated.Seen}
	maps.DeleteFunc(named, func(_, value string) bool { return value == "" })
	if len(named) > 0 {
		o.SetAnnotations(named)
	}
	return o
}

// living is an object that exists. No event says what an object was before, nor what went unseen.
type living struct {
	Metadata metadata `json:"metadata"`
	// Listed tells the latest list that had it from the others.
	Listed int64 `json:"listed,omitempty"`
}

// entry is a deleted object, a reference that an object lost, or a gap.
type entry struct {
	Origin origin    `json:"origin"`
	Kept   time.Time `json:"kept"`
	// At is when the deletion began, when the reference was lost, or the end of the gap.
	At       deleted.Version `json:"at"`
	Metadata metadata        `json:"metadata,omitzero"`

	Deletion *deletion          `json:"deletion,omitempty"`
	Unlink   *deleted.Reference `json:"unlink,omitempty"`
	Gap      *gap               `json:"gap,omitempty"`

	// body is the object as JSON, or that encrypted.
	body []byte
}

type deletion struct {
	Content   content         `json:"content"`
	Ended     deleted.Version `json:"ended,omitempty"`
	Orphaned  bool            `json:"orphaned,omitempty"`
	NotBefore time.Time       `json:"notBefore,omitzero"`
	NotAfter  time.Time       `json:"notAfter,omitzero"`
}

// content is what an entry has of its object besides the metadata.
type content string

const (
	plain     content = "plain"
	encrypted content = "encrypted"
	noKey     content = "no-key"
	missed    content = "missed"
)

// gap is a stretch that no watch showed. What existed at its start and went during it has an
// entry of its own, so all that a gap hides is the objects that also came during it.
type gap struct {
	After deleted.Version `json:"after"`
	Since time.Time       `json:"since,omitzero"`
}

// encode puts the body on a line of its own, so that a search does not have to parse it.
func (e *entry) encode() ([]byte, error) {
	head, err := json.Marshal(e)
	return append(append(head, '\n'), e.body...), err
}

// decodeEntry leaves the body in value.
func decodeEntry(value []byte) (*entry, error) {
	head, body, _ := bytes.Cut(value, []byte{'\n'})
	e := &entry{body: body}
	return e, json.Unmarshal(head, e)
}
