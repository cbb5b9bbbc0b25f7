package deleted

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTwoSourcesLeaveOnlyTheGapThatBothHave(t *testing.T) {
	outage := &Record{Gaps: []Gap{{Kind: "Pod", Cause: Expired, After: 20, Until: 30}}}
	serverFrom := func(oldest Version) *Record { return &Record{Gaps: []Gap{{Cause: Expired, Until: oldest}}} }
	assert.Empty(t, Merge(outage, serverFrom(20)).Gaps)
	assert.Equal(t, []Gap{{Kind: "Pod", Cause: Expired, After: 20, Until: 25}}, Merge(outage, serverFrom(25)).Gaps)
	assert.Equal(t, outage.Gaps, Merge(outage, serverFrom(90)).Gaps)
}
