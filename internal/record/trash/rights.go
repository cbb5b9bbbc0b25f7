package trash

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

// MayList asks the cluster about the caller of a request, given its context. An empty namespace is all of them.
type MayList func(ctx context.Context, resource schema.GroupResource, namespace string) (bool, error)

// rights is what one caller may have. It asks each question once.
type rights struct {
	mayList MayList
	created func(ctx context.Context, namespace string) (time.Time, error)

	answers    map[question]bool
	namespaces map[string]time.Time
	denied     []deleted.Gap
}

type question struct {
	resource  schema.GroupResource
	namespace string
}

func newRights(mayList MayList, created func(context.Context, string) (time.Time, error)) *rights {
	return &rights{mayList: mayList, created: created, answers: map[question]bool{}, namespaces: map[string]time.Time{}}
}

// allow notes a gap for what it refuses.
func (r *rights) allow(ctx context.Context, e *entry) (bool, error) {
	allowed, err := r.decide(ctx, e)
	if err != nil || allowed {
		return err == nil, err
	}
	i := slices.IndexFunc(r.denied, func(g deleted.Gap) bool { return g.GroupKind() == e.Origin.groupKind() })
	if i < 0 {
		i = len(r.denied)
		r.denied = append(r.denied, deleted.Gap{
			Group: e.Origin.Group, Kind: e.Origin.Kind, Cause: deleted.Forbidden, Reason: "you are not allowed to list all of it",
		})
	}
	r.denied[i].Until = max(r.denied[i].Until, e.At)
	return false, nil
}

func (r *rights) decide(ctx context.Context, e *entry) (bool, error) {
	if e.Gap != nil { // it names no object
		return true, nil
	}
	resource, namespace := e.Origin.groupResource(), e.Metadata.Namespace
	everywhere, err := r.ask(ctx, question{resource, ""})
	if everywhere || err != nil || namespace == "" {
		return everywhere, err
	}
	created, known := r.namespaces[namespace]
	if !known {
		created, err = r.created(ctx, namespace)
		if err != nil {
			return false, err
		}
		r.namespaces[namespace] = created
	}
	// A right in a namespace says nothing of an earlier one of that name, which may have been another tenant's.
	if created.IsZero() || e.Metadata.Created.Time.Before(created) {
		return false, nil
	}
	return r.ask(ctx, question{resource, namespace})
}

func (r *rights) ask(ctx context.Context, q question) (bool, error) {
	if allowed, asked := r.answers[q]; asked {
		return allowed, nil
	}
	allowed, err := r.mayList(ctx, q.resource, q.namespace)
	r.answers[q] = allowed && err == nil
	return r.answers[q], err
}

// namespaceCreated is zero for a namespace that is gone.
func (r *Recorder) namespaceCreated(ctx context.Context, name string) (time.Time, error) {
	namespace, err := r.client.Namespace(ctx, name)
	if apierrors.IsNotFound(err) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	return namespace.CreationTimestamp.Time, nil
}
