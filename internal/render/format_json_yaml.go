package render

import (
	"encoding/json"
	"io"

	"github.com/cascadegc/cascadegc/internal/printable"
)

// JSON writes a report for a program.
func JSON[Report any](w io.Writer, report Report) error {
	encoder := json.NewEncoder(printable.JSONWriter{To: w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

// YAML writes the same fields as JSON.
func YAML[Report any](w io.Writer, report Report) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	converted, err := printable.YAML(text)
	if err == nil {
		_, err = w.Write(converted)
	}
	return err
}
