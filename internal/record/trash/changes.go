package trash

import (
	"bytes"
	"encoding/json"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// A sighting is one state of an object.
type sighting struct {
	origin   origin
	metadata metadata
	at       deleted.Version
	gone     bool
	// content and body are set if the object is terminating or gone.
	content content
	body    []byte
	// It came about between these times.
	notBefore, notAfter time.Time
}

func (s sighting) going() bool { return s.gone || s.metadata.Deleted != nil }

func (t *transaction) livingOf(o origin) (*bolt.Bucket, error) {
	return t.living.CreateBucketIfNotExists([]byte(o.key()))
}

// watched takes in an event, and moves the position past it.
func (t *transaction) watched(s sighting) error {
	t.progressOf(s.origin).Position = s.at
	bucket, before, err := t.before(s)
	if err != nil {
		return err
	}
	// A watch may begin before the list that went ahead of it.
	news := before == nil || before.Metadata.version() < s.at
	relinked := news && (before == nil || !before.Metadata.sameOwners(s.metadata))
	if relinked {
		if err := t.keepUnlinks(before, s); err != nil {
			return err
		}
	}
	if s.gone {
		err = bucket.Delete(s.metadata.key())
	} else if relinked {
		err = putJSON(bucket, s.metadata.key(), living{Metadata: s.metadata})
	}
	if err != nil || !s.going() {
		return err
	}
	return t.keepDeletion(s)
}

// listed takes in an item of a list. A sweep follows the last.
func (t *transaction) listed(s sighting, list int64) error {
	bucket, before, err := t.before(s)
	if err != nil {
		return err
	}
	if err := t.keepUnlinks(before, s); err != nil {
		return err
	}
	if err := putJSON(bucket, s.metadata.key(), living{Metadata: s.metadata, Listed: list}); err != nil || !s.going() {
		return err
	}
	return t.keepDeletion(s) // its next event brings the content, but would date the deletion too late
}

// before returns nil for an object that is new.
func (t *transaction) before(s sighting) (*bolt.Bucket, *living, error) {
	bucket, err := t.livingOf(s.origin)
	if err != nil {
		return nil, nil, err
	}
	value := bucket.Get(s.metadata.key())
	if value == nil {
		return bucket, nil, nil
	}
	before := &living{}
	return bucket, before, json.Unmarshal(value, before)
}

func (t *transaction) keepUnlinks(before *living, s sighting) error {
	if before == nil || before.Metadata.sameOwners(s.metadata) {
		return nil
	}
	for _, unlink := range deleted.Unlinks(before.Metadata.outline(s.origin), s.metadata.outline(s.origin), s.at) {
		if err := t.add(&entry{Origin: s.origin, At: s.at, Metadata: s.metadata, Unlink: &unlink.Reference}); err != nil {
			return err
		}
	}
	return nil
}

// keepDeletion keeps the first whole state since the deletion began: later ones lack finalizers, and what those cleaned up.
func (t *transaction) keepDeletion(s sighting) error {
	var tracker deleted.Tracker
	if outline := s.metadata.outline(s.origin); s.gone {
		tracker.Went(outline, s.at)
	} else {
		tracker.Saw(outline, s.at)
	}
	seen := tracker.Record.Objects[0]
	if seen.NotAfter.IsZero() {
		seen.NotBefore, seen.NotAfter = s.notBefore, s.notAfter
	}
	key, e, err := t.find(s.metadata.UID)
	if err != nil {
		return err
	}
	if e == nil {
		e = &entry{Origin: s.origin, At: s.at, Metadata: s.metadata, Deletion: &deletion{
			Content: missed, NotBefore: seen.NotBefore, NotAfter: seen.NotAfter,
		}}
	}
	before := *e.Deletion
	earlier := s.at < e.At
	e.At = min(e.At, s.at)
	e.Deletion.Orphaned = before.Orphaned || seen.Orphaned
	if s.gone {
		e.Deletion.Ended = s.at
	}
	t.fill(e, s)
	switch {
	case key == nil:
		return t.add(e)
	case earlier || *e.Deletion != before:
		return t.put(key, e)
	}
	return nil
}

// fill reports whether the sighting had the content that the entry lacked.
func (t *transaction) fill(e *entry, s sighting) bool {
	if e.Deletion.Content != missed || s.content == missed {
		return false
	}
	e.Origin, e.Metadata = s.origin, s.metadata
	e.Deletion.Content, e.body = s.content, s.body
	if s.content != noKey {
		t.counts.Kept++
	}
	return true
}

// A sweep finds the objects that a list no longer has. It takes several transactions, whose memory is bounded.
type sweep struct {
	origin origin
	list   int64
	at     deleted.Version
	since  time.Time
}

// swept is what one transaction of a sweep did.
type swept struct {
	next    []byte // nil at the end
	missing int    // the objects whose content the trash lacks
}

func (t *transaction) sweep(w sweep, from []byte) (result swept, _ error) {
	bucket, err := t.livingOf(w.origin)
	if err != nil {
		return result, err
	}
	var vanished []metadata
	cursor := bucket.Cursor()
	key, value := cursor.Seek(from)
	for looked := 0; key != nil && looked < 5*pageSize; looked++ {
		var l living
		if err := json.Unmarshal(value, &l); err != nil {
			return result, err
		}
		if l.Listed != w.list {
			vanished = append(vanished, l.Metadata)
		}
		key, value = cursor.Next()
	}
	result.next = bytes.Clone(key)
	for _, m := range vanished {
		_, e, err := t.find(m.UID)
		if err != nil {
			return result, err
		}
		if e == nil || e.Deletion.Content == missed {
			result.missing++
		}
		end := sighting{origin: w.origin, metadata: m, at: w.at, gone: true, content: missed, notBefore: w.since, notAfter: t.now}
		if err := t.keepDeletion(end); err != nil {
			return result, err
		}
		if err := bucket.Delete(m.key()); err != nil {
			return result, err
		}
	}
	return result, nil
}

// recover gives an object that went unseen the state that an old list has of it, and reports whether it did.
func (t *transaction) recover(m metadata, sight func() (sighting, error)) (bool, error) {
	key, e, err := t.find(m.UID)
	if err != nil || e == nil || e.Deletion.Content != missed || e.Deletion.Ended == 0 {
		return false, err
	}
	s, err := sight()
	if err != nil || !t.fill(e, s) {
		return false, err
	}
	return true, t.put(key, e)
}
