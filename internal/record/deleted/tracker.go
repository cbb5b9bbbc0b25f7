package deleted

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// Tracker turns the successive states of objects into a record. The zero value is ready,
// and it is not safe for concurrent use.
type Tracker struct {
	Record Record

	last  map[types.UID]*unstructured.Unstructured
	begun map[types.UID]int // the index in Record.Objects
}

// Knows reports whether the tracker has a state of the object.
func (t *Tracker) Knows(uid types.UID) bool { return t.last[uid] != nil }

// Saw takes in the state that an object had at a version.
func (t *Tracker) Saw(state *unstructured.Unstructured, at Version) {
	if t.last == nil {
		t.last = map[types.UID]*unstructured.Unstructured{}
		t.begun = map[types.UID]int{}
	}
	before := t.last[state.GetUID()]
	t.last[state.GetUID()] = state
	if before != nil {
		t.Record.Unlinks = append(t.Record.Unlinks, Unlinks(before, state, at)...)
	}
	marked := state.GetDeletionTimestamp()
	if marked == nil {
		return
	}
	if before == nil {
		before = state
	}
	o := t.begin(before, at)
	o.Orphaned = o.Orphaned || slices.Contains(state.GetFinalizers(), metav1.FinalizerOrphanDependents)
	if o.NotBefore.IsZero() {
		grace := time.Duration(ptr.Deref(state.GetDeletionGracePeriodSeconds(), 0)) * time.Second
		o.NotBefore = marked.Add(-grace).UTC()
		o.NotAfter = o.NotBefore
	}
}

// Went takes in the end of an object, with its last state.
func (t *Tracker) Went(state *unstructured.Unstructured, at Version) {
	t.Saw(state, at)
	t.begin(state, at).Ended = at
	delete(t.last, state.GetUID())
	delete(t.begun, state.GetUID())
}

func (t *Tracker) begin(state *unstructured.Unstructured, at Version) *Object {
	i, begun := t.begun[state.GetUID()]
	if !begun {
		i = len(t.Record.Objects)
		t.begun[state.GetUID()] = i
		t.Record.Objects = append(t.Record.Objects, Object{State: state, Began: at})
	}
	return &t.Record.Objects[i]
}

// Unlinks lists the references that an object loses from one state to the next, or that stop blocking.
func Unlinks(before, after *unstructured.Unstructured, at Version) (unlinks []Unlink) {
	left := References(after)
	for _, ref := range References(before) {
		if i := ref.IndexIn(left); i < 0 || ref.blocks() && !left[i].blocks() {
			unlinks = append(unlinks, Unlink{
				UID: before.GetUID(), Group: before.GroupVersionKind().Group, Kind: before.GetKind(),
				Namespace: before.GetNamespace(), Name: before.GetName(), Reference: ref, At: at,
			})
		}
	}
	return unlinks
}
