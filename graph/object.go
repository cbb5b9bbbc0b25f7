package graph

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The finalizers with which the API server hands a deletion to the collector.
const (
	FinalizerOrphan     = "orphan"
	FinalizerForeground = "foregroundDeletion"
)

// Identity names one object for all time. It is comparable.
type Identity struct {
	Kind      schema.GroupKind
	Namespace string // empty for a cluster-scoped object
	Name      string
	UID       types.UID
}

// String gives the kind and the name, as in "Deployment.apps shop/web".
func (id Identity) String() string {
	if id.Namespace == "" {
		return id.Kind.String() + " " + id.Name
	}
	return id.Kind.String() + " " + id.Namespace + "/" + id.Name
}

// Reference is one entry of an object's metadata.ownerReferences.
type Reference struct {
	Kind     schema.GroupKind
	Name     string
	UID      types.UID
	Blocking bool // blockOwnerDeletion
}

// Object is the part of an object's metadata that collection depends on.
type Object struct {
	Identity
	Version    string // resourceVersion
	Owners     []Reference
	Finalizers []string
	Deadline   time.Time // deletionTimestamp; zero unless the object is terminating
	Grace      int64     // deletionGracePeriodSeconds
	Marks      *Marks    // nil for most objects, and never changed once given to a graph
}

// Phase is how far an object's deletion has come.
type Phase uint8

const (
	// Live is an object that nobody has deleted.
	Live Phase = iota
	// Terminating is a deleted object that a grace period or a foreign finalizer holds.
	Terminating
	// Waiting is a deleted object with the foregroundDeletion finalizer.
	Waiting
	// Orphaning is a deleted object with the orphan finalizer.
	Orphaning
)

func (p Phase) String() string {
	return [...]string{"live", "terminating", "waiting", "orphaning"}[p]
}

// Cascading reports whether the object stays until its dependents are dealt with.
func (p Phase) Cascading() bool { return p == Waiting || p == Orphaning }

// Phase derives the phase from the deadline and the finalizers.
func (o Object) Phase() Phase {
	switch {
	case o.Deadline.IsZero():
		return Live
	case slices.Contains(o.Finalizers, FinalizerOrphan):
		return Orphaning
	case slices.Contains(o.Finalizers, FinalizerForeground):
		return Waiting
	}
	return Terminating
}

// Kind is what discovery says of a kind. The zero value is a kind that is not served.
type Kind struct {
	Served     bool
	Namespaced bool
	Ignored    bool // put out of scope by the operator
	Listing    bool // its first list is on the way, so a missing object means little
	Aggregated bool // another server stores it, so its versions do not compare with other kinds'
}

var namespaceKind = schema.GroupKind{Kind: "Namespace"}
