package inventory

import (
	"encoding/json"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// Facts is the little of a spec and a status that explains a stuck deletion.
type Facts struct {
	NodeName   string      // of a Pod
	Finalizers []string    // of a namespace
	Conditions []Condition // of a namespace, a Node or an APIService
}

// Condition is an entry of status.conditions.
type Condition struct{ Type, Status, Reason, Message string }

// Condition finds one by its type.
func (f Facts) Condition(conditionType string) (Condition, bool) {
	for _, c := range f.Conditions {
		if c.Type == conditionType {
			return c, true
		}
	}
	return Condition{}, false
}

// HasFacts reports whether ReadFacts is worth calling. An empty kind may be any.
func HasFacts(kind schema.GroupKind, terminating bool) bool {
	return kind == Node || kind == APIService || terminating && (kind == Pod || kind == Namespace || kind.Empty())
}

// ReadFacts takes what it can use from a spec and a status in JSON. They only
// add detail, so a field of another shape is left out and is no error.
func ReadFacts(spec, status []byte) *Facts {
	var f Facts
	_ = json.Unmarshal(spec, &f)
	_ = json.Unmarshal(status, &f)
	return &f
}

func suspendedTarget(record *metav1.ObjectMeta) string {
	var terms annotations.Suspension
	_ = json.Unmarshal([]byte(record.Annotations[annotations.SuspensionKey]), &terms) // else the target stays unknown
	return terms.Target
}

// finalizerFields is the part of a managedFields entry that covers finalizers.
type finalizerFields struct {
	Metadata struct {
		Finalizers map[string]struct{} `json:"f:finalizers"`
	} `json:"f:metadata"`
}

func finalizerFieldsOf(entry metav1.ManagedFieldsEntry) (fields finalizerFields) {
	_ = json.Unmarshal(annotations.FieldsJSON(entry), &fields) // else the manager stays unknown
	return fields
}

func finalizerManagers(entries []metav1.ManagedFieldsEntry) map[string]string {
	managers := map[string]string{}
	for _, entry := range entries {
		for key := range finalizerFieldsOf(entry).Metadata.Finalizers {
			var finalizer string
			if value, ok := strings.CutPrefix(key, "v:"); ok && json.Unmarshal([]byte(value), &finalizer) == nil {
				managers[finalizer] = entry.Manager
			}
		}
	}
	return managers
}

// withoutContent copies metadata without what can repeat an object's content:
// tools other than kubectl keep whole manifests, and tokens, in annotations too.
func withoutContent(meta *metav1.ObjectMeta) *metav1.ObjectMeta {
	shallow := *meta
	shallow.ManagedFields = nil
	kept := shallow.DeepCopy()
	maps.DeleteFunc(kept.Annotations, func(key, _ string) bool { return !annotations.Meaningful(key) })
	if _, annotated := meta.Annotations[annotations.Protect]; annotated {
		fields := annotations.NewFields([]byte(`{"f:metadata":{"f:annotations":{"f:` + annotations.Protect + `":{}}}}`))
		for _, manager := range annotations.ProtectManagers(meta) {
			kept.ManagedFields = append(kept.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: fields})
		}
	}
	if len(meta.Finalizers) == 0 {
		return kept
	}
	for _, entry := range meta.ManagedFields {
		if fields := finalizerFieldsOf(entry); len(fields.Metadata.Finalizers) > 0 {
			text, _ := json.Marshal(fields) // strings and empty structs always encode
			entry.FieldsV1 = annotations.NewFields(text)
			kept.ManagedFields = append(kept.ManagedFields, entry)
		}
	}
	return kept
}
