package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// JSON writes a report for a program.
func JSON[Report any](w io.Writer, report Report) error {
	encoder := json.NewEncoder(escaping{w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

// YAML writes the same fields as JSON.
func YAML[Report any](w io.Writer, report Report) error {
	var text bytes.Buffer
	if err := JSON(&text, report); err != nil {
		return err
	}
	converted, err := yaml.JSONToYAML(text.Bytes())
	if err == nil {
		_, err = w.Write(converted)
	}
	return err
}

// escaping spells out the control characters that JSON allows in a string as they are.
// It must be given whole characters, as an encoder gives them.
type escaping struct{ io.Writer }

func (e escaping) Write(text []byte) (int, error) {
	var out bytes.Buffer
	for _, r := range string(text) {
		if r >= unicode.MaxASCII && !unicode.IsGraphic(r) && utf16.RuneLen(r) == 1 {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err := out.WriteTo(e.Writer)
	return len(text), err
}
