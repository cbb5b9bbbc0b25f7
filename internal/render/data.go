package render

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"
)

// JSON writes a report for a program.
func JSON[Report any](w io.Writer, report Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

// YAML writes the same fields as JSON.
func YAML[Report any](w io.Writer, report Report) error {
	text, err := yaml.Marshal(report)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
