package check

import (
	"fmt"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Repair makes one owner reference name its owner rightly.
type Repair struct {
	Changes []Change `json:"changes"`
	// Patch makes the changes, provided that the object and the reference are still those that were read.
	Patch kube.Patch `json:"patch"`

	Owner inventory.ID `json:"-"`
}

// Change is one field of the reference.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// repair points the reference at the owner. It is nil if there is nothing to change it to.
func (c *checker) repair(r reference, owner graph.Node) *Repair {
	referent, repair := r.Referent(), &Repair{Owner: inventory.IDOf(owner)}
	if referent.UID != owner.UID() {
		repair.Changes = append(repair.Changes, Change{"uid", string(referent.UID), string(owner.UID())})
	}
	if current := c.typeOf(owner).apiVersion; current != "" && (referent.Kind != owner.Kind() || c.notServed(r, owner) != "") {
		repair.Changes = append(repair.Changes, Change{"apiVersion", r.APIVersion, current})
	}
	if len(repair.Changes) == 0 {
		return nil
	}
	path := fmt.Sprintf("/metadata/ownerReferences/%d/", r.index)
	spelled := r.Dependent().Object().Owners[r.index] // perhaps with its kind in lower case
	repair.Patch = kube.Patch{
		{Op: "test", Path: "/metadata/uid", Value: string(r.Dependent().UID())},
		{Op: "test", Path: path + "uid", Value: string(referent.UID)},
		{Op: "test", Path: path + "apiVersion", Value: r.APIVersion},
		{Op: "test", Path: path + "kind", Value: spelled.Kind.Kind},
		{Op: "test", Path: path + "name", Value: referent.Name},
	}
	for _, change := range repair.Changes {
		repair.Patch = append(repair.Patch, kube.Operation{Op: "replace", Path: path + change.Field, Value: change.To})
	}
	return repair
}

// RepairCommand spells the repair of the namespaces, where the empty one is the cluster-scoped objects.
func RepairCommand(speller kubectl.Speller, namespaces ...string) string {
	if len(namespaces) == 1 && namespaces[0] != "" {
		return speller.GC("repair", "--yes", "-n", namespaces[0])
	}
	return speller.GC("repair", "--yes", "-A")
}
