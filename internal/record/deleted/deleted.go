// Package deleted is what is known of deleted objects, and how it is read. The server's past,
// a saved file and a trash are all a [Source], so that one piece of code restores from each.
package deleted

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// Source is somewhere that remembers deletions.
type Source interface {
	// Read returns what the query covers, and a gap for each part of that which it cannot vouch for.
	Read(ctx context.Context, query Query) (*Record, error)
}

// Version is a resource version. It puts the changes in one etcd in order, and is not a time.
type Version uint64

// ParseVersion returns zero for an API whose resource versions are not numbers.
func ParseVersion(resourceVersion string) Version {
	n, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return Version(n)
}

// Record is what a source remembers. The zero value is an empty one.
type Record struct {
	Objects []Object `json:"objects"`
	Unlinks []Unlink `json:"unlinks,omitempty"`
	Gaps    []Gap    `json:"gaps,omitempty"`
}

// Object is an object whose deletion has begun.
type Object struct {
	// State is the whole object just before its deletion began, or else as soon after that as is known.
	State *unstructured.Unstructured `json:"state"`
	// Began is when it got its deletionTimestamp, or went without one. A source that is not sure errs late.
	Began Version `json:"began"`
	// Ended is when it went. It is zero if it was still there.
	Ended Version `json:"ended,omitempty"`
	// Orphaned says that it had the orphan finalizer while it was terminating.
	Orphaned bool `json:"orphaned,omitempty"`
	// The deletion began between these times. Either is zero if it is not known.
	NotBefore time.Time `json:"notBefore,omitzero"`
	NotAfter  time.Time `json:"notAfter,omitzero"`
	// Withheld, unless empty, says why State has only a part of the metadata.
	Withheld string `json:"withheld,omitempty"`
}

// Identity names the object.
func (o Object) Identity() graph.Identity {
	return graph.Identity{
		UID: o.State.GetUID(), Kind: o.State.GroupVersionKind().GroupKind(),
		Namespace: o.State.GetNamespace(), Name: o.State.GetName(),
	}
}

// Written is when its state was written, as far as is known. It existed then.
func (o Object) Written() Version {
	if written := ParseVersion(o.State.GetResourceVersion()); written != 0 {
		return written
	}
	return o.Began
}

// Unlink is an owner reference that was removed from an object, or that stopped blocking.
// The object may have survived, or have been deleted later.
type Unlink struct {
	UID       types.UID `json:"uid"`
	Group     string    `json:"group,omitempty"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	// Reference is as it was before.
	Reference Reference `json:"reference"`
	At        Version   `json:"at"`
}

// Identity names the dependent.
func (u Unlink) Identity() graph.Identity {
	kind := schema.GroupKind{Group: u.Group, Kind: u.Kind}
	return graph.Identity{UID: u.UID, Kind: kind, Namespace: u.Namespace, Name: u.Name}
}

// Gap is a part of the past that a source cannot vouch for.
type Gap struct {
	// Group and Kind are empty if the gap is in every kind.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Cause Cause  `json:"cause"`
	// After is the last version that is known before the gap. It is zero if none is.
	After Version `json:"after,omitempty"`
	// Until is the last version that may be missing. It is zero if any may be.
	Until  Version `json:"until,omitempty"`
	Reason string  `json:"reason"`
}

// AnyKind is the Kind of a gap in a group whose kinds are not known.
const AnyKind = "*"

// GroupKind is the kind that has the gap.
func (g Gap) GroupKind() schema.GroupKind { return schema.GroupKind{Group: g.Group, Kind: g.Kind} }

// Hides reports whether the gap may hide a part of a deletion that began at that version.
func (g Gap) Hides(began Version) bool { return began > g.After && (g.Until == 0 || began <= g.Until) }

// Cause is why there is a gap.
type Cause string

// The causes.
const (
	// Expired means that the source no longer has the deletions, or never had them.
	Expired Cause = "expired"
	// UnlinksExpired means that it has the deletions, but not the references that survivors lost.
	UnlinksExpired Cause = "unlinks-expired"
	// Forbidden means that the caller may not read the kind.
	Forbidden Cause = "forbidden"
	// NotServed means that the kind's CRD is deleted.
	NotServed Cause = "not-served"
	// Unreadable is any other failure.
	Unreadable Cause = "unreadable"
)
