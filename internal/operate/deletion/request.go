// Package deletion is the caller's side of a deletion: it records the request,
// sends the DELETE, and follows the tree until it is gone.
package deletion

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// Request is one way to end a tree.
type Request struct {
	Policy metav1.DeletionPropagation
	// Grace is in seconds. Nil leaves each object its own.
	Grace *int64
	// WindDown passes Grace on to every descendant.
	WindDown bool
	// ForceAfter, unless nil, asks for the hard kill.
	ForceAfter        *time.Duration
	Reason, Requester string
	// ClockOffset turns this machine's time into the cluster's.
	ClockOffset time.Duration
}

// The errors of Send after which the target is as it was.
var (
	ErrGone      = errors.New("it no longer exists")
	ErrReplaced  = errors.New("it was replaced by another object of the same name, which is left alone")
	ErrProtected = errors.New("it is protected by the annotation " + annotations.Protect)
)

// Receipt is a DELETE that the server accepted.
type Receipt struct {
	Root   graph.Identity
	Record annotations.Deletion
	// Unrecorded is why Record could not be written on the root, if it could not.
	Unrecorded error
	// Overruled means that an earlier request's shorter grace period stays in force.
	Overruled bool

	rootGrace   *int64 // for the DELETE
	clockOffset time.Duration
}

func (r Receipt) recorded() bool { return r.Unrecorded == nil }

func (r Receipt) acknowledgeable() bool {
	return r.recorded() && annotations.CanAcknowledge(r.Root.Kind)
}

// Send records the request on exactly that object, and deletes it.
func (r Request) Send(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource,
	root graph.Identity,
) (Receipt, error) {
	kind := kube.Resource{GroupVersionResource: resource, Kind: root.Kind.Kind}
	t := rootClient{client.Resource(resource).Namespace(root.Namespace), kind, root}
	receipt, before, err := r.record(ctx, t)
	if err != nil {
		return receipt, err
	}
	err = t.client.Delete(ctx, root.Name, metav1.DeleteOptions{
		PropagationPolicy: &r.Policy, GracePeriodSeconds: receipt.rootGrace, Preconditions: &metav1.Preconditions{UID: &root.UID},
	})
	if err == nil {
		return receipt, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	now, readErr := t.get(ctx)
	switch {
	case errors.Is(readErr, ErrGone), errors.Is(readErr, ErrReplaced):
		return receipt, readErr
	case receipt.Unrecorded == nil && (readErr != nil || now.DeletionTimestamp.Equal(before.DeletionTimestamp)):
		// Left there, the record would hurry a later, ordinary deletion.
		var previous *string
		if text, ok := before.Annotations[annotations.DeletionKey]; ok {
			previous = &text
		}
		if undo := t.annotate(ctx, "", previous); undo != nil {
			return receipt, fmt.Errorf("%w; and its annotation %s could not be taken back: %w", err, annotations.DeletionKey, undo)
		}
	}
	return receipt, err
}

// record also returns the object as it was before.
func (r Request) record(ctx context.Context, t rootClient) (Receipt, *metav1.PartialObjectMetadata, error) {
	const mostConflicts = 5 // then it goes on the UID alone, so that a busy object can be deleted
	for conflicts := 0; ; conflicts++ {
		meta, err := t.get(ctx)
		if err != nil {
			return Receipt{}, nil, err
		}
		o := objectmeta.Convert(t.id.Kind, meta)
		if o.Marks != nil && o.Marks.Protected {
			return Receipt{}, nil, ErrProtected
		}
		receipt := r.receiptFor(o, time.Now().Add(r.ClockOffset))
		text, err := receipt.Record.Encode()
		if err != nil {
			return Receipt{}, nil, err
		}
		if conflicts == mostConflicts {
			o.Version = ""
		}
		switch err := t.annotate(ctx, o.Version, &text); {
		case err == nil:
		case (apierrors.IsConflict(err) || apierrors.IsNotFound(err)) && conflicts < mostConflicts:
			continue
		case apierrors.IsForbidden(err), !r.WindDown && ctx.Err() == nil: // the right to delete is enough to delete
			receipt.Unrecorded = err
		default:
			return Receipt{}, nil, fmt.Errorf("record the request: %w", err)
		}
		return receipt, meta, nil
	}
}

// receiptFor never gives a tree more time than a deletion under way has left it.
func (r Request) receiptFor(o graph.Object, now time.Time) Receipt {
	d := annotations.Deletion{ID: uuid.NewString(), UID: o.UID, Reason: r.Reason, Requester: r.Requester}
	if r.WindDown && r.Grace != nil {
		d.Deadline, d.Grace = now.Add(time.Duration(*r.Grace)*time.Second).UTC(), *r.Grace
	}
	if r.ForceAfter != nil {
		d.ForceAt = now.Add(*r.ForceAfter).UTC()
	}
	overruled := r.Grace != nil && o.Grace > 0 && *r.Grace > o.Grace
	if !o.Deadline.IsZero() && o.Marks != nil && o.Marks.Deletion != nil {
		earlier := o.Marks.Deletion
		d.Reason = cmp.Or(d.Reason, earlier.Reason)
		if !earlier.ForceAt.IsZero() && (d.ForceAt.IsZero() || earlier.ForceAt.Before(d.ForceAt)) {
			d.ForceAt = earlier.ForceAt
		}
		switch {
		case earlier.Deadline.IsZero():
		case d.Deadline.IsZero():
			d.Deadline, d.Grace = earlier.Deadline, earlier.Grace
		case earlier.Deadline.Before(d.Deadline):
			overruled = overruled || d.Grace > earlier.Grace
			d.Deadline, d.Grace = earlier.Deadline, min(d.Grace, earlier.Grace)
		default:
			d.Grace = min(d.Grace, earlier.Grace)
		}
	}
	return Receipt{Root: o.Identity, Record: d, Overruled: overruled, rootGrace: r.graceFor(o, now), clockOffset: r.ClockOffset}
}

// graceFor gives a stop's root the time from now on, as its descendants get it.
// The server counts a grace period from the first DELETE.
func (r Request) graceFor(o graph.Object, now time.Time) *int64 {
	if !r.WindDown || r.Grace == nil || *r.Grace <= 1 || o.Grace == 0 {
		return r.Grace
	}
	start := o.Deadline.Add(-time.Duration(o.Grace) * time.Second)
	return ptr.To(*r.Grace + max(int64(now.Sub(start)/time.Second), 0))
}

type rootClient struct {
	client   metadata.ResourceInterface
	resource kube.Resource
	id       graph.Identity
}

func (t rootClient) get(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	meta, err := t.client.Get(ctx, t.id.Name, metav1.GetOptions{})
	switch {
	case kube.Absent(err, t.resource, t.id.Name):
		return nil, ErrGone
	case err == nil && meta.UID != t.id.UID:
		return nil, ErrReplaced
	}
	return meta, err
}

// annotate sets the record, or removes it if value is nil. The server refuses
// the patch if the object has another UID or, unless it is empty, another version.
func (t rootClient) annotate(ctx context.Context, version string, value *string) error {
	var patch struct {
		Metadata struct {
			UID         types.UID          `json:"uid"`
			Version     string             `json:"resourceVersion,omitempty"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Version = t.id.UID, version
	patch.Metadata.Annotations = map[string]*string{annotations.DeletionKey: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = t.client.Patch(ctx, t.id.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "cascadegc"})
	return err
}
