package journal

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	extension  = ".jsonl"
	nameLayout = "20060102T150405.000000Z"
)

var fileName = regexp.MustCompile(`^gc-(\d{8}T\d{6}\.\d{6}Z)-[a-z2-7]{6}\.jsonl$`)

// started is when the oldest of the files was opened, by their names.
func started(paths []string) (first time.Time) {
	for _, path := range paths {
		if match := fileName.FindStringSubmatch(filepath.Base(path)); match != nil {
			opened, _ := time.Parse(nameLayout, match[1]) // else it is zero
			first = earliest(first, opened)
		}
	}
	return first
}

// file is the part of os.File that a folder uses.
type file interface {
	io.WriteCloser
	Name() string
	Sync() error
	Truncate(size int64) error
}

// A folder appends to the newest of its files. It never opens an old one, so a
// line that a crash tore stays the last, and two writers may share a folder.
type folder struct {
	Options
	create func(path string) (file, error)

	current  file // nil until there is something to write
	opened   time.Time
	size     int64
	lines    int
	unsynced bool
}

func createFile(path string) (file, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o640)
}

func (f *folder) open() error {
	if err := os.MkdirAll(f.Dir, 0o750); err != nil {
		return err
	}
	now := time.Now()
	name := fmt.Sprintf("gc-%s-%s%s", now.UTC().Format(nameLayout), strings.ToLower(rand.Text()[:6]), extension)
	created, err := f.create(filepath.Join(f.Dir, name))
	if err == nil {
		f.current, f.opened, f.size, f.lines = created, now, 0, 0
	}
	return err
}

// room is how many more bytes the current file should take.
func (f *folder) room() int64 {
	if f.current == nil {
		return f.MaxSize / filesPerLimit
	}
	return f.MaxSize/filesPerLimit - f.size
}

// append writes whole lines, and says how many. It leaves no part of one.
func (f *folder) append(lines []byte) (int, error) {
	if f.current == nil {
		if err := f.open(); err != nil {
			return 0, err
		}
	}
	written, err := f.current.Write(lines)
	whole := lines[:bytes.LastIndexByte(lines[:written], '\n')+1]
	f.size, f.unsynced = f.size+int64(len(whole)), true
	if len(whole) < written && f.current.Truncate(f.size) != nil {
		err = errors.Join(err, f.close())
	}
	count := bytes.Count(whole, []byte{'\n'})
	f.lines += count
	return count, err
}

// dropIfRemoved gives up a file that somebody has removed, since nobody could read what follows.
// It reports whether entries may have gone with it, and how many did for sure.
func (f *folder) dropIfRemoved() (lost int, removed bool) {
	if f.current == nil {
		return 0, false
	}
	if _, err := os.Stat(f.current.Name()); err == nil {
		return 0, false
	}
	_ = f.close()            // its content is lost anyway
	_, err := os.Stat(f.Dir) // another writer may prune an empty file
	return f.lines, f.lines > 0 || err != nil
}

// rotate ends a file that is large or old enough.
func (f *folder) rotate() error {
	if f.current == nil || f.size == 0 || f.room() > 0 && time.Since(f.opened) < f.MaxAge/filesPerLimit {
		return nil
	}
	return errors.Join(f.close(), f.prune())
}

func (f *folder) sync() error {
	if f.current == nil || !f.unsynced {
		return nil
	}
	f.unsynced = false
	return f.current.Sync()
}

func (f *folder) close() error {
	if f.current == nil {
		return nil
	}
	err := errors.Join(f.sync(), f.current.Close())
	if f.size == 0 {
		_ = os.Remove(f.current.Name()) // an empty file does no harm
	}
	f.current = nil
	return err
}

// prune removes the files beyond the limits, and only those that a writer named.
func (f *folder) prune() error {
	names, err := os.ReadDir(f.Dir)
	total := f.MaxSize / filesPerLimit // for the current file, or the next
	for _, name := range slices.Backward(names) {
		path := filepath.Join(f.Dir, name.Name())
		info, gone := name.Info()
		current := f.current != nil && path == f.current.Name()
		if gone != nil || !info.Mode().IsRegular() || !fileName.MatchString(name.Name()) || current {
			continue
		}
		total += info.Size()
		if total > f.MaxSize || time.Since(info.ModTime()) > f.MaxAge {
			if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}
