package resourceversion

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyDecimalVersionsHaveAnOrder(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		order int
		ok    bool
	}{
		{"9", "10", -1, true},
		{"12", "12", 0, true},
		{"100000000000000000000001", "100000000000000000000000", 1, true},
		{"", "1", 0, false},
		{"1", "0", 0, false},
		{"01", "1", 0, false},
		{"1", "1a", 0, false},
		{"-1", "1", 0, false},
	} {
		order, ok := Compare(c.a, c.b)
		assert.Equal(t, c.order, order, "%q and %q", c.a, c.b)
		assert.Equal(t, c.ok, ok, "%q and %q", c.a, c.b)
	}
}
