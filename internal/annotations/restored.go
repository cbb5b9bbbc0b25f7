package annotations

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const unfinished = ",unfinished"

// Restored marks an object that gc undo made, so that a second run knows its own work.
type Restored struct {
	// From is the UID of the deleted object.
	From types.UID
	// Unfinished means that a second write has yet to follow its creation.
	Unfinished bool
}

// RestoredKey has the kind in it, because a Deployment copies its annotations over its ReplicaSet's.
func RestoredKey(kind schema.GroupKind) string {
	key := "restored-" + strings.ToLower(kind.Kind)
	return Prefix + strings.TrimRight(key[:min(len(key), validation.DNS1123LabelMaxLength)], "-")
}

// RestoredOf is zero for an object that has no such mark.
func RestoredOf(kind schema.GroupKind, o metav1.Object) Restored {
	from, cut := strings.CutSuffix(o.GetAnnotations()[RestoredKey(kind)], unfinished)
	return Restored{From: types.UID(from), Unfinished: cut}
}

// Encode gives the annotation's value.
func (r Restored) Encode() string {
	if r.Unfinished {
		return string(r.From) + unfinished
	}
	return string(r.From)
}
