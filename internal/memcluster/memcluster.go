// Package memcluster is a cluster in memory that stores metadata alone. It
// deletes as the API server does, by package apiserver, and has no collector of
// its own. It blocks only on channels, so it works under testing/synctest.
package memcluster

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// Cluster is the cluster. Make one with New. It is safe for concurrent use.
type Cluster struct {
	mu       sync.Mutex
	revision uint64
	tables   map[schema.GroupKind]*table
	uids     *rand.Rand
	tokens   int
	events   []kube.Event
	onChange func(Change)
}

// A table holds the objects of one kind.
type table struct {
	Kind
	objects map[string]map[string]*stored // by namespace and name
	history history
	pages   map[string]kube.Page // the rest of each list that is being read, by its token
}

type stored struct {
	meta      metav1.ObjectMeta
	traits    apiserver.Traits
	object    graph.Object      // of meta
	namespace *corev1.Namespace // the spec and status, if it is one
}

// Change is one write. For a removal, Object is the last state that was stored.
type Change struct {
	kube.WatchEvent
	Before graph.Object
	Actor  string // the name given to Client; empty for the Cluster's own methods
}

// New returns a cluster that serves the kinds, and has no objects.
func New(kinds ...Kind) *Cluster {
	c := &Cluster{revision: 1, tables: map[schema.GroupKind]*table{}, uids: rand.New(rand.NewPCG(1, 2))}
	for _, kind := range append([]Kind{crds, Lease}, kinds...) {
		c.tables[kind.GroupKind()] = newTable(kind)
	}
	return c
}

func newTable(kind Kind) *table {
	return &table{Kind: kind, objects: map[string]map[string]*stored{}, pages: map[string]kube.Page{}}
}

// Config names the cluster to collector.New.
func (c *Cluster) Config() *rest.Config { return kube.InProcess(c.Client("collector")) }

// OnChange has f called after each write, before any other can happen. It must not call the cluster.
func (c *Cluster) OnChange(f func(Change)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = f
}

// Events returns the Events that were recorded.
func (c *Cluster) Events() []kube.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

// Objects returns every object of a kind, sorted by namespace and name.
func (c *Cluster) Objects(kind schema.GroupKind) []graph.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tables[kind]; t != nil {
		return t.list("")
	}
	return nil
}

func (t *table) list(namespace string) (objects []graph.Object) {
	for _, ns := range slices.Sorted(maps.Keys(t.objects)) {
		if namespace == "" || namespace == ns {
			for _, name := range slices.Sorted(maps.Keys(t.objects[ns])) {
				objects = append(objects, t.objects[ns][name].object)
			}
		}
	}
	return objects
}

// Get returns the object as it is now, if it still exists.
func (c *Cluster) Get(id graph.Identity) (graph.Object, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, s, err := c.find(id.Kind, id.Namespace, id.Name); err == nil && s.meta.UID == id.UID {
		return s.object, true
	}
	return graph.Object{}, false
}

// Create stores an object, and gives it a UID unless it has one.
func (c *Cluster) Create(kind schema.GroupKind, meta metav1.ObjectMeta) (graph.Object, error) {
	return c.CreateWith(kind, meta, apiserver.TraitsOf(kind))
}

// CreateWith is Create for an object whose content matters to its deletion, such as a running Pod.
func (c *Cluster) CreateWith(kind schema.GroupKind, meta metav1.ObjectMeta, traits apiserver.Traits) (graph.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.create("", kind, meta, traits)
}

func (c *Cluster) create(
	actor string, kind schema.GroupKind, meta metav1.ObjectMeta, traits apiserver.Traits,
) (graph.Object, error) {
	t, _, err := c.find(kind, meta.Namespace, meta.Name)
	switch {
	case t == nil:
		return graph.Object{}, fmt.Errorf("the kind %s is not served", kind)
	case err == nil:
		return graph.Object{}, apierrors.NewAlreadyExists(t.GroupResource(), meta.Name)
	case c.terminating(meta.Namespace):
		refusal := apierrors.NewForbidden(t.GroupResource(), meta.Name, fmt.Errorf("the namespace %s is terminating", meta.Namespace))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		return graph.Object{}, refusal
	case meta.Name == "" || t.Namespaced != (meta.Namespace != ""):
		fault := fmt.Sprintf("a %s cannot have the name %q and the namespace %q", kind, meta.Name, meta.Namespace)
		return graph.Object{}, apierrors.NewBadRequest(fault)
	}
	s := &stored{meta: *meta.DeepCopy(), traits: traits}
	s.meta.DeletionTimestamp, s.meta.DeletionGracePeriodSeconds = nil, nil
	if kind == Namespace.GroupKind() {
		s.namespace = &corev1.Namespace{Spec: corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}}}
	}
	if s.meta.UID == "" {
		var u uuid.UUID
		binary.BigEndian.PutUint64(u[:], c.uids.Uint64())
		binary.BigEndian.PutUint64(u[8:], c.uids.Uint64())
		s.meta.UID = types.UID(u.String())
	}
	if t.objects[meta.Namespace] == nil {
		t.objects[meta.Namespace] = map[string]*stored{}
	}
	t.objects[meta.Namespace][meta.Name] = s
	c.commit(actor, t, s, watch.Added)
	return s.object, nil
}

// Update edits an object's annotations, owners or finalizers. A deleted object that nothing holds then is gone.
func (c *Cluster) Update(id graph.Identity, edit func(*metav1.ObjectMeta)) error {
	_, err := c.update("", id.Kind, id.Namespace, id.Name, func(meta *metav1.ObjectMeta) error {
		if meta.UID != id.UID {
			return apierrors.NewConflict(schema.GroupResource{Resource: id.Kind.Kind}, id.Name, fmt.Errorf("its UID is now %s", meta.UID))
		}
		edit(meta)
		return nil
	})
	return err
}

func (c *Cluster) update(
	actor string, kind schema.GroupKind, namespace, name string, edit func(*metav1.ObjectMeta) error,
) (graph.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, s, err := c.find(kind, namespace, name)
	if err != nil {
		return graph.Object{}, err
	}
	edited := s.meta.DeepCopy()
	if err := edit(edited); err != nil {
		return graph.Object{}, err
	}
	if err := apiserver.Update(kind, &s.meta, edited); err != nil {
		return graph.Object{}, err
	}
	s.meta.Annotations, s.meta.OwnerReferences, s.meta.Finalizers = edited.Annotations, edited.OwnerReferences, edited.Finalizers
	if s.finished() {
		reply := objectmeta.Convert(kind, &s.meta) // as the API server does: edited, and at the old version
		c.commit(actor, t, s, watch.Deleted)
		return reply, nil
	}
	c.commit(actor, t, s, watch.Modified)
	return s.object, nil
}

// Delete is a DELETE for exactly this object.
func (c *Cluster) Delete(id graph.Identity, options metav1.DeleteOptions) error {
	if options.Preconditions == nil {
		options.Preconditions = &metav1.Preconditions{UID: &id.UID}
	}
	_, err := c.delete("", id.Kind, id.Namespace, id.Name, options)
	return err
}

func (c *Cluster) delete(
	actor string, kind schema.GroupKind, namespace, name string, options metav1.DeleteOptions,
) (*graph.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, s, err := c.find(kind, namespace, name)
	if err != nil {
		return nil, err
	}
	switch outcome, err := apiserver.Delete(&s.meta, s.traits, options, time.Now()); {
	case err != nil:
		return nil, err
	case s.finished():
		c.commit(actor, t, s, watch.Deleted)
		return nil, nil
	case outcome != apiserver.Unchanged:
		c.commit(actor, t, s, watch.Modified)
	}
	return ptr.To(s.object), nil
}

// find returns the table even if the object is missing.
func (c *Cluster) find(kind schema.GroupKind, namespace, name string) (*table, *stored, error) {
	t := c.tables[kind]
	if t == nil {
		return nil, nil, notRouted()
	}
	if s := t.objects[namespace][name]; s != nil {
		return t, s, nil
	}
	return t, nil, apierrors.NewNotFound(t.GroupResource(), name)
}

func (c *Cluster) commit(actor string, t *table, s *stored, eventType watch.EventType) {
	c.revision++
	before := s.object
	s.meta.ResourceVersion = c.version()
	if eventType == watch.Deleted {
		s.object.Version = s.meta.ResourceVersion
		delete(t.objects[s.meta.Namespace], s.meta.Name)
	} else {
		s.object = objectmeta.Convert(t.GroupKind(), &s.meta)
	}
	event := kube.WatchEvent{Type: eventType, Object: s.object}
	t.history.add(c.revision, before, event)
	if c.onChange != nil {
		c.onChange(Change{event, before, actor})
	}
}

func (c *Cluster) version() string { return strconv.FormatUint(c.revision, 10) }
