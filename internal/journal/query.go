package journal

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Query picks entries. The zero value picks all.
type Query struct {
	UID types.UID
	// Type is a kind or its plural, in any case, with or without a group: "pod", "deployments.apps".
	Type      string
	Name      string
	Namespace string // it does not rule out a cluster-scoped object that Name picks
	// Dependents adds the entries that name a picked object among their owners.
	Dependents bool
	Since      time.Time
	Limit      int // keep only this many of the newest
}

func (q Query) picks(e Entry) bool {
	if e.Time.Before(q.Since) {
		return false
	}
	return q.names(e.Object) || q.Dependents && slices.ContainsFunc(e.Owners, q.names)
}

func (q Query) names(o Object) bool {
	return (q.UID == "" || q.UID == o.UID) && (q.Name == "" || q.Name == o.Name) &&
		(q.Namespace == "" || q.Namespace == o.Namespace || q.Name != "" && o.Namespace == "") &&
		(q.Type == "" || isType(q.Type, o))
}

// isType has no discovery to ask, so it knows only the usual plural.
func isType(spelled string, o Object) bool {
	name, group, _ := strings.Cut(strings.ToLower(spelled), ".")
	plural, singular := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: o.Kind})
	if name != singular.Resource && name != plural.Resource && name != singular.Resource+"s" && name != singular.Resource+"es" {
		return false
	}
	version, rest, _ := strings.Cut(group, ".")
	isVersion := len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9'
	return group == "" || inGroup(o, group) || isVersion && inGroup(o, rest)
}

// inGroup accepts the first labels of a group, as kubectl does.
func inGroup(o Object, group string) bool {
	return o.Group == group || strings.HasPrefix(o.Group, group+".")
}
