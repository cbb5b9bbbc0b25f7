package trash

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// A stream records one kind, in one namespace or in all.
type stream struct {
	*Recorder
	group   string
	served  atomic.Pointer[origin] // by the latest discovery; nil if it is not
	started sync.Once
	ended   atomic.Bool

	// The rest belongs to run.
	origin       origin
	position     deleted.Version // what has been submitted, which the disk may not have yet
	heard        time.Time       // when the position was last known to be current
	failure      string
	arrival      arrival
	arrivedAfter deleted.Version
}

// errBehind ends a watch that had to wait for the disk, since its events are no longer fresh.
var errBehind = errors.New("the disk is behind")

func (s *stream) run(ctx context.Context) {
	defer s.kindsMayHaveChanged() // it may be back by now
	defer s.ended.Store(true)
	const shortest, longest = 100 * time.Millisecond, 30 * time.Second
	for pause := shortest; ; pause = min(2*pause, longest) {
		began := time.Now()
		served := s.served.Load()
		if served != nil {
			s.origin = *served
		}
		err := s.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && served == nil:
			s.retire(ctx)
			return
		case err == nil, errors.Is(err, errBehind), errors.Is(err, kube.ErrInterrupted):
		case apierrors.IsNotFound(err) && pause < time.Second:
			s.kindsMayHaveChanged()
		case pause >= time.Second || s.position == 0 && !apierrors.IsTooManyRequests(err):
			s.report(ctx, err.Error())
		}
		if time.Since(began) > longest {
			pause = shortest
		} else if errors.Is(err, kube.ErrUnreachable) {
			pause = min(pause, time.Second) // a server that comes back keeps little of its past
		}
		kube.Sleep(ctx, max(pause, kube.RetryAfter(err)))
	}
}

// report stores why the kind cannot be read, or with nothing that it can.
func (s *stream) report(ctx context.Context, failure string) {
	if (failure == "") == (s.failure == "") && s.failure != notListed && s.position != 0 {
		return
	}
	if failure != "" && (s.failure == "" || s.failure == notListed) {
		s.log.Warn("the trash cannot read a kind", "resource", s.origin.resource().String(), "error", failure)
	}
	s.failure = failure
	o := s.origin
	s.submit(ctx, change{urgent: true, apply: func(t *transaction) error {
		t.progressOf(o).Failure = failure
		return nil
	}})
}

// follow watches once, and catches up in another way if the server no longer has the position.
func (s *stream) follow(ctx context.Context) error {
	now, err := s.currentVersion(ctx)
	if err == nil && now < s.position { // or it is one server that is a moment behind another
		kube.Sleep(ctx, 6*time.Second)
		now, err = s.currentVersion(ctx)
	}
	switch {
	case err != nil:
		return err
	case s.position == 0:
		return s.start(ctx, now)
	case now < s.position:
		s.log.Warn("the cluster has gone back in time, so the trash cannot put older deletions in order with newer ones",
			"resource", s.origin.resource().String())
		return s.catchUp(ctx, now, now)
	}
	s.report(ctx, "")
	err = s.watch(ctx, now)
	if !kube.Expired(err) {
		return err
	}
	now, listErr := s.currentVersion(ctx)
	if listErr != nil {
		return listErr
	}
	return s.catchUp(ctx, s.resumable(ctx, err, now), now)
}

func (s *stream) currentVersion(ctx context.Context) (deleted.Version, error) {
	page, err := s.client.ListRaw(ctx, s.origin.resource(), kube.RawListOptions{Namespace: s.origin.Namespace, Limit: 1})
	version := deleted.ParseVersion(page.Metadata.ResourceVersion)
	if err == nil && version == 0 {
		err = errors.New("its resource versions are not numbers")
	}
	return version, err
}

func format(v deleted.Version) string { return strconv.FormatUint(uint64(v), 10) }

// watch takes the events up to backlog for old ones, which cannot be dated by their arrival.
func (s *stream) watch(ctx context.Context, backlog deleted.Version) error {
	options := kube.WatchOptions{Namespace: s.origin.Namespace, Version: format(s.position), Seconds: kube.LongWatch()}
	o, resource := s.origin, s.origin.resource()
	return s.client.WatchRaw(ctx, resource, options, s.keepsContent(), func(what watch.EventType, object []byte) error {
		m, err := metadataOf(object)
		if err != nil {
			return fmt.Errorf("decode a %s: %w", o.groupKind(), err)
		}
		now := time.Now().UTC()
		if m.version() > backlog || what == watch.Bookmark {
			s.heard = now
		}
		if m.version() <= s.position {
			return nil
		}
		c := change{apply: func(t *transaction) error {
			t.progressOf(o).Position = m.version()
			return nil
		}}
		if what != watch.Bookmark && m.UID != "" {
			seen := sighting{origin: o, metadata: m, at: m.version(), gone: what == watch.Deleted, notBefore: s.heard, notAfter: now}
			if seen.going() {
				seen.content, seen.body, err = s.seal(o, object)
			}
			if err != nil {
				return err
			}
			c = change{apply: func(t *transaction) error { return t.watched(seen) }, size: len(seen.body), urgent: seen.going()}
			if resource == kube.CRDs || resource == kube.APIServices {
				s.kindsMayHaveChanged()
			}
		}
		if !s.submit(ctx, c) {
			return ctx.Err()
		}
		s.position = m.version()
		if time.Since(now) > heartbeat {
			return errBehind
		}
		return nil
	})
}

// keepsContent is false for Secrets that cannot be encrypted, whose data is then not even asked for.
func (s *stream) keepsContent() bool {
	return s.origin.groupKind() != secretKind || len(s.recipients) > 0
}

// seal gives an object in the form in which it may be stored.
func (r *Recorder) seal(o origin, object []byte) (content, []byte, error) {
	switch {
	case o.groupKind() != secretKind:
		return plain, object, nil
	case len(r.recipients) == 0:
		return noKey, nil, nil
	}
	sealed, err := encrypt(object, r.recipients)
	return encrypted, sealed, err
}
