// Package resourceversion orders resource versions. apimachinery does so only from 0.35 on, which importers may not have.
package resourceversion

import (
	"cmp"
	"strings"
)

// Compare orders two versions of one resource. ok is false unless both are positive
// decimal numbers with no leading zero: an aggregated API may use any text.
func Compare(a, b string) (order int, ok bool) {
	if !wellFormed(a) || !wellFormed(b) {
		return 0, false
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)), true
}

func wellFormed(version string) bool {
	return version != "" && version[0] != '0' && !strings.ContainsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
}
