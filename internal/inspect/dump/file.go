package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	sniffSize  = 8 << 10
	bufferSize = 64 << 10
)

// file is a file on disk or in an archive.
type file struct {
	name    string
	content io.Reader
	whole   *io.SectionReader // the same content, if it can be read out of order
	named   bool              // by the user, who therefore expects objects in it
	depth   int               // archives around it
	gzipped int               // layers taken off it
}

// extension looks through that of a compression.
func extension(name string) string {
	name = strings.ToLower(name)
	if ext := path.Ext(name); slices.Contains([]string{".gz", ".xz", ".zst", ".bz2"}, ext) {
		name = strings.TrimSuffix(name, ext)
	}
	return path.Ext(name)
}

// isClutter knows by name the files that hold no objects, however much they may look it.
func isClutter(name string) bool {
	base := path.Base(filepath.ToSlash(name))
	return extension(name) == ".log" || base == "logs.txt" || strings.HasPrefix(base, "._") || // a macOS resource fork
		slices.Contains([]string{".md", ".html"}, extension(name))
}

// readFile goes by the content, since names mislead.
func (r *reader) readFile(f file) error {
	if r.Files+r.Skipped >= r.budget.files {
		return &Error{File: f.name, Err: fmt.Errorf("the input has more than the limit of %d files", r.budget.files)}
	}
	content := bufio.NewReaderSize(f.content, sniffSize)
	head, err := peek(content)
	if err != nil {
		return located(err, f.name, 0)
	}
	f.content = content
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		err = r.readGzip(f)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		err = r.readZip(f)
	case len(head) > 262 && string(head[257:262]) == "ustar" && bytes.IndexByte(head[:257], 0) >= 0:
		err = r.readTar(f)
	case unsupported(head) != "":
		err = fmt.Errorf("%s compression is not supported: unpack it first", unsupported(head))
	default:
		err = r.readText(f, head)
	}
	return located(err, f.name, 0)
}

func peek(content *bufio.Reader) ([]byte, error) {
	head, err := content.Peek(sniffSize)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

func unsupported(head []byte) string {
	if len(head) > 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY" { // the level lies between
		return "bzip2"
	}
	for magic, format := range map[string]string{"\xfd7zXZ\x00": "xz", "\x28\xb5\x2f\xfd": "zstd", "7z\xbc\xaf": "7z"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return format
		}
	}
	return ""
}

func (r *reader) tooDeep() error {
	return fmt.Errorf("archives are nested deeper than the limit of %d", r.budget.archives)
}

func (r *reader) readGzip(f file) error {
	f.gzipped++
	if f.gzipped > r.budget.archives {
		return r.tooDeep()
	}
	plain, err := gzip.NewReader(f.content)
	if err != nil {
		return err
	}
	f.content, f.whole = r.budget.unpacking(r.ctx, plain), nil
	if err := r.readFile(f); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, f.content) // the checksum is at the end
	return err
}

func (r *reader) readTar(f file) error {
	if f.depth == r.budget.archives {
		return r.tooDeep()
	}
	content := &exhaustible{from: f.content}
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			if content.exhausted { // a whole archive ends at its mark, before the input does
				r.mayBeCut(f.name + " lacks the end mark of a tar archive")
			}
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // nothing is written, so any path will do
			return err
		case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag != tar.TypeReg || isClutter(header.Name):
			r.Skipped++
		default:
			if err := r.readFile(f.entry(header.Name, archive)); err != nil {
				return err
			}
		}
	}
}

// exhaustible notes that more was asked of it than it had.
type exhaustible struct {
	from      io.Reader
	exhausted bool
}

func (e *exhaustible) Read(p []byte) (int, error) {
	n, err := e.from.Read(p)
	e.exhausted = e.exhausted || n < len(p) && errors.Is(err, io.EOF)
	return n, err
}

func (f file) entry(name string, content io.Reader) file {
	return file{name: f.name + "!" + name, content: content, depth: f.depth + 1}
}

func (r *reader) readZip(f file) error {
	if f.depth == r.budget.archives {
		return r.tooDeep()
	}
	if f.whole != nil {
		r.budget.read += f.whole.Size()
	} else {
		data, err := io.ReadAll(io.LimitReader(f.content, r.budget.zipInRAM+1))
		if err != nil {
			return err
		}
		if int64(len(data)) > r.budget.zipInRAM {
			return fmt.Errorf("a zip file that is piped or inside an archive is larger than the limit of %s: pass it as a file",
				size(r.budget.zipInRAM))
		}
		f.whole = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	archive, err := zip.NewReader(f.whole, f.whole.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, entry := range archive.File {
		switch {
		case entry.Mode().IsDir():
		case !entry.Mode().IsRegular() || isClutter(entry.Name):
			r.Skipped++
		default:
			if err := r.readZipEntry(f, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) readZipEntry(archive file, entry *zip.File) error {
	content, err := entry.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", entry.Name, err)
	}
	defer content.Close()
	return r.readFile(archive.entry(entry.Name, r.budget.unpacking(r.ctx, content)))
}
