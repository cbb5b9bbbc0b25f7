package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A parsed YAML text takes some thirty times its size, so a list is parsed in pieces of about this many bytes.
const pieceSize = 256 << 10

// redacted is what troubleshoot.sh puts in place of a value. Unquoted, YAML
// would take it for an alias, so it is parsed as a stand-in of the same length.
const (
	redacted      = "***HIDDEN***"
	redactedPlain = "___HIDDEN___"
)

// yamlFile cuts a text into documents, and a long list into pieces that are
// documents by themselves. Each goes to the JSON reader.
type yamlFile struct {
	*reader
	piece     []byte
	firstLine int // of the piece
	line      int
	inItems   bool
	entry     []byte // how an entry of the list starts, as in "  -"
	parts     int    // no fewer than half the nodes that the piece parses to
	// Set unless the piece is its document's first: what makes it a document, and how its entries start.
	head      string
	continued []byte
	anchors   anchors
	list      document
	hasKeys   bool // the document is not a bare sequence
}

func (r *reader) readYAML(text io.Reader) error {
	y := &yamlFile{reader: r, firstLine: 1}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, int(r.budget.value))
	for lines.Scan() {
		y.line++
		if err := y.add(lines.Bytes()); err != nil {
			return err
		}
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = r.budget.valueTooLarge()
	}
	if err != nil {
		return located(err, r.file, y.line+1)
	}
	return y.endDocument()
}

func (y *yamlFile) add(line []byte) (err error) {
	content := bytes.TrimLeft(line, " \t")
	switch {
	case startsWithWord(line, "---"):
		err = y.endDocument()
	case len(content) == 0 || content[0] == '#':
	case len(y.piece) == 0 && line[0] == '%':
		line = nil // a directive, which would be cut off from its document
	case y.entry == nil && (y.inItems || !y.hasKeys) && startsWithWord(content, "-"):
		y.entry = bytes.Clone(line[:len(line)-len(content)+1])
	case y.entry != nil && startsWithWord(line, string(y.entry)):
		if len(y.piece) > pieceSize {
			err = y.cutList()
		}
	case len(content) == len(line):
		y.inItems, y.entry, y.hasKeys = string(bytes.TrimRight(line, " ")) == "items:", nil, true
	case y.entry == nil:
		y.inItems, y.hasKeys = false, true
	}
	y.parts += separatorsIn(line)
	if y.parts > y.budget.parts {
		return &Error{y.file, y.line, y.budget.tooManyParts()}
	}
	if int64(len(y.piece)+len(line)) > y.budget.value {
		return &Error{y.file, y.line, y.budget.valueTooLarge()}
	}
	y.piece = append(append(y.piece, line...), '\n')
	return err
}

func startsWithWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// separatorsIn counts what can begin a value. It also counts those in text, since only a parser can tell
// them apart, and the parser builds its whole tree before it can be stopped.
func separatorsIn(line []byte) (count int) {
	for i, c := range line {
		switch c {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			if startsWithWord(line[i+1:], "") {
				count++
			}
		}
	}
	return count
}

// cutList parses the entries so far, and starts a piece for the next.
func (y *yamlFile) cutList() error {
	err := y.parsePiece()
	y.firstLine, y.parts, y.continued = y.line, 0, bytes.Clone(y.entry)
	if y.inItems {
		y.firstLine, y.list.hasItems, y.head = y.line-1, false, "items:\n"
	}
	return err
}

func (y *yamlFile) endDocument() error {
	if err := y.parsePiece(); err != nil {
		return err
	}
	if y.list.hasItems && y.list.apiVersion != "" && y.list.kind == "" { // kubectl writes the kind after the items
		return &Error{y.file, y.line, errors.New("the list has no kind at its end, as if it had been cut short")}
	}
	err := located(y.take(&y.list), y.file, y.line)
	*y = yamlFile{reader: y.reader, piece: y.piece, firstLine: max(y.line, 1), line: y.line}
	return err
}

func (y *yamlFile) parsePiece() error {
	text := bytes.ToValidUTF8(bytes.ReplaceAll(y.piece, []byte(redacted), []byte(redactedPlain)), []byte("\ufffd"))
	y.piece = y.piece[:0]
	var preamble []byte
	if declaration := y.anchors.declare(text); declaration != "" {
		preamble, y.firstLine = fmt.Appendf(nil, "%s %s\n", y.continued, declaration), y.firstLine-1
	}
	whole := io.MultiReader(strings.NewReader(y.head), bytes.NewReader(preamble), bytes.NewReader(text))
	for decoder := yaml.NewDecoder(whole); ; preamble = nil {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return y.syntaxError(err)
		}
		if preamble != nil {
			y.anchors.restore(&root)
		}
		converted, line, err := toJSON(&root, max(20*len(text), 1<<20))
		if err != nil {
			return &Error{y.file, y.firstLine + line - 1, err}
		}
		if y.anchors.keep(&root) > y.budget.parts {
			return &Error{y.file, y.line, y.budget.tooManyParts()}
		}
		s := y.newStream(bytes.NewReader(converted), y.firstLine)
		if s.decoder.PeekKind() == '{' {
			err = s.members(&y.list, 0)
		} else {
			err = s.value(nil, 0)
		}
		if err != nil {
			return s.locate(err)
		}
	}
}

// syntaxError takes the line out of the parser's message, its only form.
func (y *yamlFile) syntaxError(err error) error {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, problem, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			message, line = problem, n
		}
	}
	return &Error{y.file, y.firstLine + line - 1, fmt.Errorf("not valid YAML: %s", message)}
}
