package why

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/model/resourceversion"
)

type origin struct {
	Metadata struct {
		Created time.Time `json:"creationTimestamp"`
		Fields  []struct {
			Manager     string `json:"manager"`
			Subresource string `json:"subresource"`
		} `json:"managedFields"`
	} `json:"metadata"`
}

var origins = inventory.NewDetail[origin](inventory.DetailSpec{
	Name: "origin", Only: func(meta *metav1.ObjectMeta) bool { return isTerminating(meta) && len(meta.OwnerReferences) > 0 },
})

const (
	// mostOrigins bounds the dependents of one owner whose age is read.
	mostOrigins = 8
	// Within cacheLag, any controller may make one more dependent. If that is old by now, none has been made since.
	cacheLag = 10 * time.Second
)

// madeAgain blames a controller that goes on making dependents for an owner that waits for them to go.
func (x *explainer) madeAgain(ctx context.Context, owner graph.Node, dependents []graph.Node) {
	if owner.Phase() != graph.Waiting {
		return
	}
	deleted := deletedAt(owner)
	newest := slices.SortedStableFunc(slices.Values(dependents), func(a, b graph.Node) int {
		order, _ := resourceversion.Compare(b.Version(), a.Version())
		return order
	})
	var evidence, makers []string
	for _, n := range newest[:min(len(newest), mostOrigins)] {
		id := inventory.IDOf(n)
		id.UID = "" // it may have been made once more since it was listed
		o, _ := origins.Get(ctx, x.inv, id)
		meta := o.Value.Metadata
		if !meta.Created.After(deleted) || meta.Created.Sub(deleted) < cacheLag && x.inv.Now.Sub(meta.Created) > time.Minute {
			continue
		}
		evidence = append(evidence, fmt.Sprintf("%s was created %s after its owner's deletion", id, meta.Created.Sub(deleted)))
		for _, entry := range meta.Fields {
			if entry.Subresource == "" {
				makers = append(makers, entry.Manager)
				break
			}
		}
	}
	if len(evidence) == 0 {
		return
	}
	who := "A controller"
	if names := phrase.Unique(makers); len(names) > 0 {
		who = "The controller " + strings.Join(names, " or ")
	}
	x.blame(owner, Cause{
		Type: MadeAgain, Summary: who + " makes dependents again after their owner's deletion",
		Advice: "A foreground deletion keeps the owner until no dependent is left, " +
			"and the controller makes them while it sees the owner.",
	}, cure("Switch to a background deletion. The owner goes at once, so the controller stops, and the dependents follow.",
		"The owner is gone before its dependents are, so whatever waits for it goes on too early.",
		x.Speller.Kubectl(kubectl.On("delete", inventory.IDOf(owner), "--cascade=background", "--wait=false")...),
	).ending(owner)).note(evidence...)
}
