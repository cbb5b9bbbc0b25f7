package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/cascadegc/cascadegc/collector"
)

const (
	// mostWaiting bounds the entries that wait for a slow or full disk.
	mostWaiting  = 1 << 16
	largestWrite = 256 << 10
	// filesRemoved is the reason of a gap.
	filesRemoved = "the journal's files were removed"
)

// Writer appends to a journal. Make one with Open. It is safe for concurrent use.
type Writer struct {
	log  *slog.Logger
	wake chan struct{}
	stop context.CancelFunc
	done chan struct{}

	// The writing goroutine's.
	folder  folder
	failure error

	mu      sync.Mutex
	memory  *memory
	waiting []Entry
	room    int   // for so many to wait
	gap     Entry // for those that were dropped since the last that waits
	lost    int
}

// Open starts a new file in the folder, which it makes if need be. Pass Record
// as the collector's OnRecord, and call Close once the collector has stopped.
func Open(options Options, log *slog.Logger) (*Writer, error) {
	return open(folder{Options: options, create: createFile}, log)
}

func open(f folder, log *slog.Logger) (*Writer, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	// A full disk may pass, and must not keep a collector from starting.
	if err := f.open(); err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &Writer{log: log, wake: make(chan struct{}, 1), stop: stop, done: make(chan struct{}), folder: f}
	w.memory, w.room = newMemory(time.Now()), mostWaiting
	go w.run(ctx)
	return w, nil
}

// Record takes in what the collector did or saw. It never waits for the disk.
func (w *Writer) Record(r collector.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch e, worthLine := w.memory.explain(r); {
	case !worthLine:
		return
	case len(w.waiting) >= w.room:
		w.lost++
		w.gap = Entry{Version: Version, Time: e.Time, Step: Gap, Lost: w.gap.Lost + 1}
	default:
		w.waiting = append(w.waiting, e)
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Lost counts the entries that were dropped because the disk was slow or full, or that went with the current file.
func (w *Writer) Lost() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}

// Close writes what is waiting. It gives up on a disk that does not answer.
func (w *Writer) Close() error {
	const patience = 5 * time.Second
	w.stop()
	select {
	case <-w.done:
	case <-time.After(patience):
		return fmt.Errorf("close the journal: the disk has not answered in %s", patience)
	}
	if w.failure != nil {
		return fmt.Errorf("write the journal's last entries: %w", w.failure)
	}
	return nil
}

func (w *Writer) run(ctx context.Context) {
	defer close(w.done)
	seconds, minutes := time.NewTicker(time.Second), time.NewTicker(time.Minute)
	defer seconds.Stop()
	defer minutes.Stop()
	w.tidy(w.folder.prune())
	for {
		wake := w.wake
		if w.failure != nil {
			wake = nil // a failing disk is tried once a second
		}
		select {
		case <-ctx.Done():
			w.failure = errors.Join(w.drain(), w.folder.close())
			return
		case <-wake:
		case <-seconds.C:
			w.tidy(w.folder.sync())
		case now := <-minutes.C:
			w.tidy(w.folder.prune())
			w.mu.Lock()
			w.memory.age(now)
			w.mu.Unlock()
		}
		w.note(w.drain())
	}
}

// drain writes until nothing waits, or a write fails.
func (w *Writer) drain() error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for written := 0; ; lines.Reset() {
		w.noteRemoval()
		w.tidy(w.folder.rotate())
		batch := w.advance(written)
		if len(batch) == 0 {
			return nil
		}
		for _, e := range batch {
			if err := encoder.Encode(e); err != nil {
				return err
			}
			if int64(lines.Len()) >= min(w.folder.room(), largestWrite) {
				break
			}
		}
		var err error
		written, err = w.folder.append(lines.Bytes())
		if err != nil {
			w.advance(written)
			return err
		}
	}
}

func (w *Writer) noteRemoval() {
	lost, removed := w.folder.dropIfRemoved()
	if !removed {
		return
	}
	w.log.Warn(filesRemoved+", and their entries are lost; it starts again", "folder", w.folder.Dir)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lost += lost
	w.waiting = append(w.waiting, Entry{Version: Version, Time: time.Now().UTC(), Step: Gap, Lost: lost, Reason: filesRemoved})
}

// advance drops the entries that were written, and returns the rest.
func (w *Writer) advance(written int) []Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = w.waiting[written:]
	if len(w.waiting) == 0 {
		w.waiting = nil
	}
	if written > 0 && w.gap.Lost > 0 {
		w.waiting, w.gap = append(w.waiting, w.gap), Entry{}
	}
	return w.waiting
}

func (w *Writer) note(err error) {
	if err != nil && w.failure == nil {
		w.log.Warn("cannot write the journal, and will keep trying; collection goes on", "error", err)
	} else if err == nil && w.failure != nil {
		w.log.Info("can write the journal again")
	}
	w.failure = err
}

func (w *Writer) tidy(err error) {
	if err != nil && w.failure == nil {
		w.log.Warn("cannot look after the journal's files", "error", err)
	}
}
