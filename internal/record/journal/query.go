package journal

import (
	"regexp"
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

// A picker is given the entries in the order of their files.
type picker struct {
	Query
	reached map[types.UID]bool // the deleted dependents, since a restart or its length can cut a chain short
}

func (p picker) picks(e Entry) bool {
	const mostReached = 1 << 18
	dependent := p.Dependents && (p.reached[e.Object.UID] ||
		slices.ContainsFunc(e.Owners, func(owner Object) bool { return p.reached[owner.UID] || p.names(owner) }))
	if dependent && (e.Deletes() || e.Step == Gone) && len(p.reached) < mostReached {
		p.reached[e.Object.UID] = true
	}
	return !e.Time.Before(p.Since) && (dependent || p.names(e.Object))
}

func (q Query) names(o Object) bool {
	return (q.UID == "" || q.UID == o.UID) && (q.Name == "" || q.Name == o.Name) &&
		(q.Namespace == "" || q.Namespace == o.Namespace || q.Name != "" && o.Namespace == "") &&
		(q.Type == "" || isType(q.Type, o))
}

// isType has no discovery to ask, so it knows only the regular plurals.
func isType(spelled string, o Object) bool {
	name, qualifier, _ := strings.Cut(strings.ToLower(spelled), ".")
	version, group, _ := strings.Cut(qualifier, ".")
	versioned := group == o.Group && apiVersion.MatchString(version)
	inGroup := qualifier == "" || versioned || strings.HasPrefix(o.Group+".", qualifier+".")
	plural, singular := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: o.Kind})
	kind := singular.Resource
	return inGroup && slices.Contains([]string{kind, plural.Resource, kind + "s", kind + "es"}, name)
}

var apiVersion = regexp.MustCompile(`^v\d`)
