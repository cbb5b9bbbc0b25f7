package phrase

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPhrases(t *testing.T) {
	for want, got := range map[string]string{
		"0 objects":       Count(0, "object"),
		"1 object":        Count(1, "object"),
		"a, b":            Some([]string{"a", "b"}, 2),
		"a, b and 1 more": Some([]string{"a", "b", "c"}, 2),
	} {
		assert.Equal(t, want, got)
	}
}
