package plan

import "github.com/cascadegc/cascadegc/internal/inspect/inventory"

// Effects is what a deletion does that owner references do not show.
type Effects struct {
	// Volumes is each volume and volume snapshot that goes, or loses its PVC.
	Volumes []Volume `json:"volumes"`
	// Breaks is the survivors that stop working. The cause is what they lose.
	Breaks []Effect `json:"breaks"`
	// Hangs is the objects whose deletion will not end, be it this one or a later one.
	Hangs []Effect `json:"hangs"`
	// DeleteFirst is what has to be gone before this deletion begins, for it not to hang.
	DeleteFirst []inventory.ID `json:"deleteFirst"`
	// Recreated is those of Deleted that come back. The cause is what makes them again.
	Recreated []Effect `json:"recreated"`
	// LeftBehind stays, although what it was made for goes.
	LeftBehind []Effect `json:"leftBehind"`
	// LeftByDefault is those of Deleted that would stay if the DELETE named no policy.
	LeftByDefault []Effect `json:"leftByDefault"`
	// Hooks is what the uninstall of a Helm release runs, in order.
	Hooks []Hook `json:"hooks"`
	// Unknown is why a risk that these lists do not show cannot be ruled out.
	Unknown []Unknown `json:"unknown"`
}

func noEffects() Effects {
	return Effects{
		Volumes: []Volume{}, Breaks: []Effect{}, Hangs: []Effect{}, DeleteFirst: []inventory.ID{}, Recreated: []Effect{},
		LeftBehind: []Effect{}, LeftByDefault: []Effect{}, Hooks: []Hook{}, Unknown: []Unknown{},
	}
}

// Effect is something that happens to an object because of another.
type Effect struct {
	inventory.ID
	Cause  inventory.ID `json:"cause,omitzero"`
	Reason string       `json:"reason"`
	// Guess means that the evidence only suggests it.
	Guess bool `json:"guess,omitempty"`
}

// Volume is a PersistentVolume or a VolumeSnapshotContent. If that was not read, it is the PVC or the VolumeSnapshot.
type Volume struct {
	inventory.ID
	// BoundTo is its PVC or its VolumeSnapshot.
	BoundTo inventory.ID `json:"boundTo,omitzero"`
	Size    string       `json:"size,omitempty"`
	// Policy is its reclaim policy, or a snapshot's deletion policy.
	Policy string   `json:"policy,omitempty"`
	Data   DataFate `json:"data"`
	Reason string   `json:"reason"`
}

// DataFate is what becomes of the data on a volume.
type DataFate string

// The fates of data.
const (
	DataDestroyed DataFate = "destroyed"
	DataKept      DataFate = "kept"
	DataUnknown   DataFate = "unknown"
)

// Hook is an object that Helm creates, and waits for, in an uninstall. It has no UID yet.
type Hook struct {
	inventory.ID
	Release string `json:"release"`
	Event   string `json:"event"` // pre-delete or post-delete
	Reason  string `json:"reason"`
}

// Unknown is something that was not read, and could hide a risk.
type Unknown struct {
	Risk Risk `json:"risk"`
	// Cause is empty if a warning, a volume or Partial says the same.
	Cause  inventory.GapCause `json:"cause,omitempty"`
	Reason string             `json:"reason"`
}
