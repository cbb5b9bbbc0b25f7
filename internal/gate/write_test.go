package gate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/propagation"
)

func TestAnUnknownActionIsNeverADelete(t *testing.T) {
	for _, action := range []propagation.Action{propagation.None, propagation.AwaitBarrier, propagation.Shorten + 1} {
		request, err := gate.RequestFor(graph.Object{}, propagation.Step{Action: action})
		assert.Nil(t, request)
		assert.ErrorContains(t, err, "no request carries out")
	}
}
