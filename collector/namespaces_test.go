package collector_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/internal/memcluster"
	"github.com/cascadegc/cascadegc/internal/memcluster/memtest"
)

func TestABusyObjectDoesNotHoldItsNamespace(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		namespace := r.Make(memcluster.Namespace, "shop")
		busy := r.Make(gadget, "busy")
		r.start()
		beats := 0
		r.onDelete(func(memtest.Request) error {
			beats++
			r.Annotate(busy, "beat", fmt.Sprint(beats))
			return nil
		})
		r.Remove(namespace, background)
		pass(2 * time.Second)
		assert.Empty(t, r.Left(busy, namespace))
	})
}
