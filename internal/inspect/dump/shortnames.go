package dump

import (
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// ExpandShortName turns a type such as "deploy" or "rs.apps" into one that
// names the kind. It leaves any other as it is.
func ExpandShortName(typeName string) string {
	name, _, _ := strings.Cut(typeName, ".")
	for _, k := range builtinKinds() {
		if slices.Contains(k.Aliases, strings.ToLower(name)) {
			return k.Kind + typeName[len(name):]
		}
	}
	return typeName
}

// IsBuiltIn reports whether a type names one of the common kinds of Kubernetes itself.
func IsBuiltIn(typeName string) bool {
	catalog := inventory.Catalog{}
	for _, k := range builtinKinds() {
		catalog.Add(k)
	}
	return len(catalog.Match(typeName)) > 0
}
