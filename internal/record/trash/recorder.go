package trash

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"filippo.io/age"
	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	// commitDelay gathers a cascade's deletions into few transactions.
	commitDelay = 250 * time.Millisecond
	// heartbeat is how often a recorder writes although nothing was deleted, and silence when it is taken to have stopped.
	heartbeat = 5 * time.Second
	silence   = 6 * heartbeat
	// lull is how long nothing must have been deleted for the cascades to count as over.
	lull = time.Second
	// largestBatch bounds the memory, in bytes. Beyond it the watches wait for the disk.
	largestBatch = 4 << 20
)

var (
	errNotYet       = errors.New("the trash is not recording yet")
	errNotRecording = errors.New("the trash is not recording")
)

// Counts is what a recorder has done since it was opened.
type Counts struct {
	Kept    int // objects
	Lost    int // objects that went unseen, and whose content the server no longer had
	Evicted int // objects that were removed for the limit of size
	Gaps    int
	entries int
}

// Status is a recorder's state in a few numbers.
type Status struct {
	Counts
	Size       int64
	Unreadable int   // watches that fail
	Failure    error // why nothing is being recorded
}

// Recorder fills a trash. Of the recorders that share a folder one records, and the others
// wait to go on from its positions. Make it with Open. It is safe for concurrent use.
type Recorder struct {
	options    Options
	store      store
	client     *kube.Raw
	recipients []age.Recipient
	log        *slog.Logger
	changes    chan change
	lists      chan struct{} // held during a list, since a page takes memory
	rediscover chan struct{}

	mu     sync.Mutex
	status Status
}

// A change is a part of a transaction. It is applied again if that fails.
type change struct {
	apply  func(*transaction) error
	size   int
	urgent bool
	done   chan struct{} // if not nil, somebody waits for it
}

// Open makes the folder if need be, and refuses a file that it cannot use. It sends nothing.
func Open(config *rest.Config, options Options, log *slog.Logger) (*Recorder, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	r := &Recorder{
		options: options, store: store(options.Dir), log: log, status: Status{Failure: errNotYet},
		changes: make(chan change), lists: make(chan struct{}, 4), rediscover: make(chan struct{}, 1),
	}
	var keyErr, clientErr error
	r.recipients, keyErr = parseRecipients(options.Recipients)
	r.client, clientErr = kube.NewRaw(config)
	if err := errors.Join(keyErr, clientErr); err != nil {
		return nil, err
	}
	// A full disk may pass, and must not keep a collector from starting.
	if err := r.check(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return nil, fmt.Errorf("open the trash: %w", err)
	}
	if len(r.recipients) == 0 {
		log.Warn("the trash keeps only the names of Secrets, since there is no --trash-recipient to encrypt them to")
	}
	return r, nil
}

func (r *Recorder) lockPath() string { return filepath.Join(r.options.Dir, "recorder.lock") }

func (r *Recorder) check() error {
	if err := os.MkdirAll(r.options.Dir, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(r.lockPath(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := lock.Close(); err != nil {
		return err
	}
	if err := r.store.view(func(*transaction) error { return nil }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Status is cheap enough to call before every write.
func (r *Recorder) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// Failure is nil while deletions are being recorded, by this process or by another that shares the folder.
func (r *Recorder) Failure() error { return r.Status().Failure }

// Run records until ctx ends. It waits for a server or a disk that fails.
func (r *Recorder) Run(ctx context.Context) {
	defer r.client.Close()
	for ctx.Err() == nil {
		err := r.takeTurn(ctx)
		if ctx.Err() == nil {
			r.note(err)
			kube.Sleep(ctx, time.Second)
		}
	}
}

// takeTurn records if no other process does, and otherwise says how that one is doing.
func (r *Recorder) takeTurn(ctx context.Context) error {
	if err := os.MkdirAll(r.options.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(r.lockPath(), flock.SetPermissions(0o600), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	ours, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !ours {
		return r.store.view(func(t *transaction) error {
			r.noteState(t.state, Counts{})
			if t.stale() {
				return errors.New("the process that holds the trash is not writing it")
			}
			return nil
		})
	}
	defer lock.Close()
	if err := r.store.create(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var committer wait.Group
	defer committer.Wait()
	committer.Start(func() { cancel(r.commitChanges(ctx)) })
	cancel(r.followKinds(ctx))
	return context.Cause(ctx)
}

func (s state) stale() bool { return s.Stopped || time.Since(s.Written) > silence }

// submit reports false if ctx ends first.
func (r *Recorder) submit(ctx context.Context, c change) bool {
	select {
	case r.changes <- c:
		return true
	case <-ctx.Done():
		return false
	}
}

// commit returns once the change is on disk.
func (r *Recorder) commit(ctx context.Context, apply func(*transaction) error) error {
	c := change{apply: apply, done: make(chan struct{})}
	if !r.submit(ctx, c) {
		return ctx.Err()
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitChanges keeps a batch that fails until the disk takes it. Meanwhile the watches
// wait, and the server keeps their changes. It ends early only if the file is gone.
func (r *Recorder) commitChanges(ctx context.Context) error {
	var lastEntry time.Time
	for begun := false; ctx.Err() == nil; begun = true {
		batch := r.gather(ctx)
		for !begun && len(batch) == 0 { // a heartbeat would claim what has not begun
			if ctx.Err() != nil {
				return nil
			}
			batch = r.gather(ctx)
		}
		for {
			err := r.write(batch, &lastEntry, ctx.Err() != nil)
			if errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if err == nil {
				break
			}
			r.note(err)
			if !kube.Sleep(ctx, time.Second) {
				return nil
			}
		}
	}
	return r.write(nil, &lastEntry, true)
}

// gather waits until a transaction is due.
func (r *Recorder) gather(ctx context.Context) (batch []change) {
	due := time.NewTimer(heartbeat)
	defer due.Stop()
	wait, size := heartbeat, 0
	hurry := func(to time.Duration) {
		if to < wait {
			wait = to
			due.Reset(to)
		}
	}
	for size < largestBatch {
		select {
		case c := <-r.changes:
			const overhead = 1 << 10
			batch = append(batch, c)
			size += c.size + overhead
			if c.done != nil {
				hurry(5 * time.Millisecond)
			} else if c.urgent {
				hurry(commitDelay)
			}
		case <-due.C:
			return batch
		case <-ctx.Done():
			return batch
		}
	}
	return batch
}

func (r *Recorder) write(batch []change, lastEntry *time.Time, last bool) error {
	var written *transaction
	err := r.store.update(func(t *transaction) error {
		written = t
		if t.now.Sub(*lastEntry) > lull && !lastEntry.IsZero() {
			t.Settled = t.Highest
		}
		for _, c := range batch {
			if err := c.apply(t); err != nil {
				return err
			}
		}
		t.Written, t.Stopped = t.now, last
		return t.prune(r.options.MaxSize, r.options.MaxAge)
	})
	if err != nil {
		return err
	}
	if written.counts.entries > 0 || lastEntry.IsZero() {
		*lastEntry = written.now
	}
	r.noteState(written.state, written.counts)
	if !written.starting() {
		r.note(nil)
	}
	for _, c := range batch {
		if c.done != nil {
			close(c.done)
		}
	}
	return nil
}

func (r *Recorder) noteState(s state, more Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.Kept += more.Kept
	r.status.Lost += more.Lost
	r.status.Evicted += more.Evicted
	r.status.Gaps += more.Gaps
	r.status.Size = s.Size
	r.status.Unreadable = 0
	for _, p := range s.Streams {
		if p.Failure != "" && p.Failure != notListed {
			r.status.Unreadable++
		}
	}
}

func (r *Recorder) note(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch before := r.status.Failure; {
	case err == nil && before != nil:
		r.log.Info("the trash is recording", "folder", r.options.Dir)
	case err == nil:
	case before == nil || !errors.Is(before, errNotRecording) || errors.Is(err, errUnusable) && !errors.Is(before, errUnusable):
		r.log.Warn("the trash is not recording, and will keep trying", "error", err)
	}
	r.status.Failure = nil
	if err != nil {
		r.status.Failure = fmt.Errorf("%w: %w", errNotRecording, err)
	}
}
