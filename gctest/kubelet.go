package gctest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/cascadegc/cascadegc/internal/kube"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
)

// kubelet plays the kubelet and the two storage protection controllers. It works
// from fresh lists, which a test's few objects allow, so that Settle can trust it.
type kubelet struct {
	core       corev1client.CoreV1Interface
	log        *slog.Logger
	namespaces []string // if any, the only ones that it touches

	mu     sync.Mutex // held for a whole pass
	writes int
}

func (k *kubelet) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := k.pass(ctx); err != nil && ctx.Err() == nil {
			k.log.Warn("kubelet", "error", err)
		}
	}, 100*time.Millisecond)
}

// settleWith takes turns with the collector until neither leaves the other anything to do.
func (k *kubelet) settleWith(settleCollector func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for previous := -1; ; {
			writes, err := k.pass(ctx)
			if err != nil || writes == previous {
				return err
			}
			if err := settleCollector(ctx); err != nil {
				return err
			}
			previous = writes
		}
	}
}

// pass returns the number of writes that it and all before it have sent.
func (k *kubelet) pass(ctx context.Context) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Each is read before what may hold it, so that no holder is missed.
	volumes, volumesErr := k.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	claims, claimsErr := k.core.PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	pods, podsErr := k.core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err := errors.Join(volumesErr, claimsErr, podsErr); err != nil {
		return 0, fmt.Errorf("play the kubelet: %w", err)
	}

	var errs []error
	for _, pod := range pods.Items {
		if k.concerns(&pod) && !hasStopped(pod) {
			errs = append(errs, k.sent("stop Pod", &pod, k.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
			})))
		}
	}
	for _, claim := range claims.Items {
		if k.concerns(&claim) && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return uses(pod, claim) }) {
			errs = append(errs, k.release(ctx, "persistentvolumeclaims", &claim, claimProtection))
		}
	}
	for _, volume := range volumes.Items {
		if k.concerns(&volume) && !slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return binds(claim, volume) }) {
			errs = append(errs, k.release(ctx, "persistentvolumes", &volume, volumeProtection))
		}
	}
	return k.writes, errors.Join(errs...)
}

func (k *kubelet) concerns(o metav1.Object) bool {
	return o.GetDeletionTimestamp() != nil && (len(k.namespaces) == 0 || slices.Contains(k.namespaces, o.GetNamespace()))
}

func (k *kubelet) release(ctx context.Context, resource string, o metav1.Object, finalizer string) error {
	if !slices.Contains(o.GetFinalizers(), finalizer) {
		return nil
	}
	patch, err := json.Marshal(kube.RemoveFinalizer(kube.ObjectOf(schema.GroupKind{}, o), finalizer))
	if err != nil {
		return err
	}
	return k.sent("remove "+finalizer, o, k.core.RESTClient().Patch(types.JSONPatchType).
		NamespaceIfScoped(o.GetNamespace(), o.GetNamespace() != "").Resource(resource).Name(o.GetName()).Body(patch).Do(ctx).Error())
}

// sent counts a write that lost a race too, since that calls for another pass.
func (k *kubelet) sent(what string, o metav1.Object, err error) error {
	k.writes++
	switch {
	case err == nil:
		k.log.Info(what, "namespace", o.GetNamespace(), "name", o.GetName())
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsInvalid(err):
		return fmt.Errorf("%s (%s): %w", what, o.GetName(), err)
	}
	return nil
}

func hasStopped(pod corev1.Pod) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
}

// uses lets go of an ephemeral claim once its Pod has stopped: in the foreground, the Pod waits for the claim.
func uses(pod corev1.Pod, claim corev1.PersistentVolumeClaim) bool {
	return pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name ||
			v.Ephemeral != nil && pod.Name+"-"+v.Name == claim.Name && !hasStopped(pod)
	})
}

// binds goes by what either side asks for, since no binder sets the phase.
func binds(claim corev1.PersistentVolumeClaim, volume corev1.PersistentVolume) bool {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return ref.Namespace == claim.Namespace && ref.Name == claim.Name && (ref.UID == "" || ref.UID == claim.UID)
	}
	return claim.Spec.VolumeName == volume.Name
}
