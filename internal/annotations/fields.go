package annotations

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FieldsV1's own accessors differ between the versions of apimachinery that importers have. Its JSON methods do not.

// NewFields wraps the JSON of a managedFields entry.
func NewFields(text []byte) *metav1.FieldsV1 {
	var fields metav1.FieldsV1
	_ = fields.UnmarshalJSON(text) // it only copies
	return &fields
}

// FieldsJSON is the JSON of a managedFields entry, or null if it has none.
func FieldsJSON(entry metav1.ManagedFieldsEntry) []byte {
	if entry.FieldsV1 == nil {
		return []byte("null")
	}
	text, _ := entry.FieldsV1.MarshalJSON() // nothing where the fields are broken, which no decoder accepts
	return text
}
