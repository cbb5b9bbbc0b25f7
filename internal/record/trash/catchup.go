package trash

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	pageSize      = 1000
	wholePageSize = 50
)

// start lists a kind for the first time. A new CRD's objects may have come and gone before that, so it looks back.
func (s *stream) start(ctx context.Context, now deleted.Version) error {
	from := now
	if s.arrival != withTheScope {
		errOpen := errors.New("the watch is open")
		options := kube.WatchOptions{Namespace: s.origin.Namespace, Version: "1", Seconds: 1}
		err := s.client.WatchRaw(ctx, s.origin.resource(), options, false, func(watch.EventType, []byte) error { return errOpen })
		switch {
		case err == nil || errors.Is(err, errOpen):
			from = 1
		case kube.Expired(err):
			from = s.resumable(ctx, err, now)
		default:
			return err
		}
	}
	if _, err := s.list(ctx, now); err != nil {
		return err
	}
	o, arrival, after, since := s.origin, s.arrival, s.arrivedAfter, s.heard
	return s.resumeAt(ctx, from, func(t *transaction) error {
		if arrival == withTheScope {
			t.progressOf(o).Floor = from
		} else if arrival == whileAway && after < from {
			return t.add(&entry{Origin: o, At: from, Gap: &gap{After: after, Since: since}})
		}
		return nil
	})
}

func (s *stream) resumeAt(ctx context.Context, position deleted.Version, also func(*transaction) error) error {
	o := s.origin
	err := s.commit(ctx, func(t *transaction) error {
		p := t.progressOf(o)
		p.Origin, p.Position, p.Failure = o, position, ""
		return also(t)
	})
	if err == nil {
		s.position, s.failure = position, ""
	}
	return err
}

// resumable is the oldest version from which a watch can go on, after one was refused.
func (s *stream) resumable(ctx context.Context, refusal error, now deleted.Version) deleted.Version {
	if oldest := deleted.Version(kube.OldestWatchable(refusal)); oldest > s.position {
		return min(oldest, now)
	}
	oldest := s.oldestListable(ctx, now)
	if oldest > s.position { // with no cache, a watch reaches as far as a list
		return oldest
	}
	return now
}

// oldestListable is where etcd was last compacted, or the position if that is later.
func (s *stream) oldestListable(ctx context.Context, now deleted.Version) deleted.Version {
	low, high := max(s.position, 1), now
	for try := low; low < high; try = low + (high-low)/2 {
		options := kube.RawListOptions{Namespace: s.origin.Namespace, Version: format(try), Limit: 1}
		_, err := s.client.ListRaw(ctx, s.origin.resource(), options)
		if err == nil {
			high = try
		} else {
			low = try + 1
		}
	}
	return high
}

// catchUp bridges the stretch from the position to a version with lists, since no watch shows it.
// One at its end shows which objects went, and one at its start, if the server has that, what they held.
func (s *stream) catchUp(ctx context.Context, to, now deleted.Version) error {
	missing, err := s.list(ctx, to)
	if kube.Expired(err) {
		missing, err = s.list(ctx, now)
	}
	if err != nil {
		return err
	}
	if missing > 0 && s.keepsContent() && s.position < to {
		recovered, err := s.recoverFrom(ctx, s.oldestListable(ctx, now))
		if err != nil && !kube.Expired(err) {
			s.log.Warn("the trash cannot read the past of a kind", "resource", s.origin.resource().String(), "error", err)
		}
		missing = max(missing-recovered, 0)
	}
	s.log.Warn("the trash has a gap", "resource", s.origin.resource().String(), "since", s.heard, "lost", missing)
	hole := entry{Origin: s.origin, At: to, Gap: &gap{After: min(s.position, to-1), Since: s.heard}}
	return s.resumeAt(ctx, to, func(t *transaction) error {
		t.counts.Gaps++
		t.counts.Lost += missing
		return t.add(&hole)
	})
}

// list brings the living objects up to a version, and counts those that went without leaving their content.
func (s *stream) list(ctx context.Context, at deleted.Version) (missing int, _ error) {
	w := sweep{origin: s.origin, list: time.Now().UnixNano(), at: at, since: s.heard}
	err := s.eachPage(ctx, at, false, func(t *transaction, m metadata, _ json.RawMessage) error {
		return t.listed(sighting{origin: w.origin, metadata: m, at: min(m.version(), at), content: missed}, w.list)
	}, func() {})
	if err != nil {
		return 0, err
	}
	return s.sweepAll(ctx, w)
}

func (s *stream) sweepAll(ctx context.Context, w sweep) (missing int, _ error) {
	for from := []byte{}; from != nil; {
		var part swept
		err := s.commit(ctx, func(t *transaction) (err error) {
			part, err = t.sweep(w, from)
			return err
		})
		if err != nil {
			return 0, err
		}
		missing += part.missing
		from = part.next
	}
	return missing, nil
}

func (s *stream) recoverFrom(ctx context.Context, at deleted.Version) (recovered int, _ error) {
	o, filled := s.origin, map[string]bool{} // a set, since a transaction may be repeated
	err := s.eachPage(ctx, at, true, func(t *transaction, m metadata, object json.RawMessage) error {
		did, err := t.recover(m, func() (seen sighting, err error) {
			seen = sighting{origin: o, metadata: m}
			seen.content, seen.body, err = s.seal(o, object)
			return seen, err
		})
		if did {
			filled[string(m.UID)] = true
		}
		return err
	}, func() {
		recovered += len(filled)
		clear(filled)
	})
	return recovered, err
}

// eachPage commits a transaction for each page of the list at a version, and then calls committed.
func (s *stream) eachPage(
	ctx context.Context, at deleted.Version, whole bool, each func(*transaction, metadata, json.RawMessage) error, committed func(),
) error {
	select {
	case s.lists <- struct{}{}:
		defer func() { <-s.lists }()
	case <-ctx.Done():
		return ctx.Err()
	}
	options := kube.RawListOptions{Namespace: s.origin.Namespace, Version: format(at), Limit: pageSize, Whole: whole}
	if whole {
		options.Limit = wholePageSize
	}
	for {
		page, err := kube.Retry(ctx, kube.WhileFailing, func() (kube.RawPage, error) {
			return s.client.ListRaw(ctx, s.origin.resource(), options)
		})
		if err != nil || len(page.Items) == 0 && page.Metadata.Continue == "" {
			return err
		}
		all := make([]metadata, len(page.Items))
		for i, item := range page.Items {
			all[i], err = metadataOf(item)
			if err != nil {
				return err
			}
		}
		err = s.commit(ctx, func(t *transaction) error {
			for i, m := range all {
				if m.UID == "" {
					continue
				}
				if err := each(t, m, page.Items[i]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		committed()
		options.Continue = page.Metadata.Continue
		if options.Continue == "" {
			return nil
		}
	}
}

// retire ends a kind that is no longer served. Its CRD took the objects whose end the watch did not show.
func (s *stream) retire(ctx context.Context) {
	o := s.origin
	var end deleted.Version
	err := s.commit(ctx, func(t *transaction) error {
		end = max(t.Highest, t.lastPosition(), 1)
		return nil
	})
	if err != nil {
		return
	}
	missing, err := s.sweepAll(ctx, sweep{origin: o, list: time.Now().UnixNano(), at: end, since: s.heard})
	if err != nil {
		return
	}
	if missing > 0 {
		s.log.Warn("the trash missed the last objects of a kind", "resource", o.resource().String(), "lost", missing)
	}
	_ = s.resumeAt(ctx, 0, func(t *transaction) error { // it fails only if ctx has ended
		t.counts.Lost += missing
		return t.living.DeleteBucket([]byte(o.key())) // the sweep has made it
	})
}
