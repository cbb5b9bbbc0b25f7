// Package preview answers "what would this deletion do?", for a cluster or for objects in hand.
// It runs the collector's own rules on a copy of the owner graph, and changes nothing.
// The command "gc plan" prints its answers.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// Request is the deletion to preview.
type Request struct {
	// Targets each get one DELETE. A target needs its kind, its name and, if it is
	// namespaced, its namespace. If it has a UID, only that object will do.
	Targets []graph.Identity
	// Policy is the propagation policy. The default is Background.
	Policy metav1.DeletionPropagation
	// Features says which optional annotations count. If it is nil, those count that the
	// cluster's collector honours, and none for [FromObjects].
	Features *graph.Features
}

// Plan is what a deletion would do. It encodes to the JSON of "gc plan -o json". Later releases may add members.
//
//	Deleted  []Item     all that goes, in order
//	Blocked  []Item     those of Deleted that wait for something other than a collector, such as a finalizer
//	Orphaned []Item     what stays, and loses its reference to an owner that orphans it
//	Kept     []Item     what stays for another reason, such as protection or a second owner
//	Warnings []Warning  what to read before deleting, such as that a PVC's data would go
//	Partial  []Gap      what could not be read. Unless it is empty, the deletion may take more.
//
// It also has what owner references do not show:
//
//	Volumes       []Volume   each volume and snapshot that goes or loses its PVC, and the fate of its data
//	Breaks        []Effect   what stays, and stops working
//	Hangs         []Effect   the objects whose deletion will not end, be it this one or a later one
//	DeleteFirst   []ID       what has to be gone before this deletion begins, for it not to hang
//	Recreated     []Effect   those of Deleted that a controller or a GitOps tool makes again
//	LeftBehind    []Effect   what stays although what it was made for goes
//	LeftByDefault []Effect   those of Deleted that would stay if the DELETE named no policy
//	Unknown       []Unknown  why a risk that these lists do not show cannot be ruled out
type Plan plan.Plan

// Objections says why the plan is not known to be free of a risk, as "gc plan --fail-on" does.
func (p *Plan) Objections(risk Risk) []string { return (*plan.Plan)(p).Objections(risk) }

// Risk is a kind of harm.
type Risk = plan.Risk

// The risks.
const (
	DataLoss = plan.DataLoss
	Breaks   = plan.Breaks
	Hangs    = plan.Hangs
)

type (
	// Item is one object's part in a plan. It has the object's UID, Group, Kind, Namespace and
	// Name, and a Reason for people. In Deleted, its Step says when it goes, counting from one.
	// In Blocked, its Finalizers are those that a controller must remove.
	Item = plan.Item
	// Warning names an object as an Item does, and has a Type and a Reason.
	Warning = plan.Warning
	// Gap is a kind or an API that was not read. It has its Group, Version and Kind, a Cause and a Reason.
	Gap = inventory.Gap
	// ID names an object by its UID, Group, Kind, Namespace and Name.
	ID = inventory.ID
	// Effect names an object, and has the ID of its Cause and a Reason. Guess means that the evidence only suggests it.
	Effect = plan.Effect
	// Volume names a PersistentVolume or a VolumeSnapshotContent, and has what it is BoundTo, its Size,
	// its reclaim Policy and a Reason. Its Data is "destroyed", "kept" or "unknown".
	Volume = plan.Volume
	// Unknown has a Risk and a Reason.
	Unknown = plan.Unknown
)

// Deletion previews a request. If a target does not exist, apierrors.IsNotFound is true of the error.
func Deletion(ctx context.Context, from Source, request Request) (*Plan, error) {
	policy := plan.Background
	if err := policy.Set(cmp.Or(string(request.Policy), string(policy))); err != nil {
		return nil, fmt.Errorf("%q is no propagation policy: %w", request.Policy, err)
	}
	if from == nil {
		return nil, errors.New("no source of objects was given")
	}
	ctx, release := context.WithCancel(ctx) // the source's connections
	defer release()
	var assumed inventory.Assumed
	if f := request.Features; f != nil {
		assumed = inventory.Assumed{CrossNamespaceOwners: &f.CrossNamespaceOwners, ConfigDependsOn: &f.ConfigDependsOn}
	}
	inv, err := inventory.From(ctx, from, request.Targets, assumed)
	if err != nil {
		return nil, err
	}
	var targets []graph.Node
	seen := map[graph.Node]bool{}
	for _, target := range request.Targets {
		n, err := find(inv, target)
		if err != nil {
			return nil, err
		}
		if !seen[n] {
			seen[n] = true
			targets = append(targets, n)
		}
	}
	made, err := plan.Make(ctx, inv, targets, policy)
	return (*Plan)(made), err
}

func find(inv *inventory.Inventory, target graph.Identity) (graph.Node, error) {
	if n, ok := inv.Graph.Node(target.UID); ok && n.Identity() == target {
		return n, nil
	}
	kind := inv.Catalog.ByKind(target.Kind)
	switch {
	case kind == nil:
		return graph.Node{}, fmt.Errorf("%s: no kind %q was found", target, target.Kind)
	case target.Name == "":
		return graph.Node{}, fmt.Errorf("a target of kind %s has no name", target.Kind)
	case kind.Namespaced && target.Namespace == "":
		return graph.Node{}, fmt.Errorf("%s needs a namespace", target)
	case !kind.Namespaced && target.Namespace != "":
		return graph.Node{}, fmt.Errorf("%s is cluster-scoped, and cannot have a namespace", target)
	}
	for n := range inv.Graph.NodesOf(target.Kind) {
		if target.UID == "" && n.Namespace() == target.Namespace && n.Identity().Name == target.Name {
			return n, nil
		}
	}
	return graph.Node{}, cmp.Or[error](inv.Unread(kind), apierrors.NewNotFound(kind.GroupResource(), target.Name))
}
