package fakeserver

import (
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

// Serve makes the tracker answer a fake client's requests.
func (t *Tracker) Serve(client clienttesting.FakeClient) {
	client.PrependReactor("*", "*", t.react)
	client.PrependWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
		asked, _ := action.(clienttesting.WatchActionImpl)
		w, err := t.Watch(action.GetResource(), action.GetNamespace(), asked.ListOptions)
		return true, w, err
	})
}

func (t *Tracker) react(action clienttesting.Action) (handled bool, result runtime.Object, err error) {
	switch action := action.(type) {
	case clienttesting.DeleteCollectionActionImpl:
		return true, nil, t.DeleteCollection(action.Resource, action.Namespace, action.DeleteOptions, action.ListOptions)
	case clienttesting.CreateActionImpl:
		if name, options, ok := Eviction(action.Object); ok {
			return true, action.Object, t.Delete(action.Resource, action.Namespace, name, options)
		}
	}
	err = t.Do(func(t *Tracker) (err error) {
		handled, result, err = clienttesting.ObjectReaction(t)(action)
		if o := t.Written(); o != nil { // a patch is not read back
			result, err = decode(t.scheme, o)
		}
		return err
	})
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
