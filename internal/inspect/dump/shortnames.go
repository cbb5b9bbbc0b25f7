package dump

import (
	"slices"
	"strings"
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
