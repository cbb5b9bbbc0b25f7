package why

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// podsOfPVC includes finished Pods, as the controller does.
func (x *explainer) podsOfPVC(ctx context.Context, n graph.Node) []holder {
	return x.podsUsing(ctx, inventory.IDOf(n))
}

func (x *explainer) podsUsing(ctx context.Context, pvc inventory.ID) (found []holder) {
	for _, use := range x.uses.Users(ctx, pvc, uses.PodPVC) {
		if pod, _ := uses.Pods.Get(ctx, x.inv, use.User); pod.Value.Spec.NodeName != "" {
			found = append(found, x.podHolder(pod, "uses "+pvc.Short()))
		}
	}
	return found
}

func (x *explainer) podHolder(pod inventory.Item[uses.Pod], does string) holder {
	switch {
	case pod.Value.Finished():
		return holder{pod.ID, "has finished, but still " + does, []Fix{
			x.deletion("Delete the finished Pod.", "Its logs go with it.", pod.ID),
		}}
	case len(pod.Owners) > 0:
		return holder{pod.ID, does, []Fix{x.deletion("When it no longer needs what it holds, delete the Pod.",
			"It stops. Its controller makes another, which cannot start or starts with an empty volume.", pod.ID)}}
	}
	return holder{pod.ID, does, []Fix{
		x.deletion("When it no longer needs what it holds, delete the Pod.", "It stops, and nothing makes it again.", pod.ID),
	}}
}

// pvcOfVolume deletes the PVC before its Pods, so that those that replace them cannot take it up.
func (x *explainer) pvcOfVolume(ctx context.Context, n graph.Node) []holder {
	pv, _ := uses.PVs.Get(ctx, x.inv, inventory.IDOf(n))
	pvc, presence := x.inv.Lookup(ctx, pv.Value.Spec.ClaimRef.ID(inventory.PVC))
	if presence != inventory.Present {
		return nil
	}
	found := []holder{{pvc.ID, "is bound to it", []Fix{x.deletion(
		"A deletion cannot be taken back, but the volume works for as long as its PVC stays. "+
			"When you are done with it, delete the PVC.",
		"The data is destroyed, unless the reclaim policy is Retain.", pvc.ID)}}}
	if pvc.Terminating {
		return found
	}
	return append(found, x.podsUsing(ctx, pvc.ID)...)
}

// attachmentsOfVolume never offers to detach a volume that has a PVC. That follows by itself when its Pods are gone.
func (x *explainer) attachmentsOfVolume(ctx context.Context, n graph.Node) (found []holder) {
	if n.Kind() != inventory.PV {
		return nil
	}
	bound := x.pvcOfVolume(ctx, n)
	for _, use := range x.uses.Users(ctx, inventory.IDOf(n), uses.AttachmentVolume) {
		attachment, _ := uses.Attachments.Get(ctx, x.inv, use.User)
		node := attachment.Value.Spec.NodeName
		h := holder{ID: use.User, does: "attaches it to the node " + node}
		if state := x.deadNode(node); state != "" {
			h.does += ", which " + state
		}
		if len(bound) == 0 {
			h.fixes = []Fix{x.deletion("Delete the VolumeAttachment, so that the driver detaches the disk.",
				"If the node still has the disk mounted, writes are lost.", use.User)}
		}
		found = append(found, h)
	}
	if len(found) == 0 {
		return nil
	}
	return append(found, bound...)
}

func (x *explainer) pendingCopies(ctx context.Context, n graph.Node) (found []holder) {
	for _, use := range x.uses.Users(ctx, inventory.IDOf(n), uses.PVCDataSource) {
		if !use.Optional {
			found = append(found, holder{use.User, "is still to be filled from it", []Fix{
				look("See why the new PVC is pending. Once it is bound, the deletion goes on.", x.describe(use.User)),
				x.deletion("If you do not need the copy, delete the pending PVC.", "The copy is never made.", use.User),
			}})
		}
	}
	return found
}

func (x *explainer) unreadySnapshots(ctx context.Context, n graph.Node) (found []holder) {
	for _, use := range x.uses.Users(ctx, inventory.IDOf(n), uses.SnapshotSource) {
		if !use.Optional {
			found = append(found, holder{use.User, "is a snapshot of it that is not ready", []Fix{
				look("See why the snapshot is not ready. Once it is, the deletion goes on.", x.describe(use.User)),
				x.deletion("If you do not need the snapshot, delete it.", "There is then no snapshot of the data.", use.User),
			}})
		}
	}
	return found
}

func (x *explainer) contentOfSnapshot(ctx context.Context, n graph.Node) (found []holder) {
	for _, use := range x.uses.Of(ctx, inventory.IDOf(n), uses.SnapshotContent) {
		if content, _ := x.inv.Lookup(ctx, use.Used); content.Terminating {
			found = append(found, holder{ID: content.ID, does: "is its content"})
		}
	}
	return found
}

func (x *explainer) snapshotOfContent(ctx context.Context, n graph.Node) (found []holder) {
	for _, use := range x.uses.Of(ctx, inventory.IDOf(n), uses.ContentSnapshot) {
		// One that is being deleted waits for the content in turn.
		if snapshot, presence := x.inv.Lookup(ctx, use.Used); presence == inventory.Present && !snapshot.Terminating {
			found = append(found, holder{snapshot.ID, "is bound to it", []Fix{x.deletion("When you are done with the snapshot, delete it.",
				"Its data is destroyed, unless the deletion policy is Retain.", snapshot.ID)}})
		}
	}
	return found
}

type attributesClass struct {
	Spec struct {
		Name string `json:"volumeAttributesClassName"`
	} `json:"spec"`
	Status struct {
		Current string `json:"currentVolumeAttributesClassName"`
		Change  struct {
			Target string `json:"targetVolumeAttributesClassName"`
		} `json:"modifyVolumeStatus"`
	} `json:"status"`
}

var attributesClasses = inventory.NewDetail[attributesClass](inventory.DetailSpec{
	Name: "volume-attributes-class", Kinds: []schema.GroupKind{inventory.PVC, inventory.PV},
})

// usersOfClass never offers to delete a volume for the sake of its class.
func (x *explainer) usersOfClass(ctx context.Context, n graph.Node) (found []holder) {
	for _, kind := range []schema.GroupKind{inventory.PVC, inventory.PV} {
		users, _ := attributesClasses.List(ctx, x.inv, inventory.Scope{Kind: kind})
		for _, user := range users {
			v := user.Value
			if !slices.Contains([]string{v.Spec.Name, v.Status.Current, v.Status.Change.Target}, n.Identity().Name) {
				continue
			}
			h := holder{ID: user.ID, does: "names it"}
			if kind == inventory.PVC {
				h.fixes = []Fix{cure("Give the PVC another volumeAttributesClassName. Its volume follows.",
					"The volume's speed and price change with its class.", x.Speller.Kubectl(kubectl.On("edit", user.ID)...))}
			}
			found = append(found, h)
		}
	}
	return found
}

func (x *explainer) describe(id inventory.ID) string {
	return x.Speller.Kubectl(kubectl.On("describe", id)...)
}
