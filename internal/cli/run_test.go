package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASizeIsAQuantity(t *testing.T) {
	var size byteSize
	assert.NoError(t, size.Set("64Ki"))
	assert.EqualValues(t, 64<<10, size)
	assert.ErrorContains(t, size.Set("10MB"), "such as 64Mi")
}
