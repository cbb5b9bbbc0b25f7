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
)

// Describe brings the five standard conditions up to date, and reports whether
// any changed. failures says what went wrong with earlier deletions.
func (p Pass) Describe(status *corev1.NamespaceStatus, failures []string, now time.Time) (changed bool) {
	kinds, finalizers := map[string][]string{}, map[string][]string{}
	for _, o := range slices.Concat(p.contents.Objects, p.contents.Ignored) {
		kinds[o.Kind.String()] = append(kinds[o.Kind.String()], o.Name)
		for _, f := range o.Finalizers {
			finalizers[f] = append(finalizers[f], o.Kind.Kind+" "+o.Name)
		}
	}
	describe := func(condition corev1.NamespaceConditionType, faults []string, ifFaulty, ifWell, wellMessage string) {
		next := corev1.NamespaceCondition{Type: condition, Status: corev1.ConditionFalse, Reason: ifWell, Message: wellMessage}
		if len(faults) > 0 {
			next.Status, next.Reason, next.Message = corev1.ConditionTrue, ifFaulty, firstOf(faults, 10, "; ")
		}
		changed = set(status, next, now) || changed
	}
	describe(corev1.NamespaceDeletionDiscoveryFailure, unreadable(p.contents.Undiscovered),
		"DiscoveryFailed", "ResourcesDiscovered", "Every kind was discovered")
	describe(corev1.NamespaceDeletionGVParsingFailure, nil, "", "ParsedGroupVersions", "Every group version was understood")
	describe(corev1.NamespaceDeletionContentFailure, slices.Concat(unreadable(p.contents.Unlisted), p.keptLines(), failures),
		"ContentDeletionFailed", "ContentDeleted", "No deletion has failed")
	describe(corev1.NamespaceContentRemaining, tally(kinds, "%s has %d left (%s)"),
		"SomeResourcesRemain", "ContentRemoved", "No content is left")
	describe(corev1.NamespaceFinalizersRemaining, tally(finalizers, "%s holds %d (%s)"),
		"SomeFinalizersRemain", "ContentHasNoFinalizers", "No finalizer holds any content")
	return changed
}

func (p Pass) keptLines() (lines []string) {
	for _, o := range p.contents.Objects {
		if k, kept := p.Kept[o.UID]; kept && p.Awaited[o.UID] && o.Phase() == graph.Live {
			lines = append(lines, fmt.Sprintf("%s is kept: %s", o.Identity, k.Reason))
		} else if need, needed := p.Needed[o.UID]; needed {
			lines = append(lines, fmt.Sprintf("%s is kept: %s", o.Identity, need.Reason))
		}
	}
	for _, o := range p.contents.Ignored {
		lines = append(lines, fmt.Sprintf("%s is kept: its kind is ignored", o.Identity))
	}
	return lines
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

func unreadable(resources map[string]error) (faults []string) {
	for resource, err := range resources {
		faults = append(faults, fmt.Sprintf("cannot read %s: %v", resource, err))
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
