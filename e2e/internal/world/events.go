package world

import (
	"cmp"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
)

// Events returns the Kubernetes Events about the object that have the reason.
func (w *World) Events(about Object, reason string) []corev1.Event {
	w.T.Helper()
	selector := fields.Set{"involvedObject.uid": string(about.GetUID()), "reason": reason}
	list, err := w.Client.Resource(core("events")).Namespace(cmp.Or(about.GetNamespace(), metav1.NamespaceDefault)).
		List(w.T.Context(), metav1.ListOptions{FieldSelector: selector.String()})
	require.NoError(w.T, err)
	var events corev1.EventList
	require.NoError(w.T, runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &events))
	return events.Items
}

// AwaitEvent waits for a Kubernetes Event about the object that has the reason.
func (w *World) AwaitEvent(about Object, reason string) corev1.Event {
	w.T.Helper()
	var events []corev1.Event
	w.Await(about.String()+" has the Event "+reason, func() bool {
		events = w.Events(about, reason)
		return len(events) > 0
	})
	return events[0]
}
