package annotations

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OwnersOf lists an object's annotated owners. It has none if the annotation is faulty, or is a copy of another object's.
func OwnersOf(o metav1.Object) []Owner {
	owners, _ := CountedOwners(o)
	return owners
}
