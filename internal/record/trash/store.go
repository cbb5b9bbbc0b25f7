package trash

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	"k8s.io/apimachinery/pkg/types"
)

const (
	fileName = "trash.db"
	// lockPatience is how long one process waits for another's transaction.
	lockPatience = 30 * time.Second
)

var (
	stateBucket   = []byte("state")   // has the one key "state"
	entriesBucket = []byte("entries") // by sequence number
	uidsBucket    = []byte("uids")    // the sequence number of each deleted object
	livingBucket  = []byte("living")  // a bucket for each origin
)

// errUnusable marks a file that no retry will mend.
var errUnusable = errors.New("cannot use the trash")

// A store is a trash's folder. Its file is open only during a transaction: bbolt locks
// the file while it is open, and `gc undo` must be able to read beside a recorder.
type store string

func (s store) path() string { return filepath.Join(string(s), fileName) }

// A transaction is good only during the call that it is passed to.
type transaction struct {
	state
	entries, uids, living *bolt.Bucket
	now                   time.Time
	counts                Counts
}

func (s store) view(look func(*transaction) error) error {
	return s.with(true, func(db *bolt.DB) error {
		return db.View(func(tx *bolt.Tx) error {
			t, err := s.begin(tx)
			if err != nil {
				return err
			}
			return look(t)
		})
	})
}

func (s store) update(change func(*transaction) error) error {
	return s.with(false, func(db *bolt.DB) error {
		return db.Update(func(tx *bolt.Tx) error {
			t, err := s.begin(tx)
			if err != nil {
				return err
			}
			t.entries.FillPercent = 1 // they are only appended
			if err := change(t); err != nil {
				return err
			}
			return putJSON(tx.Bucket(stateBucket), stateBucket, t.state)
		})
	})
}

func (s store) with(readOnly bool, use func(*bolt.DB) error) (err error) {
	var file *os.File
	// bbolt meets a damaged page with a panic, and a file that was cut short with a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		fault := recover()
		if fault != nil {
			_ = file.Close() // if bbolt has not
			err = s.damaged(fault)
		}
	}()
	db, err := bolt.Open(s.path(), 0o600, &bolt.Options{
		ReadOnly: readOnly, Timeout: lockPatience,
		OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(path, flag&^os.O_CREATE, mode)
			return file, err
		},
	})
	switch {
	case errors.Is(err, bolt.ErrTimeout):
		return fmt.Errorf("another process has held %s for %s", s.path(), lockPatience)
	case errors.As(err, new(*fs.PathError)):
		return err
	case err != nil:
		return s.damaged(err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

func (s store) damaged(cause any) error {
	return fmt.Errorf("%w: %s is damaged, or is not a trash: %v", errUnusable, s.path(), cause)
}

func (s store) begin(tx *bolt.Tx) (*transaction, error) {
	t := &transaction{
		entries: tx.Bucket(entriesBucket), uids: tx.Bucket(uidsBucket), living: tx.Bucket(livingBucket), now: time.Now().UTC(),
	}
	if tx.Bucket(stateBucket) == nil {
		return nil, s.damaged("it has no state")
	}
	switch err := json.Unmarshal(tx.Bucket(stateBucket).Get(stateBucket), &t.state); {
	case t.Version > formatVersion:
		return nil, fmt.Errorf("%w: %s has version %d, which needs a later release of gc", errUnusable, s.path(), t.Version)
	case err != nil:
		return nil, s.damaged(err)
	case t.Version < 1 || t.Streams == nil || t.entries == nil || t.uids == nil || t.living == nil:
		return nil, s.damaged("a part of it is missing")
	}
	return t, nil
}

// create makes the file, unless it is there. It does so under another name, since a full disk could leave half of one.
func (s store) create() error {
	if _, err := os.Stat(s.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temporary := s.path() + ".new"
	_ = os.Remove(temporary) // what a crash left
	db, err := bolt.Open(temporary, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{stateBucket, entriesBucket, uidsBucket, livingBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return putJSON(tx.Bucket(stateBucket), stateBucket, state{Version: formatVersion, Streams: map[string]*progress{}})
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, s.path())
}

func putJSON[Value state | living](bucket *bolt.Bucket, key []byte, value Value) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, data)
}

func (t *transaction) progressOf(o origin) *progress {
	if t.Streams[o.key()] == nil {
		t.Streams[o.key()] = &progress{Origin: o}
	}
	return t.Streams[o.key()]
}

// add appends an entry.
func (t *transaction) add(e *entry) error {
	sequence, err := t.entries.NextSequence()
	if err != nil {
		return err
	}
	key := binary.BigEndian.AppendUint64(nil, sequence)
	e.Kept = t.now
	t.Highest = max(t.Highest, e.At)
	t.counts.entries++
	if e.Deletion != nil {
		if err := t.uids.Put([]byte(e.Metadata.UID), key); err != nil {
			return err
		}
	}
	return t.put(key, e)
}

func (t *transaction) put(key []byte, e *entry) error {
	value, err := e.encode()
	if err != nil {
		return err
	}
	t.Size += int64(len(value) - len(t.entries.Get(key)))
	return t.entries.Put(key, value)
}

// find returns nil for an object that the trash does not have.
func (t *transaction) find(uid types.UID) (key []byte, _ *entry, _ error) {
	key = t.uids.Get([]byte(uid))
	if key == nil {
		return nil, nil, nil
	}
	e, err := decodeEntry(t.entries.Get(key))
	return key, e, err
}

// prune removes the oldest entries beyond the limits, and notes that the trash no longer reaches back to them.
func (t *transaction) prune(maxSize int64, maxAge time.Duration) error {
	const mostAtOnce = 20_000 // a transaction's changes are in memory
	var keys [][]byte
	cursor := t.entries.Cursor()
	for key, value := cursor.First(); key != nil && len(keys) < mostAtOnce; key, value = cursor.Next() {
		e, err := decodeEntry(value)
		if err != nil {
			return err
		}
		aged := t.now.Sub(e.Kept) > maxAge
		if !aged && t.Size <= maxSize {
			break
		}
		keys = append(keys, key)
		t.Size -= int64(len(value))
		p := t.progressOf(e.Origin)
		p.Floor = max(p.Floor, e.At)
		if e.Deletion == nil {
			continue
		}
		if !aged {
			t.counts.Evicted++
		}
		if err := t.uids.Delete([]byte(e.Metadata.UID)); err != nil {
			return err
		}
	}
	for _, key := range keys {
		if err := t.entries.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
