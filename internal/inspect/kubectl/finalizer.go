package kubectl

import (
	"fmt"
	"strconv"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// RemoveFinalizer spells the removal of one finalizer from this very object. It still works after others have gone.
func (s Speller) RemoveFinalizer(o graph.Object, finalizer string) string {
	id := inventory.IDFrom(o.Identity)
	if len(o.Finalizers) == 1 {
		return s.Patch(id, kube.RemoveFinalizer(o, finalizer))
	}
	return s.patchFromTemplate(id, fmt.Sprintf("metadata: {%s, %s}", unchanged(id), without(".metadata", finalizer)))
}

// RemoveSpecFinalizer spells the removal of an entry of a namespace's spec.finalizers.
// The server takes that only as a PUT of the whole object to the subresource.
func (s Speller) RemoveSpecFinalizer(namespace inventory.ID, finalizer string) string {
	template := fmt.Sprintf("--- {metadata: {%s}, spec: {%s}}", unchanged(namespace), without(".spec", finalizer))
	return s.patchFromTemplate(namespace, template, "--dry-run=client", "-o", "json") + " | " +
		s.Kubectl("replace", "--raw", "/api/v1/namespaces/"+namespace.Name+"/finalize", "-f", "-")
}

// patchFromTemplate spells a merge patch that is made from the object as it is when the command runs.
// A JSON Patch would go by index, and indexes shift. The template is YAML, and kubectl would take a leading brace for JSON.
func (s Speller) patchFromTemplate(id inventory.ID, template string, more ...string) string {
	read := s.Kubectl(On("get", id, "-o", "go-template="+template)...)
	return s.Kubectl(On("patch", id, append(more, "--type=merge")...)...) + ` -p "$(` + read + `)"`
}

func unchanged(id inventory.ID) string {
	return fmt.Sprintf(`uid: %q, resourceVersion: "{{.metadata.resourceVersion}}"`, id.UID)
}

func without(part, finalizer string) string {
	return `finalizers: [{{range ` + part + `.finalizers}}{{if ne . ` + strconv.Quote(finalizer) + `}}"{{.}}",{{end}}{{end}}]`
}
