package past

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// clock dates versions. Most objects go without a timestamp, but the changes around them have some.
type clock []reading

// reading says that the server's clock had reached a time by a version. If exact, it read that time then.
type reading struct {
	version deleted.Version
	time    time.Time
	exact   bool
}

func (c *clock) hear(event change) {
	r := reading{event.at, event.state.GetCreationTimestamp().Time, event.what == watch.Added}
	if event.what == watch.Modified {
		for _, entry := range event.state.GetManagedFields() {
			if entry.Time != nil && entry.Time.After(r.time) {
				r.time = entry.Time.Time
			}
		}
	}
	*c = append(*c, r)
}

// date bounds the time of each deletion that has none. The objects are in order of Began.
func (c clock) date(objects []deleted.Object, now time.Time) {
	for _, o := range objects {
		if o.NotBefore.IsZero() {
			c = append(c, reading{o.Began, o.State.GetCreationTimestamp().Time, false})
		} else {
			c = append(c, reading{o.Began, o.NotBefore, o.State.GetDeletionTimestamp() == nil})
		}
	}
	slices.SortFunc(c, func(a, b reading) int { return cmp.Compare(a.version, b.version) })
	notBefore, notAfter := make([]time.Time, len(c)+1), make([]time.Time, len(c)+1)
	notAfter[len(c)] = now.Truncate(time.Second)
	for i, r := range c {
		notBefore[i+1] = notBefore[i]
		if r.time.After(notBefore[i]) {
			notBefore[i+1] = r.time
		}
	}
	for i, r := range slices.Backward(c) {
		notAfter[i] = notAfter[i+1]
		if r.exact {
			notAfter[i] = r.time
		}
	}
	for i := range objects {
		if o := &objects[i]; o.NotBefore.IsZero() {
			next, _ := slices.BinarySearchFunc(c, o.Began+1, func(r reading, v deleted.Version) int { return cmp.Compare(r.version, v) })
			o.NotBefore = notBefore[next].UTC()
			o.NotAfter = notAfter[next].UTC()
			if o.NotAfter.Before(o.NotBefore) { // two clocks
				o.NotAfter = o.NotBefore
			}
		}
	}
}
