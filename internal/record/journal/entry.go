// Package journal keeps a record of what was deleted and why, as files of JSON
// lines in one folder, and answers questions from it. docs/journal.md describes
// the format. Nothing that the collector decides rests on it.
package journal

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Version is the version of an Entry and of a History. New fields and new steps do not raise it.
const Version = 1

// Step is what an entry is about.
type Step string

// The steps. All but the last two are writes of the collector.
const (
	Delete          Step = "delete"
	DropReferences  Step = "drop-references"
	RemoveFinalizer Step = "remove-finalizer"
	ShortenGrace    Step = "shorten-grace"
	Gone            Step = "gone"
	Gap             Step = "gap" // entries that could not be written, or that were removed
)

// Deleter is who sent an object's first DELETE.
type Deleter string

// The deleters.
const (
	ByCollector Deleter = "collector"
	ByOther     Deleter = "other"
	// ByUnknown is a DELETE that is older than the writer's memory, or that followed one whose outcome is not known.
	ByUnknown Deleter = "unknown"
)

// Entry is one line of the journal.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Step    Step      `json:"step"`
	Object  Object    `json:"object,omitzero"`

	Policy    metav1.DeletionPropagation `json:"policy,omitempty"`
	Grace     *int64                     `json:"gracePeriodSeconds,omitempty"`
	Finalizer string                     `json:"finalizer,omitempty"`
	Reason    string                     `json:"reason,omitempty"`
	Observed  bool                       `json:"observed,omitempty"` // decided, and not sent
	Error     string                     `json:"error,omitempty"`

	DeletedBy Deleter   `json:"deletedBy,omitempty"` // for Gone
	DeletedAt time.Time `json:"deletedAt,omitzero"`  // for Gone, if it was terminating
	Standby   bool      `json:"standby,omitempty"`   // for Gone: the writer did not lead
	Lost      int       `json:"lost,omitempty"`      // for Gap
	Cause
}

// Object names one object for all time.
type Object struct {
	Group     string    `json:"group,omitempty"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// Request is what `gc delete`, `gc stop` or `gc cancel` recorded on a root.
type Request struct {
	Reason    string `json:"reason,omitempty"`
	Requester string `json:"requester,omitempty"`
}

func objectOf(id graph.Identity) Object {
	// The server does not bound what an owner reference says.
	return Object{clip(id.Kind.Group), clip(id.Kind.Kind), id.Namespace, clip(id.Name), types.UID(clip(string(id.UID)))}
}

func (o Object) String() string {
	kind := schema.GroupKind{Group: o.Group, Kind: o.Kind}
	return graph.Identity{Kind: kind, Namespace: o.Namespace, Name: o.Name}.String()
}

func requestOf(o graph.Object) Request {
	if o.Marks == nil || o.Marks.Deletion == nil {
		return Request{}
	}
	return Request{clip(o.Marks.Deletion.Reason), clip(o.Marks.Deletion.Requester)}
}

// clip bounds text that a user wrote, since a whole cascade repeats it.
func clip(text string) string {
	const longest = 1024
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// Deletes reports a DELETE that the server accepted from the collector.
func (e Entry) Deletes() bool { return e.Step == Delete && !e.Observed && e.Error == "" }
