package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

// stream walks JSON values and holds one object at a time, however long a list is.
type stream struct {
	*reader
	decoder *jsontext.Decoder
	text    *tally
	spare   []*document
}

// document is a JSON object that may be a Kubernetes object, a list of them, or neither.
type document struct {
	kind, apiVersion string
	metadata         *metadata
	spec, status     []byte
	content          []byte                    // the members that details are taken from
	hasContent       bool                      // beside metadata
	saved            map[string]jsontext.Value // a snapshot's details
	hasItems         bool
	inSnapshot       bool
	parent           *document
	line             int          // of its first member, for manifests only
	kindless         []graph.Node // items that wait for the list's kind, which may come after them
}

// tally counts the lines that pass, and stops a value that never ends.
type tally struct {
	from     io.Reader
	line     int
	buffered func() int
	budget   *budget
}

func (t *tally) Read(p []byte) (int, error) {
	if int64(t.buffered()) > t.budget.value {
		return 0, t.budget.valueTooLarge()
	}
	n, err := t.from.Read(p)
	t.line += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// readJSON reads any number of values.
func (r *reader) readJSON(text io.Reader, firstLine int) error {
	s := r.newStream(text, firstLine)
	return s.locate(s.values(func() error { return s.value(nil, 0) }))
}

func (r *reader) newStream(text io.Reader, firstLine int) *stream {
	s := &stream{reader: r, text: &tally{from: text, line: firstLine, budget: &r.budget}}
	s.text.buffered = func() int { return len(s.decoder.UnreadBuffer()) }
	// A repeated name matters only beside and within metadata, where it is looked for.
	s.decoder = jsontext.NewDecoder(s.text, lenient())
	return s
}

func (s *stream) values(each func() error) error {
	for s.decoder.PeekKind() != 0 {
		if err := each(); err != nil {
			return err
		}
	}
	if _, err := s.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // a wrapped one is not the end of the text
		return err
	}
	return nil
}

// lineAt takes an offset that the decoder has not passed.
func (s *stream) lineAt(offset int64) int {
	unread := s.decoder.UnreadBuffer()
	ahead := min(max(offset-s.decoder.InputOffset(), 0), int64(len(unread)))
	return s.text.line - bytes.Count(unread[ahead:], []byte("\n"))
}

func (s *stream) locate(err error) error {
	offset := s.decoder.InputOffset()
	if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) && !errors.As(err, new(*Error)) {
		offset, err = syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err)
	} else if cause := errors.Unwrap(err); cause != nil && !errors.As(err, new(*Error)) {
		err = cause // without the decoder's prefix to an error of the file
	}
	return located(err, s.file, s.lineAt(offset))
}

func (s *stream) value(list *document, depth int) error {
	switch kind := s.decoder.PeekKind(); {
	case s.manifests != nil && strings.ContainsRune(`"0tf`, rune(kind)): // a string, a number or a boolean
		return errNoManifest
	case kind != '{' && kind != '[':
		return s.decoder.SkipValue()
	case depth > s.budget.lists:
		return fmt.Errorf("lists are nested deeper than the limit of %d", s.budget.lists)
	case kind == '[':
		return s.elements(list, depth)
	}
	d := s.newDocument(list)
	if err := s.members(d, depth); err != nil {
		return err
	}
	s.spare = append(s.spare, d)
	return s.take(d)
}

func (s *stream) newDocument(list *document) *document {
	d := &document{}
	if last := len(s.spare) - 1; last >= 0 {
		d, s.spare = s.spare[last], s.spare[:last]
	}
	*d = document{spec: d.spec[:0], status: d.status[:0], content: d.content[:0], parent: list}
	d.inSnapshot = list != nil && list.inSnapshot
	return d
}

func (s *stream) elements(list *document, depth int) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	for s.decoder.PeekKind() != ']' {
		taken := s.taken()
		if err := s.value(list, depth+1); err != nil {
			return err
		}
		if s.taken() == taken {
			s.strays++
		}
		if s.strays > s.budget.strays {
			return fmt.Errorf("its lists have more than the limit of %d entries that are not Kubernetes objects", s.budget.strays)
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}

func (s *stream) members(d *document, depth int) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	for s.decoder.PeekKind() != '}' {
		name, err := s.decoder.ReadToken()
		if err != nil {
			return err
		}
		if s.manifests != nil && d.line == 0 {
			d.line = s.lineAt(0)
		}
		if err := s.member(d, name.String(), depth); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return err
}

func (s *stream) member(d *document, name string, depth int) (err error) {
	if name == "metadata" && d.metadata != nil || name == "items" && d.hasItems {
		return fmt.Errorf("%q comes twice in one object: if files were joined, a --- or a brace is missing between them", name)
	}
	switch next := s.decoder.PeekKind(); {
	case name == "items" && next == '[':
		d.hasItems = true
		return s.elements(d, depth)
	case name == "items" && next == 'n':
		d.hasItems = true
	case name == "metadata" && next == '{':
		d.metadata, err = s.readMetadata(d)
		return err
	case name == "kind" && next == '"':
		return json.UnmarshalDecode(s.decoder, &d.kind)
	case name == "apiVersion" && next == '"':
		return json.UnmarshalDecode(s.decoder, &d.apiVersion)
	case name == "spec":
		return s.copyValue(d, name, &d.spec)
	case name == "status":
		return s.copyValue(d, name, &d.status)
	case name == headerKey:
		d.inSnapshot = true
		return s.readHeader()
	case name == detailsKey && s.Details:
		value, err := s.readValue()
		if err != nil {
			return err
		}
		return json.Unmarshal(value, &d.saved, lenient())
	case s.Details && !holdsData(name):
		value, err := s.readValue()
		s.remember(d, name, value)
		return err
	}
	return s.decoder.SkipValue()
}

// readValue refuses a value that would take far more memory decoded than it does as text.
func (s *stream) readValue() (jsontext.Value, error) {
	value, err := s.decoder.ReadValue()
	if err != nil || len(value) <= s.budget.parts {
		return value, err
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value), lenient())
	for parts := 0; parts <= s.budget.parts; {
		switch token, err := tokens.ReadToken(); {
		case err != nil: // its end, since it has been read once already
			return value, nil
		case token.Kind() != '}' && token.Kind() != ']':
			parts++
		}
	}
	return nil, s.errorIn(value, 0, s.budget.tooManyParts())
}

func (s *stream) copyValue(d *document, name string, into *[]byte) error {
	value, err := s.readValue()
	s.remember(d, name, value)
	*into = append((*into)[:0], value...)
	return err
}

func (d *document) groupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(d.apiVersion, d.kind)
}
