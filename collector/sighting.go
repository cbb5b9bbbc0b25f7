package collector

import (
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/gate"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/propagation"
)

func (c *Collector) needsSighting(n graph.Node) bool {
	_, due := propagation.NextSighting(n)
	return due && !c.options.Observe
}

// sighting ties an object's annotated owners to it, so that a copy of the annotation can be told from it.
func (c *Collector) sighting(n graph.Node) (*write, error) {
	if n.Marks().Owners != nil {
		c.reportReferences(n) // its time may have come
	}
	s, due := propagation.NextSighting(n)
	if !due || c.options.Observe {
		return nil, nil
	}
	w := &write{Record: c.recordOf(Acknowledged, n), unreported: true}
	w.request = gate.Patch(kube.RecordSighting(w.Object, s))
	return w, nil
}
