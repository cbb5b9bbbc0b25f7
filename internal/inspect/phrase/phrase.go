// Package phrase is the few turns of phrase that every report needs.
package phrase

import (
	"fmt"
	"strings"
)

// Count gives a number with its noun, as in "1 object" and "2 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Some names the first few items and counts the rest, as in "a, b and 7 more".
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Unique keeps the first of each item, and drops the zero value, so that a report says each thing once.
func Unique[T comparable](items []T) (kept []T) {
	var zero T
	seen := map[T]bool{zero: true}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
