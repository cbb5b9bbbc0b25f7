// Package printable keeps text from a cluster or a file from steering a terminal or
// reordering a line. It is the one place that escapes it, for each format that is written.
package printable

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

func unsafe(r rune) bool { return !unicode.IsGraphic(r) }

// Text spells out each such character, line breaks too.
func Text(s string) string {
	spelled := func(r rune) bool { return unsafe(r) || r == utf8.RuneError }
	if !strings.ContainsFunc(s, spelled) {
		return s
	}
	var cleaned strings.Builder
	for _, r := range s {
		if spelled(r) {
			cleaned.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			cleaned.WriteRune(r)
		}
	}
	return cleaned.String()
}

// leftRaw reports such a character that encoders write as it is. They escape those below it themselves.
func leftRaw(r rune) bool { return r >= unicode.MaxASCII && unsafe(r) }

// JSON spells out such characters in a JSON text, which keeps its meaning.
func JSON(text []byte) []byte {
	return escaped(text, func(out []byte, r rune) []byte {
		high, low := utf16.EncodeRune(r)
		return fmt.Appendf(out, `\u%04x\u%04x`, high, low)
	})
}

// escaped leaves to wide the characters that do not fit in four digits.
func escaped(text []byte, wide func([]byte, rune) []byte) []byte {
	if !bytes.ContainsFunc(text, leftRaw) {
		return text
	}
	var out []byte
	for _, r := range string(text) {
		switch {
		case !leftRaw(r):
			out = utf8.AppendRune(out, r)
		case utf16.RuneLen(r) == 1:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = wide(out, r)
		}
	}
	return out
}

// JSONWriter applies JSON to each write, which must be of whole characters, as an encoder's are.
type JSONWriter struct{ To io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	_, err := w.To.Write(JSON(text))
	return len(text), err
}

// YAML converts a JSON text. Only double quotes let YAML spell a character out, so such strings get those.
func YAML(json []byte) ([]byte, error) {
	text, err := yaml.JSONToYAML(escapedForYAML(json))
	if err != nil || !bytes.ContainsFunc(text, leftRaw) {
		return text, err
	}
	var document yamlnodes.Node
	if err := yamlnodes.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	quoteUnsafe(&document)
	var out bytes.Buffer
	encoder := yamlnodes.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	return escapedForYAML(out.Bytes()), nil
}

// escapedForYAML is JSON for a text that a YAML parser reads, which takes no surrogate pairs.
func escapedForYAML(text []byte) []byte {
	return escaped(text, func(out []byte, r rune) []byte { return fmt.Appendf(out, `\U%08x`, r) })
}

func quoteUnsafe(n *yamlnodes.Node) {
	if strings.ContainsFunc(n.Value, leftRaw) {
		n.Style = yamlnodes.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		quoteUnsafe(child)
	}
}
