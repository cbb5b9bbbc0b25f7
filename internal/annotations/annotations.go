// Package annotations is the format of the cascadegc.io annotations, the only thing
// that cascadegc stores in a cluster. docs/formats.md describes them.
package annotations

import (
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
)

// The annotations.
const (
	Prefix = "cascadegc.io/"
	// Protect, unless it is "false", keeps an object out of every cascade.
	Protect = Prefix + "protect"
	// DeletionKey holds a Deletion as JSON.
	DeletionKey = Prefix + "deletion"
	// Acknowledged holds the ID of the Deletion that a collector has taken on, or of the Suspension that it obeys.
	Acknowledged = Prefix + "acknowledged"
	// SuspensionKey holds a Suspension as JSON, on a Lease. It is also the label of such Leases.
	SuspensionKey = Prefix + "suspension"
	// Since says when a Suspension began, if it took over the Lease of one that had expired.
	Since = Prefix + "since"
)

// Expired is the value of the label SuspensionKey once a collector has seen the suspension run out.
const Expired = "expired"

// Version is the version of the JSON formats.
const Version = 1

// RecordKind is Lease: a suspension has a record of its own, so that it outlives the object it is about.
var RecordKind = schema.GroupKind{Group: "coordination.k8s.io", Kind: "Lease"}

const (
	// ClusterRecords is the only namespace whose records reach beyond it.
	ClusterRecords = metav1.NamespaceSystem
	// BreakerRecord is the name of the record that the breaker writes.
	BreakerRecord = "cascadegc-breaker"
)

// Deletion is the stored form of [graph.Deletion].
type Deletion struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// UID is that of the object it was written on: controllers copy annotations to their children.
	UID       types.UID `json:"uid"`
	Reason    string    `json:"reason,omitempty"`
	Requester string    `json:"requester,omitempty"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Grace     int64     `json:"gracePeriodSeconds,omitempty"`
	ForceAt   time.Time `json:"forceAt,omitzero"`
}

// Suspension is the stored form of [graph.Suspension]. deploy/guards/holds.yaml reads it
// with a pattern that knows each field and their order.
type Suspension struct {
	Version   int         `json:"version"`
	Namespace string      `json:"namespace,omitempty"`
	Roots     []types.UID `json:"roots,omitempty"`
	Breaker   bool        `json:"breaker,omitempty"`
	Until     time.Time   `json:"until,omitzero"`
	Reason    string      `json:"reason,omitempty"`
	Requester string      `json:"requester,omitempty"`
	Target    string      `json:"target,omitempty"` // what was suspended, for people

	ID     string `json:"id,omitempty"`
	Copied bool   `json:"copied,omitempty"` // ClusterRecords has a record of the same name
	// Namespaces is where a breaker holds. Absent is everywhere, and empty is nowhere.
	Namespaces []string `json:"namespaces,omitzero"`
	Released   []string `json:"released,omitempty"`
}

// CanAcknowledge reports whether a collector may annotate objects of the kind. RBAC's
// check against escalation exempts only changes to owner references and finalizers.
func CanAcknowledge(kind schema.GroupKind) bool { return kind.Group != "rbac.authorization.k8s.io" }

// Encode gives the annotation's value.
func (d Deletion) Encode() (string, error) {
	d.Version = Version
	text, err := json.Marshal(d)
	return string(text), err
}

// Record gives the metadata of a Lease that records the suspension.
func (s Suspension) Record(namespace, name string) (metav1.ObjectMeta, error) {
	s.Version = Version
	text, err := json.Marshal(s)
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name,
		Labels:      map[string]string{SuspensionKey: "true"},
		Annotations: map[string]string{SuspensionKey: string(text)},
	}, err
}

// Meaningful reports whether Read may look at the annotation. Readers drop the others, which are most of the bytes.
func Meaningful(key string) bool { return strings.HasPrefix(key, Prefix) || key == ConfigDependsOn }

// Read interprets an object's annotations. It returns nil if none has a meaning.
func Read(kind schema.GroupKind, o metav1.Object) *graph.Marks {
	annotations := o.GetAnnotations()
	_, labelled := o.GetLabels()[SuspensionKey]
	if len(annotations) == 0 && !labelled {
		return nil
	}
	m := graph.Marks{
		Protected: protected(kind, o), Deletion: readDeletion(annotations, o.GetUID()), Owners: readOwners(annotations, o.GetUID()),
		Needs:       readNeeds(annotations, DependsOn, o.GetNamespace()),
		ConfigNeeds: readNeeds(annotations, ConfigDependsOn, o.GetNamespace()),
	}
	if kind == (schema.GroupKind{Kind: "Namespace"}) {
		m.Allows = readAllowance(annotations)
	}
	if text, ok := annotations[SuspensionKey]; (ok || labelled) && kind == RecordKind {
		m.Suspension = readSuspension(text, annotations[Acknowledged], o.GetNamespace())
		m.Suspension.Since = suspendedSince(o)
	}
	if m == (graph.Marks{}) {
		return nil
	}
	return ptr.To(m)
}

// readDeletion ignores what it cannot read, which leaves an ordinary deletion.
func readDeletion(annotations map[string]string, uid types.UID) *graph.Deletion {
	text, ok := annotations[DeletionKey]
	if !ok {
		return nil
	}
	var d Deletion
	if json.Unmarshal([]byte(text), &d) != nil || d.Version != Version || d.UID != uid || d.Grace < 0 {
		return nil
	}
	return &graph.Deletion{
		ID: d.ID, Reason: d.Reason, Requester: d.Requester, Acknowledged: annotations[Acknowledged] == d.ID,
		Deadline: d.Deadline.UTC(), Grace: d.Grace, ForceAt: d.ForceAt.UTC(),
	}
}

func suspendedSince(record metav1.Object) time.Time {
	if since, err := time.Parse(time.RFC3339, record.GetAnnotations()[Since]); err == nil {
		return since.UTC()
	}
	return record.GetCreationTimestamp().UTC()
}

// readSuspension takes what it cannot read for the widest order that the record could give.
func readSuspension(text, acknowledged, recordNamespace string) *graph.Suspension {
	var s Suspension
	if json.Unmarshal([]byte(text), &s) != nil || s.Version != Version {
		s = Suspension{Reason: "the record cannot be read by this version of cascadegc"}
	}
	if recordNamespace != ClusterRecords {
		s.Namespace = recordNamespace
	}
	return &graph.Suspension{
		Namespace: s.Namespace, Roots: s.Roots, Breaker: s.Breaker, Until: s.Until.UTC(), Reason: s.Reason,
		ID: s.ID, Acknowledged: s.ID != "" && acknowledged == s.ID, Namespaces: s.Namespaces, Released: s.Released,
		Requester: s.Requester, Target: s.Target,
	}
}
