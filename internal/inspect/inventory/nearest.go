package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cascadegc/cascadegc/internal/printable"
)

const mostSuggested = 5

// nearest picks the names that a mistyped one may have meant, the closest first.
func nearest(typed string, names []string) []string {
	tolerance := min(len(typed)/3+1, 3)
	distances := map[string]int{}
	for _, name := range names {
		if abs(len(name)-len(typed)) <= tolerance {
			if d := distance(strings.ToLower(typed), strings.ToLower(name)); d <= tolerance && d < len(name) {
				distances[name] = d
				continue
			}
		}
		if strings.HasPrefix(name, typed) { // a generated name without its suffix
			distances[name] = tolerance + 1
		}
	}
	near := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], strings.Compare(a, b))
	})
	return near[:min(len(near), mostSuggested)]
}

func abs(n int) int { return max(n, -n) }

// distance is Levenshtein's, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Hint ends a message about a mistyped name, on the same line. It is empty if no name is near.
func Hint(typed string, names []string) string {
	if near := nearest(typed, names); len(near) > 0 {
		return " (did you mean " + strings.Join(near, " or ") + "?)"
	}
	return ""
}

func didYouMean(message string, suggestions []string) error {
	var lines []string
	for i, suggestion := range suggestions {
		if i == 0 {
			lines = append(lines, "Did you mean:")
		}
		lines = append(lines, "  "+suggestion)
	}
	return printable.WithLines(errors.New(message), lines...)
}
