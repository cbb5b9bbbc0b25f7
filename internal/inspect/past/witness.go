package past

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// lastChange sends the version of the last change to the resource's one name, or since if there was none after that.
// It does so only if the server's very last write was to this kind and namespace. A watch of the name then gets
// no bookmark, for want of a newer version, but a watch of every name can tell when it has seen everything.
func (r resource) lastChange(ctx context.Context, since, now deleted.Version) <-chan deleted.Version {
	found := make(chan deleted.Version, 1)
	if r.name == "" {
		return found
	}
	go func() {
		if _, ok := r.watchEveryName(ctx, now-1, now); !ok {
			return
		}
		if last, ok := r.watchEveryName(ctx, since, now); ok {
			found <- last
		}
	}()
	return found
}

// watchEveryName reports whether it reached now. A failure only loses a short cut.
func (r resource) watchEveryName(ctx context.Context, since, now deleted.Version) (last deleted.Version, _ bool) {
	stream, err := r.metadata.Watch(ctx, metav1.ListOptions{ResourceVersion: format(since)})
	if err != nil {
		return 0, false
	}
	defer stream.Stop()
	last = since
	for event := range stream.ResultChan() {
		o, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			break
		}
		at := deleted.ParseVersion(o.ResourceVersion)
		if o.Name == r.name {
			last = at
		}
		if at >= now {
			return last, true
		}
	}
	return 0, false
}
