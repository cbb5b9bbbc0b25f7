package fakeserver

import (
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

// A request is one action, which holds the server's lock from start to end.
type request struct {
	reply *object // as it was written, whatever the cascade made of it
}

// Serve makes the tracker answer a fake client's requests.
func (t *Tracker) Serve(client clienttesting.FakeClient) {
	client.PrependReactor("*", "*", t.react)
	client.PrependWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		asked, _ := action.(clienttesting.WatchActionImpl)
		w, err := t.Watch(action.GetResource(), action.GetNamespace(), asked.ListOptions)
		return true, w, err
	})
}

func (t *Tracker) react(action clienttesting.Action) (bool, runtime.Object, error) {
	switch action := action.(type) {
	case clienttesting.DeleteCollectionActionImpl:
		return true, nil, t.DeleteCollection(action.Resource, action.Namespace, action.DeleteOptions, action.ListOptions)
	case clienttesting.CreateActionImpl:
		if name, options, ok := Eviction(action.Object); ok {
			return true, action.Object, t.Delete(action.Resource, action.Namespace, name, options)
		}
	}
	defer t.lock()()
	once := *t
	once.request = &request{}
	handled, result, err := clienttesting.ObjectReaction(&once)(action)
	if reply := once.request.reply; reply != nil { // the reaction reads it back, which is too late
		result, err = decode(t.scheme, reply)
	}
	return handled, result, err
}

// Eviction gives the DELETE that an object stands for, if it is an eviction.
func Eviction(o runtime.Object) (pod string, options metav1.DeleteOptions, ok bool) {
	var given *metav1.DeleteOptions
	switch e := o.(type) {
	case *policyv1.Eviction:
		pod, given, ok = e.Name, e.DeleteOptions, true
	case *policyv1beta1.Eviction:
		pod, given, ok = e.Name, e.DeleteOptions, true
	}
	if given != nil {
		options = *given
	}
	return pod, options, ok
}
