// Package fakeserver is the store behind the fake clients. It deletes as
// kube-apiserver does, and finishes every cascade before a write returns.
//
// It has no kubelet, so a Pod in its grace period stays until it is deleted with none.
package fakeserver

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/model/apiserver"
	"github.com/cascadegc/cascadegc/objectmeta"
)

// An object is never changed once it is stored.
type object = unstructured.Unstructured

// Server holds the objects. Make one with New. It is safe for concurrent use.
type Server struct {
	// Unmanaged leaves managedFields as each write gives them, for a client that
	// knows nothing of server-side apply. Set it before the first use.
	Unmanaged bool

	typer runtime.ObjectTyper

	mu       sync.Mutex
	objects  map[key]*object
	keys     map[types.UID]key // of removed objects too
	kinds    map[schema.GroupVersionResource]string
	graph    *graph.Graph
	emptying map[string]bool // the terminating namespaces
	// namespaced has the kinds seen in a namespace. Tests do not always give one.
	namespaced map[schema.GroupKind]bool
	undefining map[key]schema.GroupKind // the terminating CRDs that wait for their objects

	paused, skipsGrace bool

	revision uint64
	history  []change
	watchers []*watcher
	serial   int // numbers generated UIDs and names
}

// New returns an empty server. A reference to a missing owner of one of these
// kinds, or of a kind that has been stored, makes an object garbage.
func New(typer runtime.ObjectTyper, kinds []schema.GroupVersionKind) *Server {
	s := &Server{
		typer: typer, objects: map[key]*object{}, keys: map[types.UID]key{}, graph: graph.New(), revision: 1,
		kinds: map[schema.GroupVersionResource]string{}, emptying: map[string]bool{}, namespaced: map[schema.GroupKind]bool{},
		undefining: map[key]schema.GroupKind{},
	}
	for _, kind := range kinds {
		s.kinds[keyFor(guessResource(kind), "", "").resource] = kind.Kind
		// Until an object shows the scope, this is the guess that keeps more.
		s.graph.SetKind(kind.GroupKind(), graph.Kind{Served: true, Namespaced: true})
	}
	return s
}

// KindOf gives the kind that a resource holds, or "" if nothing has shown it yet.
func (s *Server) KindOf(resource schema.GroupVersionResource) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kinds[keyFor(resource, "", "").resource]
}

// View calls look with the graph of every object, which it must neither change nor keep.
func (s *Server) View(look func(*graph.Graph)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	look(s.graph)
}

// newUID returns the next of a sequence that is the same in each run.
func (s *Server) newUID() types.UID {
	s.serial++
	return uidFrom(strconv.Itoa(s.serial))
}

func uidFrom(text string) types.UID { return types.UID(uuid.NewSHA1(uuid.Nil, []byte(text)).String()) }

func (s *Server) get(k key) (*object, error) {
	if o, ok := s.objects[k]; ok {
		return o, nil
	}
	return nil, apierrors.NewNotFound(k.resource.GroupResource(), k.name)
}

// find gives the keys that match, in a fixed order.
func (s *Server) find(match func(key) bool) (found []key) {
	for k := range s.objects {
		if match(k) {
			found = append(found, k)
		}
	}
	slices.SortFunc(found, key.compare)
	return found
}

// admit checks an object that is new.
func (s *Server) admit(k key, o *object) error {
	if _, exists := s.objects[k]; exists {
		return apierrors.NewAlreadyExists(k.resource.GroupResource(), k.name)
	}
	if other, taken := s.graph.Node(o.GetUID()); taken {
		message := fmt.Sprintf("%s cannot have the UID %q, which is that of %s", k.name, o.GetUID(), other.Identity())
		return apierrors.NewBadRequest(message)
	}
	if k.name == "" {
		return apierrors.NewBadRequest("metadata.name or metadata.generateName is required")
	}
	return apiserver.Validate(o.GroupVersionKind().GroupKind(), o)
}

// commit stores an object, or removes it if its deletion is finished. A new one is always stored.
func (s *Server) commit(k key, o *object) {
	if s.objects[k] != nil && apiserver.Finished(o) && k.resource != namespaceResource {
		s.remove(k)
	} else {
		s.put(k, o)
	}
}

// put gives the object a resource version, unless it comes with a new one.
func (s *Server) put(k key, o *object) {
	old := s.objects[k]
	s.revision++
	if version := o.GetResourceVersion(); version == "" || old != nil && version == old.GetResourceVersion() {
		o.SetResourceVersion(strconv.FormatUint(s.revision, 10))
	} else if number, err := strconv.ParseUint(version, 10, 64); err == nil {
		s.revision = max(s.revision, number)
	}
	s.objects[k], s.keys[o.GetUID()], s.kinds[k.resource] = o, k, o.GetKind()

	kind := o.GroupVersionKind().GroupKind()
	s.graph.Advance(time.Now())
	s.namespaced[kind] = s.namespaced[kind] || k.namespace != ""
	s.graph.SetKind(kind, graph.Kind{Served: true, Namespaced: s.namespaced[kind]})
	s.graph.Put(objectmeta.Convert(kind, o))
	if k.resource == namespaceResource && o.GetDeletionTimestamp() != nil {
		s.emptying[k.name] = true
	}
	if isCRD(o) {
		s.noteCRD(k, o)
	}
	s.publish(k, old, o)
}

func (s *Server) remove(k key) {
	o := s.objects[k]
	delete(s.objects, k)
	delete(s.undefining, k)
	s.revision++

	n, _ := s.graph.Node(o.GetUID())
	s.graph.Advance(time.Now())
	s.graph.ProveAbsent(n.Identity())
	s.publish(k, o, nil)
}
