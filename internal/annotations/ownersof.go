package annotations

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OwnersOf lists an object's annotated owners. It has none if the annotation is faulty, or is a copy of another object's.
func OwnersOf(o metav1.Object) []Owner {
	read := readOwners(o.GetAnnotations(), o.GetUID())
	if read == nil || len(read.Entries) == 0 {
		return nil
	}
	owners, _ := ParseOwners(read.Text) // it has entries, so it parses
	return owners
}
