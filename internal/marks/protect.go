package marks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func protected(_ schema.GroupKind, o metav1.Object) bool {
	value, annotated := o.GetAnnotations()[Protect]
	return annotated && value != "false"
}
