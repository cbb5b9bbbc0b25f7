package past

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

func TestADeletionIsDatedByTheChangesAroundIt(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 1, 5, 10, minute, 0, 0, time.UTC) }
	c := clock{{10, at(1), true}, {30, at(2), false}, {40, at(5), true}}
	objects := []deleted.Object{{State: &unstructured.Unstructured{}, Began: 20}, {State: &unstructured.Unstructured{}, Began: 50}}
	c.date(objects, at(9))
	assert.Equal(t, []time.Time{at(1), at(5)}, []time.Time{objects[0].NotBefore, objects[0].NotAfter}, "an update bounds nothing from above")
	assert.Equal(t, []time.Time{at(5), at(9)}, []time.Time{objects[1].NotBefore, objects[1].NotAfter})
}
