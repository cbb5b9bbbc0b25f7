package gate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/writes"
	"github.com/cascadegc/cascadegc/propagation"
)

// Write is one request, and the object that it is for.
type Write struct {
	Object   graph.Object // as it was when the write was decided
	Resource kube.Resource
	Request  Request
	// Emptying is the UID of the terminating namespace that the object goes with, if that is why it goes.
	Emptying types.UID
}

// Reply is what the server answered.
type Reply struct {
	Object   *graph.Object // nil if the server sent none
	Gone     bool
	Observed bool // nothing was sent, because of Options.Observe
}

// Request is one of the types below.
type Request interface {
	// changesObject is false for what cascadegc writes about its own work, which no suspension holds.
	changesObject() bool
	send(ctx context.Context, client kube.Client, w Write) (Reply, error)
}

// RequestFor turns a step into a request. An action that it does not know is an error, and never a DELETE.
func RequestFor(o graph.Object, step propagation.Step) (Request, error) {
	w, err := writes.For(step)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w on %s", err, o.Identity)
	case w.Delete != nil:
		return Delete{Options: *w.Delete}, nil
	case len(w.References) > 0 && len(w.References) == len(o.Owners) && o.Version != "" && (o.Marks == nil || o.Marks.Owners == nil):
		return Free{Write: w}, nil
	}
	return Patch(kube.PatchFor(o, w)), nil
}

// Delete holds only for the object's UID and, without AnyVersion, for its version.
type Delete struct {
	Options    metav1.DeleteOptions // but for the preconditions
	AnyVersion bool
}

func (Delete) changesObject() bool { return true }

func (d Delete) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	o, options := w.Object, d.Options
	options.Preconditions = &metav1.Preconditions{UID: &o.UID}
	if !d.AnyVersion && o.Version != "" {
		options.Preconditions.ResourceVersion = &o.Version
	}
	left, err := client.Delete(ctx, w.Resource, o.Namespace, o.Name, options)
	return Reply{Object: left, Gone: err == nil && left == nil}, err
}

// Patch changes the object's metadata.
type Patch kube.Patch

func (Patch) changesObject() bool { return true }

func (p Patch) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	return replyOf(client.Patch(ctx, w.Resource, w.Object.Namespace, w.Object.Name, kube.Patch(p)))
}

// Free drops all of an object's references. It holds only for the object's version or, with AnyVersion, for those references.
type Free struct {
	Write      writes.Write
	AnyVersion bool
}

func (Free) changesObject() bool { return true }

func (f Free) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	if f.AnyVersion {
		return Patch(kube.PatchFor(w.Object, f.Write)).send(ctx, client, w)
	}
	return Patch(kube.DropAllReferences(w.Object)).send(ctx, client, w)
}

// UpdateNamespace writes a part of Namespace, and leaves the server's answer in it.
type UpdateNamespace struct {
	Namespace *corev1.Namespace
	Part      kube.NamespacePart
}

func (UpdateNamespace) changesObject() bool { return true }

func (u UpdateNamespace) send(ctx context.Context, client kube.Client, _ Write) (Reply, error) {
	updated, err := client.UpdateNamespace(ctx, u.Namespace, u.Part)
	if err == nil {
		*u.Namespace = *updated
	}
	return Reply{}, err
}

// CreateRecord makes a Lease that records a hold or describes the collector.
type CreateRecord struct{ metav1.ObjectMeta }

func (CreateRecord) changesObject() bool { return false }

func (c CreateRecord) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	return replyOf(client.Create(ctx, w.Resource, c.ObjectMeta))
}

// PatchRecord changes such a Lease.
type PatchRecord kube.Patch

func (PatchRecord) changesObject() bool { return false }

func (p PatchRecord) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	return Patch(p).send(ctx, client, w)
}

// DeleteRecord removes a Lease in which the collector describes itself. It has the preconditions of a [Delete].
type DeleteRecord struct{ AnyVersion bool }

func (DeleteRecord) changesObject() bool { return false }

func (d DeleteRecord) send(ctx context.Context, client kube.Client, w Write) (Reply, error) {
	return Delete{AnyVersion: d.AnyVersion}.send(ctx, client, w)
}

// Event records a Kubernetes Event.
type Event kube.Event

func (Event) changesObject() bool { return false }

func (e Event) send(ctx context.Context, client kube.Client, _ Write) (Reply, error) {
	return Reply{}, client.RecordEvent(ctx, kube.Event(e))
}

func replyOf(o graph.Object, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	return Reply{Object: &o}, nil
}
