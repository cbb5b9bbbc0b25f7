package dump

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// converter writes a YAML document as JSON with each value on the line that it
// had, so that the JSON reader's errors point into the YAML.
type converter struct {
	out   []byte
	line  int
	limit int // of bytes written and keys merged, since aliases can multiply a text
	depth int
}

const deepestNesting = 10_000 // as in both parsers

// toJSON also returns the line that it got to.
func toJSON(document *yaml.Node, limit int) ([]byte, int, error) {
	c := &converter{line: 1, limit: limit}
	err := c.value(document.Content[0])
	return c.out, c.line, err
}

func (c *converter) enter() error {
	c.depth++
	if c.depth > deepestNesting || len(c.out) > c.limit {
		return errors.New("its aliases expand beyond the limit of 20 times its size, or contain themselves")
	}
	return nil
}

func (c *converter) value(n *yaml.Node) error {
	defer func() { c.depth-- }()
	if err := c.enter(); err != nil {
		return err
	}
	for ; c.line < n.Line; c.line++ {
		c.out = append(c.out, '\n')
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.value(n.Alias)
	case yaml.SequenceNode:
		return c.sequence(n)
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		err := c.members(n, nil)
		c.close('}')
		return err
	default:
		c.scalar(n)
		return nil
	}
}

func (c *converter) close(bracket byte) {
	if last := len(c.out) - 1; c.out[last] == ',' {
		c.out = c.out[:last]
	}
	c.out = append(c.out, bracket)
}

func (c *converter) sequence(n *yaml.Node) error {
	c.out = append(c.out, '[')
	for _, element := range n.Content {
		if err := c.value(element); err != nil {
			return err
		}
		c.out = append(c.out, ',')
	}
	c.close(']')
	return nil
}

// members writes a mapping's own keys and then those that "<<" merges in.
// Written is nil unless the mapping is itself being merged.
func (c *converter) members(n *yaml.Node, written map[string]bool) error {
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		c.limit--
		if key.Tag == "!!merge" {
			merged = append(merged, value)
			continue
		}
		if written[key.Value] {
			continue
		}
		for ; c.line < key.Line; c.line++ {
			c.out = append(c.out, '\n')
		}
		c.quote(key.Value)
		c.out = append(c.out, ':')
		if err := c.value(value); err != nil {
			return err
		}
		c.out = append(c.out, ',')
	}
	if written == nil && len(merged) == 0 {
		return nil
	}
	if written == nil {
		written = map[string]bool{}
	}
	for i := 0; i < len(n.Content); i += 2 {
		written[n.Content[i].Value] = true
	}
	return c.merge(merged, written)
}

func (c *converter) merge(sources []*yaml.Node, written map[string]bool) error {
	defer func() { c.depth-- }()
	err := c.enter()
	for i := 0; i < len(sources) && err == nil; i++ {
		switch c.limit--; sources[i].Kind {
		case yaml.AliasNode:
			err = c.merge([]*yaml.Node{sources[i].Alias}, written)
		case yaml.SequenceNode:
			err = c.merge(sources[i].Content, written)
		default:
			err = c.members(sources[i], written)
		}
	}
	return err
}

func (c *converter) scalar(n *yaml.Node) {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		c.out = append(c.out, "null"...)
	case tag == "!!bool" && (strings.EqualFold(n.Value, "true") || strings.EqualFold(n.Value, "false")):
		c.out = append(c.out, strings.ToLower(n.Value)...)
	case tag == "!!int" && jsontext.Value(n.Value).Kind() == '0' && jsontext.Value(n.Value).IsValid():
		c.out = append(c.out, n.Value...)
	default: // any other number keeps its spelling, as a UID such as 1e10 must
		c.quote(n.Value)
	}
}

func (c *converter) quote(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, strings.ReplaceAll(text, redactedPlain, redacted)) // it replaces what is not UTF-8
}
