package informers

import "k8s.io/apimachinery/pkg/util/resourceversion"

// Versions compare only within one resource, and an aggregated API's may not
// compare at all. Then each of these is false.

func ordered(version string) bool { return atMost(version, version) }

func atMost(a, b string) bool {
	if a == "" || b == "" { // the usual case of no order, which needs no error to be built
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order <= 0
}

func older(a, b string) bool { return a != b && atMost(a, b) }

func (r *reflector) saw(version string) {
	if !atMost(version, r.highest) {
		r.highest = version
	}
}
