package informers

import "github.com/cascadegc/cascadegc/internal/model/resourceversion"

// Versions compare only within one resource, and an aggregated API's may not
// compare at all. Then each of these is false.

func ordered(version string) bool { return atMost(version, version) }

func atMost(a, b string) bool {
	order, ok := resourceversion.Compare(a, b)
	return ok && order <= 0
}

func older(a, b string) bool { return a != b && atMost(a, b) }

func (r *reflector) saw(version string) {
	if !atMost(version, r.highest) {
		r.highest = version
	}
}
