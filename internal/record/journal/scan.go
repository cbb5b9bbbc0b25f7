package journal

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const longestLine = 256 << 10

// A scan is one pass over a journal's files.
type scan struct {
	visit    func(Entry)
	entries  int
	skipped  int
	torn     int // of the skipped
	warnings []string
}

// filesOf accepts a folder, or one file of it.
func filesOf(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	names, err := os.ReadDir(path)
	for _, name := range names {
		if !name.IsDir() && filepath.Ext(name.Name()) == extension {
			files = append(files, filepath.Join(path, name.Name()))
		}
	}
	if err == nil && len(files) == 0 && len(names) > 0 {
		err = fmt.Errorf("%s holds no %s file", path, extension)
	}
	return files, err
}

func (s *scan) files(ctx context.Context, paths []string) error {
	for _, path := range paths {
		if err := s.file(ctx, path); err != nil && !errors.Is(err, fs.ErrNotExist) { // the writer may have just removed it
			return err
		}
	}
	return nil
}

func (s *scan) file(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	// A copy made through a Windows shell has a byte order mark.
	lines := bufio.NewReaderSize(transform.NewReader(f, unicode.BOMOverride(encoding.Nop.NewDecoder())), longestLine)
	for number := 1; ctx.Err() == nil; number++ {
		line, err := lines.ReadSlice('\n')
		var fault error
		for ; errors.Is(err, bufio.ErrBufferFull); _, err = lines.ReadSlice('\n') {
			fault = errors.New("it is too long for an entry")
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if fault == nil {
			fault = s.line(bytes.TrimSpace(line))
		}
		if fault != nil && err != nil && isTorn(line) {
			s.torn++
			fault = errors.New("it was cut off while it was written")
		}
		if fault != nil {
			s.skip(fmt.Sprintf("skipped line %d of %s: %v", number, filepath.Base(path), fault))
		}
		if err != nil {
			return nil
		}
	}
	return ctx.Err()
}

// isTorn reports the start of a JSON object that is sound as far as it goes.
func isTorn(line []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(line))
	return bytes.HasPrefix(line, []byte("{")) && errors.Is(decoder.Decode(&struct{}{}), io.ErrUnexpectedEOF)
}

func (s *scan) line(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	var e Entry
	switch err := json.Unmarshal(line, &e); {
	case e.Version > Version:
		return fmt.Errorf("it has version %d, which needs a later release of gc", e.Version)
	case err != nil:
		return fmt.Errorf("it is not an entry: %w", err)
	case !utf8.Valid(line): // which the decoder would mend in silence
		return errors.New("it is not valid UTF-8")
	case e.Version < 1 || e.Time.IsZero() || e.Step == "" || e.Step != Gap && (e.Object.UID == "" || e.Object.Name == ""):
		return errors.New("it lacks a version, a time, a step or an object's name or UID")
	}
	e.Time = e.Time.UTC()
	s.entries++
	s.visit(e)
	return nil
}

const mostWarnings = 10

func (s *scan) skip(warning string) {
	s.skipped++
	if s.skipped <= mostWarnings {
		s.warnings = append(s.warnings, warning)
	}
}
