package past

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	// A server sends a bookmark two seconds before a watch ends, so this is the shortest watch that gets one.
	bookmarkedSeconds = 3
	awaitingSeconds   = 10
	// mostSilences is how many watches must bring nothing before a server without bookmarks is taken to have no more.
	mostSilences = 2
)

// change is one event of a watch.
type change struct {
	what  watch.EventType
	state *unstructured.Unstructured
	at    deleted.Version
}

// goals is the version that each object has to reach, or zero if it has to go.
type goals map[types.UID]deleted.Version

// replay is the changes of a kind from one version to another.
type replay struct {
	from, to deleted.Version
	changes  []change
	// end is a version after which nothing is missing: at first the present one.
	end deleted.Version
	// awaited is nil if nobody knows what is to come. Then a bookmark says that all has: it follows what the
	// watch cache had, which is as fresh as the list that gave the present version.
	awaited    goals
	bookmarked bool
}

// replay returns the changes up to now, from as close to since as the server allows.
func (r resource) replay(ctx context.Context, since, listable, now deleted.Version, awaited goals) (*replay, error) {
	p := &replay{from: since, to: since, end: now, awaited: awaited}
	for silences := 0; !p.caughtUp() && silences < mostSilences; {
		reached := p.to
		err := r.watchOnce(ctx, p, now)
		switch {
		case kube.Expired(err):
			start := restartAt(err, p.to, listable, now)
			p = &replay{from: start, to: start, end: now} // some of what was awaited may have come before
		case apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err), err == nil && p.to == reached && p.awaited != nil:
			return &replay{from: now, to: now}, nil // there is no watch, or it does not show what the lists do
		case err != nil:
			return nil, err
		case p.to == reached:
			silences++
		}
	}
	return p, nil
}

// restartAt is where to try next. A watch cache names its oldest version, and etcd does not.
func restartAt(refusal error, refused, listable, now deleted.Version) deleted.Version {
	switch oldest := deleted.Version(kube.OldestWatchable(refusal)); {
	case oldest > refused:
		return min(oldest, now)
	case listable > refused:
		return listable
	}
	return now
}

func (r resource) watchOnce(ctx context.Context, p *replay, now deleted.Version) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: r.selector, ResourceVersion: format(p.to)}
	options.TimeoutSeconds = ptr.To[int64](awaitingSeconds)
	if p.awaited == nil {
		options.TimeoutSeconds, options.AllowWatchBookmarks = ptr.To[int64](bookmarkedSeconds), true
	}
	stream, err := insist(func() (watch.Interface, error) { return r.whole.Watch(ctx, options) })
	if err != nil {
		return err
	}
	defer stream.Stop()
	for last := r.lastChange(ctx, p.to, now); !p.caughtUp(); {
		select {
		case version := <-last:
			p.end = min(p.end, version)
		case event, open := <-stream.ResultChan():
			if !open {
				return ctx.Err()
			}
			if err := p.hear(event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *replay) hear(event watch.Event) error {
	state, ok := event.Object.(*unstructured.Unstructured)
	switch {
	case event.Type == watch.Error || !ok:
		return apierrors.FromObject(event.Object)
	case event.Type == watch.Bookmark:
		p.bookmarked = true
	default:
		p.take(change{event.Type, state, deleted.ParseVersion(state.GetResourceVersion())})
	}
	return nil
}

func (p *replay) take(c change) {
	p.changes = append(p.changes, c)
	p.to = max(p.to, c.at)
	uid := c.state.GetUID()
	if goal := p.awaited[uid]; c.what == watch.Deleted || goal != 0 && goal <= c.at {
		delete(p.awaited, uid)
	}
}

func (p *replay) caughtUp() bool {
	return p.to >= p.end || p.bookmarked || p.awaited != nil && len(p.awaited) == 0
}
