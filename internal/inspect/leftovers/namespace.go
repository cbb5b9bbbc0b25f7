package leftovers

import (
	"context"
	"strings"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// namespaceContent finds what is still stored after a namespace's finalizer was taken away. The server
// admits no change to such an object, and so no finalizer's removal, until the namespace exists again.
func (f *finder) namespaceContent(ctx context.Context) {
	gone := map[string]bool{"": false}
	for n := range f.inv.Objects() {
		name := n.Namespace()
		if _, asked := gone[name]; !asked {
			gone[name] = f.gone(ctx, inventory.NameID(inventory.Namespace, "", name))
		}
		if !gone[name] || kube.IgnoredByDefault(n.Kind()) {
			continue
		}
		evidence := "its namespace " + name + " does not exist"
		if finalizers := n.Object().Finalizers; n.Phase() != graph.Live && len(finalizers) > 0 {
			evidence += ", and it waits for the finalizer " + strings.Join(finalizers, " and ")
		}
		namespace := inventory.NameID(inventory.Namespace, "", name)
		f.add(Leftover{
			Type: NamespaceContent, ID: inventory.IDOf(n), Evidence: evidence,
			Commands: []string{
				f.speller.Kubectl("create", "namespace", strings.TrimLeft(name, "-")), // only a dump can give one that passes for a flag
				f.speller.Kubectl(kubectl.On("delete", namespace, "--wait=false")...),
				f.speller.GC(kubectl.On("why", namespace)...),
			},
			Risk: "Whoever creates the namespace again gets all of this. Deleting it again deletes the content, PVCs too; " +
				"gc why then says what still holds it.",
		})
	}
}
