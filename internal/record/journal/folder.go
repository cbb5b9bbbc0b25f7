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

const extension = ".jsonl"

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
	name := fmt.Sprintf("gc-%s-%s%s", now.UTC().Format("20060102T150405.000000Z"), strings.ToLower(rand.Text()[:6]), extension)
	created, err := f.create(filepath.Join(f.Dir, name))
	if err == nil {
		f.current, f.opened, f.size = created, now, 0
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
	if f.current != nil {
		if _, err := os.Stat(f.current.Name()); errors.Is(err, fs.ErrNotExist) {
			_ = f.close() // somebody removed it, so nobody could read what follows
		}
	}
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
	return bytes.Count(whole, []byte{'\n'}), err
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
	ours := regexp.MustCompile(`^gc-\d{8}T\d{6}\.\d{6}Z-[a-z2-7]{6}\.jsonl$`)
	total := f.MaxSize / filesPerLimit // for the current file, or the next
	for _, name := range slices.Backward(names) {
		path := filepath.Join(f.Dir, name.Name())
		info, gone := name.Info()
		if gone != nil || !info.Mode().IsRegular() || !ours.MatchString(name.Name()) || f.current != nil && path == f.current.Name() {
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
