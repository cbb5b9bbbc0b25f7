package dump

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

// metadata is the part of an object's or a list's metadata that is always read.
type metadata struct {
	Name            scalar         `json:"name"`
	Namespace       scalar         `json:"namespace"`
	UID             scalar         `json:"uid"`
	ResourceVersion scalar         `json:"resourceVersion"`
	SelfLink        scalar         `json:"selfLink"`
	Continue        scalar         `json:"continue"`
	Deadline        timestamp      `json:"deletionTimestamp"`
	Grace           *int64         `json:"deletionGracePeriodSeconds"`
	Finalizers      []string       `json:"finalizers"`
	Owners          []owner        `json:"ownerReferences"`
	Annotations     ourAnnotations `json:"annotations"`

	rest remainder
}

// remainder is the part that takes a second pass, when something needs it.
type remainder struct {
	Created       timestamp         `json:"creationTimestamp"`
	Labels        map[string]scalar `json:"labels"`
	ManagedFields []struct {
		Manager string         `json:"manager"`
		Fields  jsontext.Value `json:"fieldsV1"`
	} `json:"managedFields"`
}

type owner struct {
	APIVersion scalar `json:"apiVersion"`
	Kind       scalar `json:"kind"`
	Name       scalar `json:"name"`
	UID        scalar `json:"uid"`
	Controller *bool  `json:"controller"`
	Blocking   *bool  `json:"blockOwnerDeletion"`
}

// scalar is a string that may have lost its quotes, as `name: 123` has in YAML.
type scalar string

func (s *scalar) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil:
		return err
	case kind == '{' || kind == '[':
		return errors.New("it should be a string")
	case kind != 'n':
		*s = scalar(token.String())
	}
	return nil
}

// timestamp also takes the spelling that YAML libraries give a time.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSONFrom(d *jsontext.Decoder) (err error) {
	var text scalar
	if err := text.UnmarshalJSONFrom(d); err != nil || text == "" {
		return err
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", time.DateTime} {
		t.Time, err = time.Parse(layout, string(text))
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("%q is not a time such as 2006-01-02T15:04:05Z", text)
}

// ourAnnotations passes over the foreign ones, which are most of the bytes.
type ourAnnotations map[string]string

func (a *ourAnnotations) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	mentions := func(word string) bool { return bytes.Contains(value, []byte(word)) } // no slash, which may be escaped
	if err != nil || !mentions(path.Dir(annotations.DependsOn)) && !mentions(path.Base(annotations.ConfigDependsOn)) {
		return err
	}
	var all map[string]scalar
	err = json.Unmarshal(value, &all, lenient())
	*a = plainStrings(all)
	return err
}

func plainStrings(scalars map[string]scalar) map[string]string {
	if len(scalars) == 0 {
		return nil
	}
	plain := make(map[string]string, len(scalars))
	for key, value := range scalars {
		plain[key] = string(value)
	}
	return plain
}

func (s *stream) readMetadata(d *document) (*metadata, error) {
	value, err := s.readValue()
	if err != nil {
		return nil, err
	}
	s.remember(d, "metadata", value)
	m := &metadata{}
	err = json.Unmarshal(value, m, jsontext.AllowInvalidUTF8(true))
	if harmlessRepeat(err) {
		m = &metadata{}
		err = json.Unmarshal(value, m, lenient())
	}
	needsManagers := m.Annotations[annotations.Protect] != "" || len(m.Finalizers) > 0 && (s.Details || !m.Deadline.IsZero())
	if err == nil && (s.KeepMetadata || needsManagers || bytes.Contains(value, []byte(path.Base(annotations.SuspensionKey)))) {
		err = json.Unmarshal(value, &m.rest, lenient())
	}
	switch {
	case err != nil && s.manifests == nil && !bytes.Contains(value, []byte(`"uid"`)):
		return &metadata{}, nil // some other program's idea of metadata
	case err != nil:
		return nil, s.faultIn(value, err)
	}
	if m.UID != "" && m.Name == "" {
		return nil, s.errorIn(value, 0, errors.New("metadata has a uid and no name"))
	}
	for i, ref := range m.Owners {
		if m.UID != "" && (ref.UID == "" || ref.Kind == "" || ref.Name == "") {
			offset := max(bytes.Index(value, []byte(`"ownerReferences"`)), 0)
			return nil, s.errorIn(value, int64(offset), fmt.Errorf("metadata.ownerReferences[%d] needs a kind, a name and a uid", i))
		}
	}
	return m, nil
}

func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// harmlessRepeat is true of a name that comes twice where redaction can make two keys alike.
func harmlessRepeat(err error) bool {
	var syntax *jsontext.SyntacticError
	return errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax) &&
		slices.ContainsFunc([]jsontext.Pointer{"/managedFields", "/labels", "/annotations"}, func(p jsontext.Pointer) bool {
			return p.Contains(syntax.JSONPointer.Parent())
		})
}

// faultIn rewords an error in the metadata that has just been read.
func (s *stream) faultIn(value jsontext.Value, err error) error {
	field := func(p jsontext.Pointer) string { return "metadata" + strings.ReplaceAll(string(p), "/", ".") }
	if syntax := (*jsontext.SyntacticError)(nil); errors.As(err, &syntax) {
		return s.errorIn(value, syntax.ByteOffset, fmt.Errorf("%s: %w", field(syntax.JSONPointer), syntax.Err))
	}
	var meaning *json.SemanticError
	switch {
	case !errors.As(err, &meaning):
		return s.errorIn(value, 0, err)
	case meaning.Err == nil:
		return s.errorIn(value, meaning.ByteOffset, fmt.Errorf("%s has a value of the wrong type", field(meaning.JSONPointer)))
	}
	return s.errorIn(value, meaning.ByteOffset, fmt.Errorf("%s: %w", field(meaning.JSONPointer), meaning.Err))
}

func (s *stream) errorIn(value jsontext.Value, offset int64, err error) error {
	after := value[min(offset, int64(len(value))):]
	return &Error{s.file, s.lineAt(0) - bytes.Count(after, []byte("\n")), err}
}

func (m *metadata) objectMeta() *metav1.ObjectMeta {
	meta := &metav1.ObjectMeta{
		Name: string(m.Name), Namespace: string(m.Namespace), UID: types.UID(m.UID), ResourceVersion: string(m.ResourceVersion),
		CreationTimestamp: metav1.NewTime(m.rest.Created.Time), DeletionGracePeriodSeconds: m.Grace,
		Finalizers: m.Finalizers, Labels: plainStrings(m.rest.Labels), Annotations: m.Annotations,
	}
	if !m.Deadline.IsZero() {
		meta.DeletionTimestamp = ptr.To(metav1.NewTime(m.Deadline.Time))
	}
	for _, ref := range m.Owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{
			APIVersion: string(ref.APIVersion), Kind: string(ref.Kind), Name: string(ref.Name), UID: types.UID(ref.UID),
			Controller: ref.Controller, BlockOwnerDeletion: ref.Blocking,
		})
	}
	for _, entry := range m.rest.ManagedFields {
		fields := annotations.NewFields(entry.Fields)
		meta.ManagedFields = append(meta.ManagedFields, metav1.ManagedFieldsEntry{Manager: entry.Manager, FieldsV1: fields})
	}
	return meta
}
