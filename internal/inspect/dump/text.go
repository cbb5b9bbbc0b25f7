package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

type format uint8

const (
	noObjects format = iota
	jsonFormat
	yamlFormat
)

func (r *reader) readText(f file, head []byte) error {
	if r.buffer == nil {
		r.buffer = bufio.NewReaderSize(nil, bufferSize)
	}
	r.buffer.Reset(asUTF8(f.content, head))
	head, err := peek(r.buffer)
	if err != nil {
		return err
	}

	r.file, r.found, r.strays = f.name, false, 0
	text := &withoutLogs{from: r.buffer}
	switch formatOf(f, bytes.TrimPrefix(head, []byte(byteOrderMark))) {
	case jsonFormat:
		err = r.readJSON(text, 1)
	case yamlFormat:
		err = r.readYAML(text)
	case noObjects:
	}
	if text.inLog {
		r.mayBeCut(f.name + " ends inside a Pod's log")
	}
	if r.found {
		r.Files++
	} else {
		r.Skipped++
	}
	if r.Progress != nil {
		r.Progress(r.Files+r.Skipped, r.inv.Graph.Len())
	}
	return err
}

// asUTF8 decodes UTF-16, which PowerShell's > writes. Without a mark, the zero
// bytes of the first ASCII characters give it away.
func asUTF8(content io.Reader, head []byte) io.Reader {
	if len(head) < 4 {
		return content
	}
	order := unicode.LittleEndian
	switch {
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		order = unicode.BigEndian
	default:
		return content
	}
	return transform.NewReader(content, unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder())
}

// formatOf decides how to parse a file. One that its name or its user declares
// to be a dump must parse, and any other only if it looks like one.
func formatOf(f file, head []byte) format {
	ext := extension(f.name)
	declared := f.named || slices.Contains([]string{".json", ".jsonl", ".ndjson", ".yaml", ".yml"}, ext)
	start := bytes.TrimLeft(head, " \t\r\n")
	inner := bytes.TrimLeft(start, "[{ \t\r\n")
	opensJSON := len(inner) < len(start) && (len(inner) == 0 || bytes.ContainsAny(inner[:1], `"]}`))
	switch {
	case opensJSON && (declared || containsAny(head, `"apiVersion"`, `"metadata"`)):
		return jsonFormat
	case containsAny(append([]byte("\n"), head...), "\napiVersion:", "\nitems:", "\nmetadata:", "\n- apiVersion:", "\n- metadata:"):
		return yamlFormat
	case ext == ".json":
		return jsonFormat
	case declared:
		return yamlFormat
	}
	return noObjects
}

func containsAny(text []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return bytes.Contains(text, []byte(part)) })
}

// What kubectl cluster-info dump writes between its lists.
const (
	logStart = "==== START logs for "
	logEnd   = "==== END logs for "
	farewell = "Cluster info dumped to "
)

// withoutLogs blanks those lines, and so keeps the numbers of the others.
type withoutLogs struct {
	from    *bufio.Reader
	pending []byte
	err     error
	midLine bool
	blank   bool // the present line
	inLog   bool
	logTail []byte // the end marker follows a log's last line directly, and may straddle two reads
}

func (w *withoutLogs) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if len(w.pending) == 0 {
			if w.err != nil {
				break
			}
			w.next()
		}
		copied := copy(p[n:], w.pending)
		w.pending, n = w.pending[copied:], n+copied
	}
	if n == 0 {
		return 0, w.err
	}
	return n, nil
}

// next takes a line, or as much of one as the buffer holds.
func (w *withoutLogs) next() {
	part, err := w.from.ReadSlice('\n')
	if !w.midLine {
		part = bytes.TrimPrefix(part, []byte(byteOrderMark)) // on any line, since files get joined
		w.inLog = w.inLog || bytes.HasPrefix(part, []byte(logStart))
		w.blank = w.inLog || bytes.HasPrefix(part, []byte(farewell))
	}
	w.midLine = errors.Is(err, bufio.ErrBufferFull)
	if !w.midLine {
		w.err = err
	}
	if w.inLog {
		w.logTail = append(w.logTail, part...)
		w.inLog = !bytes.Contains(w.logTail, []byte(logEnd))
		w.logTail = append(w.logTail[:0], w.logTail[max(0, len(w.logTail)-len(logEnd)+1):]...)
	}
	switch {
	case !w.blank:
		w.pending = part
	case err == nil:
		w.pending = part[len(part)-1:]
	}
}
