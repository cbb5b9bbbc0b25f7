package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Indexes into kinds, and variants of a deletion.
const (
	aConfigMap, aJob     = 0, 1
	foreground, orphaned = 0, 1
)

// Each of these is the core of a history that once broke a promise.
func TestHistoriesThatOnceFailed(t *testing.T) {
	for name, ops := range map[string][]op{
		"an orphan has a dead second owner that a lagging watch hides": {
			{Verb: create, Kind: aJob},
			{Verb: create, Kind: aConfigMap, Owners: []owner{{Object: 0}}, Then: time.Second},
			{Verb: lag, Kind: aConfigMap},
			{Verb: adopt, Object: 0, Owners: []owner{{Object: 1, Flaw: wrongUID}}},
			{Verb: remove, Object: 1, Variant: orphaned, Then: time.Second},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				if !assert.Empty(t, play(t, history{Seed: seed, Collectors: 1, Ops: ops})) {
					return
				}
			}
		})
	}
}
