package why

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// outages blames each broken API that could hide a dependent of the object, or
// some content of a namespace. The stock namespace controller is stopped by more of them.
func (x *explainer) outages(n graph.Node, emptying bool) (blamed bool) {
	for _, gap := range x.inv.Outages(emptying || n.Namespace() != "") {
		if emptying || !gap.Harmless() {
			blamed = x.outage(n, gap) || blamed
		}
	}
	return blamed
}

// outage blames a gap, unless it is only the reader's and a collector would not share it.
func (x *explainer) outage(n graph.Node, gap inventory.Gap) bool {
	switch gap.Cause {
	case inventory.APIUnavailable:
		service := gap.Version + "." + gap.Group
		x.blame(n, Cause{
			Type:    APIUnavailable,
			Summary: "The APIService " + service + " is unavailable, so nobody can tell which of its objects are left",
			Advice:  "Bring its server back.",
		}, lastResort("If its server was uninstalled for good, delete the APIService "+service+".",
			"Its objects are out of every cascade from then on, and those that were to be orphaned may be deleted if it returns.",
			x.Speller.Kubectl("delete", "apiservice/"+service)))
	case inventory.ConversionFailed:
		crd := gap.Subject()
		if kind := x.inv.Catalog.ByKind(schema.GroupKind{Group: gap.Group, Kind: gap.Kind}); kind != nil {
			crd = kind.GroupResource().String()
		}
		x.blame(n, Cause{
			Type: ConversionWebhook, Summary: "The conversion webhook of " + crd + " fails",
			Advice: "Bring its service back. The server said: " + gap.Reason,
		}, lastResort("If its webhook was uninstalled for good, turn off the conversion of "+crd+".",
			"Objects are then served unconverted, and a write at another version can lose fields.",
			x.Speller.Kubectl("patch", "customresourcedefinition/"+crd, "--type=merge",
				"-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`)))
	default:
		return false
	}
	return true
}
