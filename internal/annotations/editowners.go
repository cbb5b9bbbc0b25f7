package annotations

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
)

// CountedOwners lists the annotated owners that count. A list that was copied from another object has none.
func CountedOwners(o metav1.Object) ([]Owner, error) {
	switch read := readOwners(o.GetAnnotations(), o.GetUID()); {
	case read == nil || read.Copied:
		return nil, nil
	case read.Fault != "":
		return nil, errors.New(read.Fault)
	default:
		return ParseOwners(read.Text)
	}
}

// AddOwner replaces an entry with the owner's name, or else appends one. It drops a copied
// list, whose entries would begin to count once the list is tied to this object.
func AddOwner(o metav1.Object, owner Owner) error {
	owners, err := CountedOwners(o)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(owners, hasName(owner.Identity().Named())); at >= 0 {
		owners[at] = owner
	} else {
		owners = append(owners, owner)
	}
	rewriteOwners(o, owners)
	return nil
}

// RemoveOwner removes the entries with a name. It reports whether there was one that counts.
func RemoveOwner(o metav1.Object, name graph.Name) (found bool, _ error) {
	owners, err := CountedOwners(o)
	if err != nil || !slices.ContainsFunc(owners, hasName(name)) {
		return false, err
	}
	rewriteOwners(o, slices.DeleteFunc(owners, hasName(name)))
	return true, nil
}

func hasName(name graph.Name) func(Owner) bool {
	return func(o Owner) bool { return o.Identity().Named() == name }
}

// rewriteOwners ties the list to the object, unless that has no UID yet. It vouches for
// no owner, but keeps the collector's word for those that stay.
func rewriteOwners(o metav1.Object, owners []Owner) {
	var vouched []types.UID
	if before := readOwners(o.GetAnnotations(), o.GetUID()); before != nil {
		for _, entry := range before.Entries {
			if entry.Seen && slices.ContainsFunc(owners, func(o Owner) bool { return o.UID == entry.UID }) {
				vouched = append(vouched, entry.UID)
			}
		}
	}
	SetOwners(o, EncodeOwners(owners))
	all := o.GetAnnotations()
	delete(all, OwnersSeenKey)
	if len(owners) > 0 && o.GetUID() != "" {
		all[OwnersSeenKey] = OwnersSeen{UID: o.GetUID(), Owners: vouched}.Encode()
	}
	o.SetAnnotations(all)
}
