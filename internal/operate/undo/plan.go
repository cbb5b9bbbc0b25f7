package undo

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// Plan is what undoes one deletion, and afterwards what came of it. It has names, and never content.
type Plan struct {
	Root    inventory.ID    `json:"root"`
	Version deleted.Version `json:"version"`
	// Steps is in the order of the writes.
	Steps []*Step       `json:"steps"`
	Gaps  []deleted.Gap `json:"gaps"`
	// Obstacle says why the plan cannot be carried out, or not to its end.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	// Saved is the file that has the deleted objects.
	Saved string `json:"saved,omitempty"`
	// Doomed is how many objects still exist that the deletion would take. They are saved too.
	Doomed int `json:"doomed,omitempty"`
	// Suspended means that cascadegc has been told to leave the rest of the tree alone.
	Suspended bool `json:"suspended,omitempty"`
	// Applied means that the steps were tried.
	Applied bool `json:"applied"`
}

// Obstacle is why a plan is not carried out.
type Obstacle string

// The obstacles.
const (
	// StillRunning means that an object has to be gone before it can be made again.
	StillRunning Obstacle = "still-running"
	// Incomplete means that the deletion may have taken more than is remembered.
	Incomplete Obstacle = "incomplete"
	// NoContent means that only the name is known of an object that the deletion took.
	NoContent Obstacle = "no-content"
	// NoNamespace means that the root's namespace is gone or going.
	NoNamespace Obstacle = "no-namespace"
)

// Action is what a step does.
type Action string

// The actions. The first three write.
const (
	Create    Action = "create"
	Finish    Action = "finish" // what an earlier run created
	Relink    Action = "relink"
	Exists    Action = "exists" // it is back, or never went
	NameTaken Action = "name-taken"
	Leave     Action = "leave"
	Wait      Action = "wait"
)

// Writes reports whether the action changes the cluster.
func (a Action) Writes() bool { return a == Create || a == Finish || a == Relink }

// Step is what happens to one object. Its UID is the one that it had.
type Step struct {
	Object inventory.ID `json:"object"`
	Action Action       `json:"action"`
	// Owners is those that it is linked to, with the UIDs that they had.
	Owners []inventory.ID `json:"owners,omitempty"`
	Notes  []string       `json:"notes,omitempty"`
	// Warnings says what does not come back as it was.
	Warnings []string `json:"warnings,omitempty"`
	// Finalizers is what an object that is waited for still has.
	Finalizers []string `json:"finalizers,omitempty"`
	// NewUID is that of the object that stands for it now.
	NewUID types.UID `json:"newUID,omitempty"`
	Done   bool      `json:"done,omitempty"`
	Error  string    `json:"error,omitempty"`

	draft *draft
	links []link
	// stale means that it still names an owner that is gone, so a collector may be about to delete it.
	stale bool
	// went means that it was deleted before it could be written.
	went bool
	// withheld means that it would be created if its content were known.
	withheld bool
	// barred means that its name is held by an object that must not get its dependents.
	barred bool
	// pass and wave say when it is written.
	pass, wave int
}

// link is a reference to put back.
type link struct {
	was deleted.Reference
	// The owner is a step of the plan, or else has this UID.
	owner *Step
	uid   types.UID
	// late means that the object is created without it.
	late bool
}

func (l link) ownerUID() types.UID {
	if l.owner != nil {
		return l.owner.NewUID
	}
	return l.uid
}

// Count is how many steps have the action.
func (p *Plan) Count(action Action) (n int) {
	for _, s := range p.Steps {
		if s.Action == action {
			n++
		}
	}
	return n
}

// Failed is how many steps have an error.
func (p *Plan) Failed() (n int) {
	for _, s := range p.Steps {
		if s.Error != "" {
			n++
		}
	}
	return n
}

// Writes reports whether any step changes the cluster.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Action.Writes() })
}
