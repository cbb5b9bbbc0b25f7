package uses

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// sparse is a list without the entries that have none of T's fields. Most environment variables name no object.
type sparse[T any] []T

func (s *sparse[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var all []T
	if err := json.UnmarshalDecode(d, &all); err != nil {
		return err
	}
	for _, entry := range all {
		if t, ok := any(entry).(interface{ trimmed() T }); ok {
			entry = t.trimmed()
		}
		if !reflect.ValueOf(entry).IsZero() {
			*s = append(*s, entry)
		}
	}
	return nil
}
