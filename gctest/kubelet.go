package gctest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/kube"
	"github.com/cascadegc/cascadegc/objectmeta"
)

const (
	pvcProtection    = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
)

// kubelet plays the kubelet and the two storage protection controllers. It works
// from fresh lists, which a test's few objects allow, so that Settle can trust it.
type kubelet struct {
	core       corev1client.CoreV1Interface
	log        *slog.Logger
	namespaces []string // if any, the only ones that it touches
}

// A view has how far the deletion of each object in a kubelet's care has come.
type view map[types.UID]progress

type progress struct {
	terminating, stopped bool
	finalizers           int
}

// stillHas disregards new objects, which are not for Settle to wait for.
func (v view) stillHas(earlier view) bool {
	for uid, was := range earlier {
		if is, ok := v[uid]; !ok || is != was {
			return false
		}
	}
	return true
}

func (k *kubelet) run(ctx context.Context) {
	failing := false // a stopped server would else fill the log
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := k.pass(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			k.log.Warn("kubelet", "error", err)
		}
		failing = err != nil
	}, 100*time.Millisecond)
}

// settleWith takes turns with the collector until neither leaves the other anything to do.
// It goes by what changed, not by its own writes: a parallel test's kubelet may be quicker.
func (k *kubelet) settleWith(settleCollector func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for previous := view(nil); ; {
			seen, err := k.pass(ctx)
			if err != nil || previous != nil && seen.stillHas(previous) {
				return err
			}
			if err := settleCollector(ctx); err != nil {
				return err
			}
			previous = seen
		}
	}
}

// pass returns what it saw before it wrote.
func (k *kubelet) pass(ctx context.Context) (view, error) {
	// Each is read before what may hold it, so that no holder is missed.
	volumes, volumesErr := k.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	pvcs, pvcsErr := k.core.PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	pods, podsErr := k.core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err := errors.Join(volumesErr, pvcsErr, podsErr); err != nil {
		return nil, fmt.Errorf("play the kubelet: %w", err)
	}

	var errs []error
	seen := view{}
	for _, pod := range pods.Items {
		if k.note(seen, &pod) && !hasStopped(&pod) {
			errs = append(errs, k.sent("stop Pod", &pod, k.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: ptr.To(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
			})))
		}
	}
	for _, pvc := range pvcs.Items {
		if k.note(seen, &pvc) && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return uses(pod, pvc) }) {
			errs = append(errs, k.release(ctx, "persistentvolumeclaims", &pvc, pvcProtection))
		}
	}
	for _, volume := range volumes.Items {
		bound := func(pvc corev1.PersistentVolumeClaim) bool { return binds(pvc, volume) }
		if k.note(seen, &volume) && !slices.ContainsFunc(pvcs.Items, bound) {
			errs = append(errs, k.release(ctx, "persistentvolumes", &volume, volumeProtection))
		}
	}
	return seen, errors.Join(errs...)
}

// note adds an object that is in the kubelet's care to the view, and reports whether it is also terminating.
func (k *kubelet) note(seen view, o metav1.Object) bool {
	if len(k.namespaces) > 0 && !slices.Contains(k.namespaces, o.GetNamespace()) {
		return false
	}
	seen[o.GetUID()] = progress{o.GetDeletionTimestamp() != nil, hasStopped(o), len(o.GetFinalizers())}
	return seen[o.GetUID()].terminating
}

func (k *kubelet) release(ctx context.Context, resource string, o metav1.Object, finalizer string) error {
	if !slices.Contains(o.GetFinalizers(), finalizer) {
		return nil
	}
	patch, err := json.Marshal(kube.RemoveFinalizer(objectmeta.Convert(schema.GroupKind{}, o), finalizer))
	if err != nil {
		return err
	}
	return k.sent("remove "+finalizer, o, k.core.RESTClient().Patch(types.JSONPatchType).
		NamespaceIfScoped(o.GetNamespace(), o.GetNamespace() != "").Resource(resource).Name(o.GetName()).Body(patch).Do(ctx).Error())
}

// sent forgives a write that lost a race, since the next pass sees the change.
func (k *kubelet) sent(what string, o metav1.Object, err error) error {
	switch {
	case err == nil:
		k.log.Info(what, "namespace", o.GetNamespace(), "name", o.GetName())
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsInvalid(err):
		return fmt.Errorf("%s (%s): %w", what, o.GetName(), err)
	}
	return nil
}

func hasStopped(o metav1.Object) bool {
	grace := o.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace == 0
}

// uses lets go of an ephemeral PVC once its Pod has stopped: in the foreground, the Pod waits for the PVC.
func uses(pod corev1.Pod, pvc corev1.PersistentVolumeClaim) bool {
	return pod.Namespace == pvc.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == pvc.Name ||
			v.Ephemeral != nil && pod.Name+"-"+v.Name == pvc.Name && !hasStopped(&pod)
	})
}

// binds goes by what either side asks for, since no binder sets the phase.
func binds(pvc corev1.PersistentVolumeClaim, volume corev1.PersistentVolume) bool {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return ref.Namespace == pvc.Namespace && ref.Name == pvc.Name && (ref.UID == "" || ref.UID == pvc.UID)
	}
	return pvc.Spec.VolumeName == volume.Name
}
