package deleted

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// Reference is an owner reference, or an entry of the annotation that names owners across namespaces.
type Reference struct {
	metav1.OwnerReference
	Annotated bool `json:"annotated,omitempty"`
	// Namespace is that of an annotated owner.
	Namespace string `json:"namespace,omitempty"`
}

// References lists both sorts.
func References(o metav1.Object) (refs []Reference) {
	for _, ref := range o.GetOwnerReferences() {
		refs = append(refs, Reference{OwnerReference: ref})
	}
	for _, owner := range annotations.OwnersOf(o) {
		ref := metav1.OwnerReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}
		ref.BlockOwnerDeletion = ptr.To(owner.BlockOwnerDeletion)
		refs = append(refs, Reference{OwnerReference: ref, Annotated: true, Namespace: owner.Namespace})
	}
	return refs
}

// Split gives references as they are stored: the owner references, and the annotation's value or nothing.
func Split(refs []Reference) (native []metav1.OwnerReference, annotation string) {
	var owners []annotations.Owner
	for _, ref := range refs {
		if !ref.Annotated {
			native = append(native, ref.OwnerReference)
			continue
		}
		owners = append(owners, annotations.Owner{
			APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID,
			BlockOwnerDeletion: ref.blocks(),
		})
	}
	return native, annotations.EncodeOwners(owners)
}

// OwnedFrom reports whether one of a dependent's references leads to another namespace, the owner's.
func OwnedFrom(owners, dependents string, refs ...Reference) bool {
	return owners != dependents && slices.ContainsFunc(refs, func(ref Reference) bool { return ref.Namespace == owners })
}

func (r Reference) blocks() bool { return ptr.Deref(r.BlockOwnerDeletion, false) }

// To is the same reference to an owner that has another UID.
func (r Reference) To(owner types.UID) Reference {
	r.UID = owner
	return r
}

// IndexIn finds the reference of the same sort to the same owner. It is -1 if there is none.
func (r Reference) IndexIn(refs []Reference) int {
	return slices.IndexFunc(refs, func(other Reference) bool { return other.UID == r.UID && other.Annotated == r.Annotated })
}

// Edge tells one reference of one dependent from every other.
type Edge struct {
	dependent, owner types.UID
	annotated        bool
}

// Edge is the reference that was lost.
func (u Unlink) Edge() Edge { return Edge{u.UID, u.Reference.UID, u.Reference.Annotated} }
