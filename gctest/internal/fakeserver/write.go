package fakeserver

import (
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/model/apiserver"
)

// A write is a create, an update or an apply.
type write struct {
	mayCreate, mayReplace bool
	apply, force          bool
	manager               string
	dryRun                []string
}

func (t *Tracker) write(resource schema.GroupVersionResource, in runtime.Object, namespace string, w write) error {
	return t.Do(func(t *Tracker) error { return t.store(resource, in, namespace, w) })
}

func (t *Tracker) store(resource schema.GroupVersionResource, in runtime.Object, namespace string, w write) error {
	s := t.Server
	o, err := encode(t.scheme, resource.GroupVersion(), in)
	if err != nil {
		return err
	}
	k, err := s.place(resource, namespace, o, w)
	if err != nil {
		return err
	}
	stored, version := s.objects[k], o.GetResourceVersion()
	if !s.Unmanaged {
		o, err = w.merge(stored, o)
		if err != nil {
			return err
		}
	}
	if stored == nil || t.Versioned {
		o.SetResourceVersion("")
	}
	if stored == nil {
		err = s.begin(k, o, w)
	} else {
		err = apiserver.Update(o.GroupVersionKind().GroupKind(), stored, o)
		o.SetResourceVersion(stored.GetResourceVersion())
	}
	if err != nil {
		return err
	}
	if t.Versioned {
		o.SetResourceVersion(version)
	}
	t.request.written = o
	if len(w.dryRun) == 0 && !reflect.DeepEqual(o, stored) {
		s.commit(k, o)
	}
	return nil
}

// place completes an object's name and namespace, and checks that the write may go there.
func (s *Server) place(resource schema.GroupVersionResource, namespace string, o *object, w write) (key, error) {
	if given := o.GetNamespace(); given != "" && given != namespace {
		message := fmt.Sprintf("the request is for the namespace %q, and the object is in %q", namespace, given)
		return key{}, apierrors.NewBadRequest(message)
	}
	o.SetNamespace(namespace)
	k := keyFor(resource, namespace, o.GetName())
	if prefix := o.GetGenerateName(); k.name == "" && prefix != "" && !w.mayReplace {
		for k.name == "" || s.objects[k] != nil {
			k.name = prefix + string(s.newUID()[:5])
		}
		o.SetName(k.name)
	}
	switch _, missing := s.get(k); {
	case missing != nil && !w.mayCreate:
		return k, missing
	case missing == nil && !w.mayReplace:
		return k, apierrors.NewAlreadyExists(resource.GroupResource(), k.name)
	}
	return k, nil
}

// merge gives the object to be stored, with its managedFields.
func (w write) merge(stored, given *object) (*object, error) {
	live := &object{}
	live.SetGroupVersionKind(given.GroupVersionKind())
	if stored != nil {
		live = stored.DeepCopy()
	}
	if !w.apply && len(live.GetManagedFields()) == 0 {
		live.SetUID("") // or a seed would pass for an object from before managedFields, whose updates are not tracked
	}
	var merged runtime.Object
	var err error
	if manager := fieldManager(given.GroupVersionKind()); w.apply {
		merged, err = manager.Apply(live, given, w.manager, w.force)
	} else {
		merged, err = manager.Update(live, given, w.manager)
	}
	if err != nil {
		return nil, err
	}
	return merged.(*object), nil
}

// begin prepares an object for its creation.
func (s *Server) begin(k key, o *object, w write) error {
	if s.emptying[k.namespace] {
		return terminating(k)
	}
	if err := s.refuseIfUndefining(k, o); err != nil {
		return err
	}
	if !w.apply { // the server clears them only on a POST
		o.SetDeletionTimestamp(nil)
		o.SetDeletionGracePeriodSeconds(nil)
	}
	// Tests choose UIDs, but an object that is copied or created again is a new one.
	for o.GetUID() == "" || s.keys[o.GetUID()] != (key{}) {
		o.SetUID(s.newUID())
	}
	return s.admit(k, o)
}

// terminating carries the cause by which controllers know to give up.
func terminating(k key) error {
	reason := fmt.Errorf("the namespace %s is being deleted", k.namespace)
	err := apierrors.NewForbidden(k.resource.GroupResource(), k.name, reason)
	cause := metav1.StatusCause{Type: corev1.NamespaceTerminatingCause, Message: reason.Error(), Field: "metadata.namespace"}
	err.ErrStatus.Details.Causes = []metav1.StatusCause{cause}
	return err
}
