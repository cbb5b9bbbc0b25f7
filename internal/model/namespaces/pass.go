// Package namespaces decides how a terminating namespace is emptied. Owners matter
// to it only if a guard keeps them. It does no I/O.
package namespaces

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/informers"
)

// Verdict is what one reading of a namespace calls for.
type Verdict struct {
	// Empty is set if the reading was complete and found nothing.
	Empty bool
	// Awaited must be gone before there is more to do, and Delete is the part of it to delete now.
	Awaited, Delete []graph.Object

	contents informers.Contents
	kept     []string
}

// Judge takes [First] first. keep says why an object must stay, if it must.
func Judge(contents informers.Contents, keep func(graph.Object) string) Verdict {
	v := Verdict{contents: contents, Awaited: First(contents.Objects)}
	v.Empty = len(contents.Objects)+len(contents.Ignored)+len(contents.Undiscovered)+len(contents.Unlisted) == 0
	if slices.ContainsFunc(contents.Unlisted, func(b informers.Broken) bool { return b.Resource == "pods" }) {
		v.Awaited = podsOf(contents.Objects)
	}
	kept := keptObjects(contents, keep)
	for _, o := range v.Awaited {
		if !o.Deadline.IsZero() {
			continue
		}
		if reason := kept[o.UID]; reason != "" {
			v.kept = append(v.kept, fmt.Sprintf("%s is kept: %s", o.Identity, reason))
		} else {
			v.Delete = append(v.Delete, o)
		}
	}
	for _, o := range contents.Ignored {
		v.kept = append(v.kept, fmt.Sprintf("%s is kept: its kind is ignored", o.Identity))
	}
	return v
}

// Describe brings the five standard conditions up to date, and reports whether
// any changed. failures says what went wrong with earlier deletions.
func (v Verdict) Describe(status *corev1.NamespaceStatus, failures []string, now time.Time) (changed bool) {
	kinds, finalizers := map[string][]string{}, map[string][]string{}
	for _, o := range slices.Concat(v.contents.Objects, v.contents.Ignored) {
		kinds[o.Kind.String()] = append(kinds[o.Kind.String()], o.Name)
		for _, f := range o.Finalizers {
			finalizers[f] = append(finalizers[f], o.Kind.Kind+" "+o.Name)
		}
	}
	for _, c := range []struct {
		condition          corev1.NamespaceConditionType
		faults             []string
		faulty, well, fine string
	}{
		{corev1.NamespaceDeletionDiscoveryFailure, unreadable(v.contents.Undiscovered), "DiscoveryFailed", "ResourcesDiscovered", "Every kind was discovered"},
		{corev1.NamespaceDeletionGVParsingFailure, nil, "", "ParsedGroupVersions", "Every group version was understood"},
		{corev1.NamespaceDeletionContentFailure, slices.Concat(unreadable(v.contents.Unlisted), v.kept, failures), "ContentDeletionFailed", "ContentDeleted", "No deletion has failed"},
		{corev1.NamespaceContentRemaining, tally(kinds, "%s has %d left (%s)"), "SomeResourcesRemain", "ContentRemoved", "No content is left"},
		{corev1.NamespaceFinalizersRemaining, tally(finalizers, "%s holds %d (%s)"), "SomeFinalizersRemain", "ContentHasNoFinalizers", "No finalizer holds any content"},
	} {
		next := corev1.NamespaceCondition{Type: c.condition, Status: corev1.ConditionFalse, Reason: c.well, Message: c.fine}
		if len(c.faults) > 0 {
			next.Status, next.Reason, next.Message = corev1.ConditionTrue, c.faulty, firstOf(c.faults, 10, "; ")
		}
		changed = set(status, next, now) || changed
	}
	return changed
}

func set(status *corev1.NamespaceStatus, next corev1.NamespaceCondition, now time.Time) (changed bool) {
	next.LastTransitionTime = metav1.NewTime(now)
	i := slices.IndexFunc(status.Conditions, func(c corev1.NamespaceCondition) bool { return c.Type == next.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, next)
		return true
	}
	old := status.Conditions[i]
	if old.Status == next.Status {
		next.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = next
	return old != next
}

func unreadable(all []informers.Broken) (faults []string) {
	for _, b := range all {
		faults = append(faults, fmt.Sprintf("cannot read %s: %v", b.Resource, b.Err))
	}
	return faults
}

func tally(groups map[string][]string, format string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		lines = append(lines, fmt.Sprintf(format, name, len(groups[name]), firstOf(groups[name], 3, ", ")))
	}
	return lines
}

// firstOf sorts, so that a message changes only when the facts do.
func firstOf(items []string, most int, separator string) string {
	items = slices.Sorted(slices.Values(items))
	if len(items) > most {
		items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}
