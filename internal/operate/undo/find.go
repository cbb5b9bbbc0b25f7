package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// NotFoundError means that no source remembers such a deletion.
type NotFoundError struct {
	Target graph.Identity
	// Exists means that an object has the name now.
	Exists bool
	// Gap is why the deletion may have been missed. It is nil if nothing was.
	Gap *deleted.Gap
	// Saved is the files in which an earlier run saved a deletion of the name.
	Saved []string
	// Trash means that one was searched too.
	Trash bool
}

func (e *NotFoundError) Error() string {
	switch {
	case len(e.Saved) > 0:
		return fmt.Sprintf("the server shows no deletion of %s, but an earlier run saved one. To go on from that, add -f %s",
			e.Target, strings.Join(e.Saved, " or -f "))
	case e.Gap != nil && e.Gap.Cause == deleted.Forbidden:
		return fmt.Sprintf("you are not allowed to list %s, so its past cannot be read. If your rights went with "+
			"the deletion, ask an administrator to run this command at once: the server forgets within minutes", e.Target)
	case e.Gap != nil && e.Gap.Cause == deleted.Unreadable:
		return fmt.Sprintf("the past of %s cannot be read: %s", e.Target, e.Gap.Reason)
	case e.Exists:
		return fmt.Sprintf("%s exists, and the server remembers no deletion of it", e.Target)
	case e.Trash:
		return fmt.Sprintf("neither the server nor the trash remembers a deletion of %s: gc deleted lists those that they do", e.Target)
	case e.Gap != nil:
		return fmt.Sprintf("the server remembers no deletion of %s. If it was deleted, the window has closed: a server "+
			"keeps its past for five to ten minutes. What else could help: a file that gc undo saved earlier (-f), "+
			"a collector's trash (--trash), a backup or an etcd snapshot, or the manifests that made it. "+
			"gc history says what a collector deleted", e.Target)
	}
	return fmt.Sprintf("the server remembers no deletion of %s: gc deleted lists those that it does", e.Target)
}

// find returns the latest deletion of the target's name, or the one of its UID if it has one.
func (u *Undo) find(ctx context.Context, target graph.Identity) (*deleted.Record, error) {
	query := deleted.Query{Namespace: target.Namespace, Kind: target.Kind, Name: target.Name}
	if target.UID != "" && u.Earlier != nil { // which spares the server a search
		record, err := u.Earlier.Read(ctx, query)
		if err != nil {
			return nil, err
		}
		if root := latest(record, target.UID); root != nil {
			return &deleted.Record{Objects: []deleted.Object{*root}}, nil
		}
	}
	record, err := u.Server.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	if record, err = withEarlier(ctx, u.Earlier, query, record); err != nil {
		return nil, err
	}
	var gap *deleted.Gap
	if i := slices.IndexFunc(record.Gaps, func(g deleted.Gap) bool { return g.Cause != deleted.UnlinksExpired }); i >= 0 {
		gap = &record.Gaps[i]
	}
	root := latest(record, target.UID)
	if root == nil {
		present, _, err := u.Server.Present(ctx, query)
		if err != nil {
			return nil, err
		}
		return nil, &NotFoundError{
			Target: target, Exists: len(present) > 0 && target.UID == "", Gap: gap, Saved: savedEarlier(target),
			Trash: u.Earlier != nil,
		}
	}
	found := &deleted.Record{Objects: []deleted.Object{*root}}
	if gap != nil && root.State.GetDeletionTimestamp() != nil { // it was terminating when it was first seen
		found.Gaps = []deleted.Gap{{
			Cause: deleted.Expired, Until: root.Began, Reason: "the deletion may have begun before all that the server remembers",
		}}
	}
	return found, nil
}

// withEarlier adds what another source remembers, unless that is nil.
func withEarlier(
	ctx context.Context, source deleted.Source, query deleted.Query, record *deleted.Record,
) (*deleted.Record, error) {
	if source == nil {
		return record, nil
	}
	earlier, err := source.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	return deleted.Merge(earlier, record), nil
}

// latest takes any UID if that is empty. It may return nil.
func latest(record *deleted.Record, uid types.UID) (root *deleted.Object) {
	for i, o := range record.Objects {
		if (uid == "" || o.State.GetUID() == uid) && (root == nil || o.Began > root.Began) {
			root = &record.Objects[i]
		}
	}
	return root
}
