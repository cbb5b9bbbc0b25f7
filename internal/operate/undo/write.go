package undo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/past"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/record/deleted"
)

const (
	fieldManager = "cascadegc"
	parallelism  = 64
)

var volumes = corev1.SchemeGroupVersion.WithResource("persistentvolumes")

// writer carries out a plan.
type writer struct {
	server   past.Server
	progress func(done, total int)

	mu          sync.Mutex
	done, total int
}

// carryOut stops after a wave that creates a CRD, whose objects can be read only then.
func (w *writer) carryOut(ctx context.Context, plan *Plan) (newKinds []schema.GroupKind) {
	waves := map[int][]*Step{}
	var late []*Step
	for _, s := range plan.Steps {
		if s.Action.Writes() {
			waves[s.wave] = append(waves[s.wave], s)
			w.total++
		}
	}
	for wave := 1; len(waves[wave]) > 0 && len(newKinds) == 0; wave++ {
		w.each(ctx, waves[wave], w.start)
		for _, s := range waves[wave] {
			if s.Error == "" && s.Action.Writes() && !s.Done {
				late = append(late, s)
			}
			if s.Error == "" && s.Action == Create && s.Object.GroupKind() == crdKind {
				newKinds = append(newKinds, definedKind(s.draft.was))
			}
		}
	}
	if len(newKinds) == 0 {
		w.each(ctx, late, w.finish)
	}
	return newKinds
}

func (w *writer) each(ctx context.Context, steps []*Step, do func(context.Context, *Step) error) {
	var group errgroup.Group
	group.SetLimit(parallelism)
	for _, s := range steps {
		group.Go(func() error {
			if err := do(ctx, s); err != nil {
				s.Error = describe(s.Object.GroupKind(), err)
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			if s.Done || s.Error != "" || !s.Action.Writes() {
				w.done++
				w.progress(w.done, w.total)
			}
			return nil
		})
	}
	_ = group.Wait() // each step has its error
}

// describe leaves out the server's words about a Secret, since a webhook or a validation may quote it.
func describe(kind schema.GroupKind, err error) string {
	var status apierrors.APIStatus
	if kind != secretKind || !errors.As(err, &status) {
		return err.Error()
	}
	message := fmt.Sprintf("the server refused it with %d %s", status.Status().Code, status.Status().Reason)
	for _, cause := range causes(err) {
		message += " " + cause.Field
	}
	return strings.TrimSpace(message)
}

func (w *writer) start(ctx context.Context, s *Step) error {
	if s.Action == Create {
		if err := w.create(ctx, s); err != nil || s.Done || s.Action != Create {
			return err
		}
	}
	if s.linksLate() {
		return nil
	}
	return w.finish(ctx, s)
}

func (s *Step) linksLate() bool {
	return slices.ContainsFunc(s.links, func(l link) bool { return l.late })
}

func (s *Step) identity() graph.Identity {
	return graph.Identity{UID: s.Object.UID, Kind: s.Object.GroupKind(), Namespace: s.Object.Namespace, Name: s.Object.Name}
}

// resourceOf is at the version in which the object was read, if it was.
func resourceOf(catalog *inventory.Catalog, kind schema.GroupKind, was *draft) (schema.GroupVersionResource, error) {
	served := catalog.ByKind(kind)
	if served == nil {
		return schema.GroupVersionResource{}, fmt.Errorf("the server does not serve %s: undo the deletion of its CRD first", kind)
	}
	if was != nil {
		return served.GroupResource().WithVersion(was.was.GroupVersionKind().Version), nil
	}
	return served.GroupResource().WithVersion(served.Versions[0]), nil
}

// insist repeats a request that lost a race, or that the server was too busy for.
func insist(request func() error) error {
	backoff := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 9}
	return retry.OnError(backoff, func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err)
	}, request)
}

// insistOnCreate also waits for admission, whose caches may not yet have what an earlier wave created.
func insistOnCreate(request func() error) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6}
	return retry.OnError(backoff, func(err error) bool {
		return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
			apierrors.IsForbidden(err) && strings.Contains(err.Error(), "error looking up service account")
	}, func() error { return insist(request) })
}

func (w *writer) create(ctx context.Context, s *Step) error {
	id, o := s.identity(), s.draft.object
	resource, err := resourceOf(w.server.Catalog, id.Kind, s.draft)
	if err != nil {
		return err
	}
	refs, err := s.references(nil, false)
	if err != nil {
		return err
	}
	mark := annotations.Restored{From: id.UID, Unfinished: s.linksLate() || s.draft.status != nil || s.draft.applied()}
	native, annotated := deleted.Split(refs)
	o.SetOwnerReferences(native)
	if annotated != "" {
		annotations.SetOwners(o, annotated)
	}
	s.draft.set(mark.Encode(), "metadata", "annotations", annotations.RestoredKey(id.Kind))
	if s.draft.volume != "" {
		if err := w.reserve(ctx, s.draft.volume, id); err != nil {
			return fmt.Errorf("free the volume %s for it: %w", s.draft.volume, err)
		}
	}
	s.NewUID, err = w.send(ctx, s, resource)
	s.Done = err == nil && !mark.Unfinished
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	// A controller, or another run, was first.
	holder, err := w.server.Metadata.Resource(resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return err
	case holder.DeletionTimestamp != nil:
		return errors.New("an object that is being deleted has its name")
	case !succeeds(holder, id):
		s.Notes, s.Owners = nil, nil
		s.nameTakenBy(holder, s.draft.was)
	default:
		s.NewUID, s.Done = holder.UID, !mark.Unfinished
	}
	return nil
}

// send creates the draft, and tries again for as long as it can give up what the server refuses.
func (w *writer) send(ctx context.Context, s *Step, resource schema.GroupVersionResource) (_ types.UID, err error) {
	var created graph.Object
	for again := true; again; again = s.yield(err) {
		err = insistOnCreate(func() error {
			r := kube.Resource{GroupVersionResource: resource, Kind: s.draft.object.GetKind()}
			created, err = w.server.CreateWhole(ctx, r, s.draft.object, s.draft.manager())
			return err
		})
	}
	return created.UID, err
}

// yield gives up what the refusal names, if the kind's rule allows that.
func (s *Step) yield(refusal error) (gaveUp bool) {
	yield := ruleFor(s.Object.GroupKind()).yield
	if yield == nil || !apierrors.IsInvalid(refusal) {
		return false
	}
	for _, cause := range causes(refusal) {
		if what := yield(s.draft.object, cause); what != "" {
			s.Warnings = append(s.Warnings, what)
			gaveUp = true
		}
	}
	return gaveUp
}

// reserve leaves a released volume with only the PVC's name in its claimRef, so that no other PVC can have it.
func (w *writer) reserve(ctx context.Context, volume string, pvc graph.Identity) error {
	client := w.server.Dynamic.Resource(volumes)
	return insist(func() error {
		now, err := client.Get(ctx, volume, metav1.GetOptions{})
		if err != nil || text(now, "spec", "claimRef", "uid") != string(pvc.UID) {
			return err
		}
		unstructured.RemoveNestedField(now.Object, "spec", "claimRef", "uid")
		unstructured.RemoveNestedField(now.Object, "spec", "claimRef", "resourceVersion")
		_, err = client.Update(ctx, now, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
}

// references adds the step's links to an object's references, in place of those that have the old UIDs.
func (s *Step) references(has []deleted.Reference, late bool) ([]deleted.Reference, error) {
	refs := slices.Clone(has)
	for _, l := range s.links {
		if l.late && !late || l.owner != nil && l.owner.barred {
			continue
		}
		ref := l.was.To(l.ownerUID())
		if ref.UID == "" {
			return nil, fmt.Errorf("its owner %s is not back", l.owner.Object.Short())
		}
		if rival := rivalController(refs, l.was, ref.UID); rival != nil {
			return nil, fmt.Errorf("%s/%s controls it now", rival.Kind, rival.Name)
		}
		switch old, current := l.was.IndexIn(refs), ref.IndexIn(refs); {
		case current < 0 && old < 0:
			refs = append(refs, ref)
		case current < 0:
			refs[old] = ref
		case old >= 0 && old != current:
			refs = slices.Delete(refs, old, old+1)
		}
	}
	return refs, nil
}

// secondWrite is a merge patch that holds only for the version that was read.
type secondWrite struct {
	Metadata struct {
		ResourceVersion string                      `json:"resourceVersion"`
		OwnerReferences []metav1.OwnerReference     `json:"ownerReferences,omitempty"`
		Annotations     map[string]string           `json:"annotations,omitempty"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	} `json:"metadata"`
	Spec *jobSpec `json:"spec,omitempty"`
}

type jobSpec struct {
	Suspend bool `json:"suspend"`
}

// finish writes what a creation could not: links, and for a restored object its status and its field managers.
func (w *writer) finish(ctx context.Context, s *Step) error {
	resource, err := resourceOf(w.server.Catalog, s.Object.GroupKind(), s.draft)
	if err != nil {
		return err
	}
	if s.draft != nil && s.draft.status != nil {
		if err := insist(func() error { return w.putStatus(ctx, s, resource) }); err != nil {
			return fmt.Errorf("put its status back: %w", err)
		}
	}
	client := w.server.Metadata.Resource(resource).Namespace(s.Object.Namespace)
	err = insist(func() error {
		now, err := client.Get(ctx, s.Object.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch, err := s.secondWrite(now)
		if err == nil {
			_, err = client.Patch(ctx, s.Object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		return err
	})
	s.Done = err == nil
	s.went = apierrors.IsNotFound(err) || errors.Is(err, errReplaced)
	return err
}

var errReplaced = errors.New("it was deleted meanwhile")

func (s *Step) secondWrite(now *metadata) ([]byte, error) {
	if now.UID != s.NewUID {
		return nil, errReplaced
	}
	var patch secondWrite
	patch.Metadata.ResourceVersion = now.ResourceVersion
	refs, err := s.references(deleted.References(now), true)
	if err != nil {
		return nil, err
	}
	native, annotated := deleted.Split(refs)
	patch.Metadata.OwnerReferences, patch.Metadata.Annotations = native, map[string]string{}
	if slices.ContainsFunc(s.links, func(l link) bool { return l.was.Annotated }) && annotated != "" {
		if now.Annotations[annotations.OwnersKey] != "" && len(annotations.OwnersOf(now)) == 0 {
			return nil, fmt.Errorf("its annotation %s is faulty or a copy, and is not overwritten", annotations.OwnersKey)
		}
		patch.Metadata.Annotations[annotations.OwnersKey] = annotated
	}
	if s.draft == nil {
		return json.Marshal(patch)
	}
	mark := annotations.Restored{From: s.Object.UID}
	patch.Metadata.Annotations[annotations.RestoredKey(s.Object.GroupKind())] = mark.Encode()
	if s.draft.unsuspend {
		patch.Spec = &jobSpec{}
	}
	if s.draft.applied() {
		managers, err := json.Marshal(s.draft.was.GetManagedFields())
		if err != nil {
			return nil, err
		}
		renamed := string(managers)
		for _, l := range s.links { // they list references by UID
			renamed = strings.ReplaceAll(renamed, string(l.was.UID), string(l.ownerUID()))
		}
		if err := json.Unmarshal([]byte(renamed), &patch.Metadata.ManagedFields); err != nil {
			return nil, err
		}
	}
	return json.Marshal(patch)
}

func (w *writer) putStatus(ctx context.Context, s *Step, resource schema.GroupVersionResource) error {
	client := w.server.Dynamic.Resource(resource).Namespace(s.Object.Namespace)
	now, err := client.Get(ctx, s.Object.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	written := slices.ContainsFunc(now.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status"
	})
	switch {
	case now.GetUID() != s.NewUID:
		return errReplaced
	case s.draft.statusYields && written, reflect.DeepEqual(now.Object["status"], s.draft.status):
		return nil
	}
	now.Object["status"] = s.draft.status
	_, err = client.UpdateStatus(ctx, now, metav1.UpdateOptions{FieldManager: fieldManager})
	if apierrors.IsNotFound(err) { // it has no such subresource, so its creation wrote the status
		return nil
	}
	return err
}
