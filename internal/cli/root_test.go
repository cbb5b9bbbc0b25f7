package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnInterruptionIsNamedBesideEarlierErrors(t *testing.T) {
	var stderr strings.Builder
	code := report(&stderr, "gc", errors.Join(errors.New("cannot delete a: forbidden"), fmt.Errorf("cannot delete b: %w", context.Canceled)))
	assert.Equal(t, exitError, code)
	assert.Equal(t, "gc: cannot delete a: forbidden\ncannot delete b: interrupted\n", stderr.String())
}
