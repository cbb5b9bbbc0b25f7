package past

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

type uids = sets.Set[types.UID]

// history reads the past of one kind.
type history struct {
	resource
	since      deleted.Version
	compaction *compaction

	tracker deleted.Tracker
	clock   clock
	gaps    []deleted.Gap
}

// read starts again if etcd is compacted under it.
func (h *history) read(ctx context.Context) error {
	err := h.readOnce(ctx)
	if kube.Expired(err) {
		*h = history{resource: h.resource, since: h.since, compaction: h.compaction}
		err = h.readOnce(ctx)
	}
	return err
}

func (h *history) readOnce(ctx context.Context) error {
	present, now, err := h.metadataAt(ctx, 0)
	if err != nil {
		return err
	}
	if now == 0 {
		return errors.New("its API keeps no versions")
	}
	since := min(max(h.since, 1), now) // to a server, zero is any version
	listable, err := h.compaction.oldest(ctx, h.listable, since, now)
	if err != nil {
		return err
	}
	var awaited goals
	if h.since != 0 && listable == since {
		then, _, err := h.metadataAt(ctx, since)
		if err != nil {
			return err
		}
		awaited = changed(then, present)
	}
	replayed, err := h.replay(ctx, since, listable, now, awaited)
	if err != nil {
		return err
	}
	if reach := min(listable, replayed.from); reach > since {
		h.lacks(deleted.Expired, reach, "the server no longer has its changes from that time")
	}
	if listable < replayed.from {
		if err := h.compareLists(ctx, listable, replayed.from); err != nil {
			return err
		}
	}
	if err := h.recall(ctx, replayed, max(listable, replayed.from)); err != nil {
		return err
	}
	h.follow(replayed, listable)
	if h.since == 0 {
		return h.addTerminating(ctx, present, now)
	}
	return nil
}

func (h *history) lacks(cause deleted.Cause, until deleted.Version, reason string) {
	h.gaps = append(h.gaps, deleted.Gap{Group: h.kind.Group, Kind: h.kind.Kind, Cause: cause, Until: until, Reason: reason})
}

// changed lists the objects that went, began to go or had their owners changed from one moment to a later one.
func changed(before, after moment) goals {
	differing := goals{}
	for uid, was := range before {
		is, exists := after[uid]
		if !exists || !is.DeletionTimestamp.Equal(was.DeletionTimestamp) ||
			!reflect.DeepEqual(deleted.References(&is), deleted.References(&was)) {
			differing[uid] = deleted.ParseVersion(is.ResourceVersion)
		}
	}
	return differing
}

func keys(g goals) uids { return sets.New(slices.Collect(maps.Keys(g))...) }

// recall reads the earlier state of each object whose first change in the replay was an update.
// The event has only the new state, which does not show the references that were dropped.
func (h *history) recall(ctx context.Context, replayed *replay, listable deleted.Version) error {
	seen, wanted := uids{}, uids{}
	for _, c := range replayed.changes {
		uid := c.state.GetUID()
		marked := c.state.GetDeletionTimestamp() != nil
		if !seen.Has(uid) && c.at > listable && (c.what == watch.Modified || c.what == watch.Deleted && marked) {
			wanted.Insert(uid)
		}
		seen.Insert(uid)
	}
	earlier, err := h.wholeAt(ctx, listable, wanted)
	for _, state := range earlier {
		h.tracker.Saw(state, deleted.ParseVersion(state.GetResourceVersion()))
	}
	return err
}

func (h *history) follow(replayed *replay, listable deleted.Version) {
	var blindUntil deleted.Version
	for _, c := range replayed.changes {
		h.clock.hear(c)
		if c.what == watch.Deleted {
			h.tracker.Went(c.state, c.at)
			continue
		}
		if c.what == watch.Modified && c.at <= listable && !h.tracker.Knows(c.state.GetUID()) && c.state.GetDeletionTimestamp() == nil {
			blindUntil = c.at
		}
		h.tracker.Saw(c.state, c.at)
	}
	if blindUntil != 0 {
		h.lacks(deleted.UnlinksExpired, blindUntil, "a survivor may have lost a reference that the server no longer has")
	}
}

// addTerminating adds the objects whose deletion began before all that the server remembers.
func (h *history) addTerminating(ctx context.Context, present moment, now deleted.Version) error {
	wanted := uids{}
	for uid, o := range present {
		if o.DeletionTimestamp != nil {
			wanted.Insert(uid)
		}
	}
	for _, o := range h.tracker.Record.Objects {
		wanted.Delete(o.State.GetUID())
	}
	states, err := h.wholeAt(ctx, now, wanted)
	for _, state := range states {
		h.tracker.Saw(state, deleted.ParseVersion(state.GetResourceVersion()))
	}
	return err
}
