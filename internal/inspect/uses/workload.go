package uses

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Workloads is the Pod templates and the sizes of [WorkloadKinds].
var Workloads = saved[Workload]("workload", WorkloadKinds...)

// Workload is the detail of a Deployment, a StatefulSet, a DaemonSet or a CronJob.
type Workload struct {
	Spec struct {
		Replicas    *int32   `json:"replicas"`
		Template    Template `json:"template"`
		JobTemplate struct {
			Spec struct {
				Template Template `json:"template"`
			} `json:"spec"`
		} `json:"jobTemplate"`
		PVCTemplates []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
		} `json:"volumeClaimTemplates"`
	} `json:"spec"`
	Status struct {
		ReadyReplicas int32 `json:"readyReplicas"`
		NumberReady   int32 `json:"numberReady"` // of a DaemonSet
	} `json:"status"`
}

// Template is a Pod template.
type Template struct {
	Metadata Labelled `json:"metadata"`
	Spec     PodSpec  `json:"spec"`
}

// ScaledToZero reports whether the workload is meant to have no Pod.
func (w Workload) ScaledToZero() bool { return w.Spec.Replicas != nil && *w.Spec.Replicas == 0 }

// Ready counts the Pods that serve.
func (w Workload) Ready() int32 { return w.Status.ReadyReplicas + w.Status.NumberReady }

func templateUses(w inventory.Item[Workload]) []Use {
	spec, namespace := w.Value.Spec.Template.Spec, w.ID.Namespace
	if w.ID.GroupKind() == CronJob {
		spec = w.Value.Spec.JobTemplate.Spec.Template.Spec
	}
	return slices.Concat(spec.pvcs(namespace), spec.secrets(namespace), spec.configMaps(namespace), spec.account(namespace),
		spec.priorityClass(namespace), resourceClaims(spec.ResourceClaims, namespace))
}

// CutOrdinal takes the number off a name such as "data-db-0".
func CutOrdinal(name string) (stem string, found bool) {
	i := strings.LastIndexByte(name, '-')
	ordinal, err := strconv.Atoi(name[i+1:])
	if i <= 0 || err != nil || strconv.Itoa(ordinal) != name[i+1:] {
		return name, false
	}
	return name[:i], true
}

// statefulSetPVCs includes those of replicas that were scaled away, which the next replica takes up again.
func statefulSetPVCs(ctx context.Context, x *Index, set inventory.Item[Workload]) (found []Use) {
	for _, template := range set.Value.Spec.PVCTemplates {
		for _, pvc := range x.pvcsByStem(ctx, set.ID.Namespace)[template.Metadata.Name+"-"+set.ID.Name] {
			found = append(found, Use{Used: pvc})
		}
	}
	return found
}

func (x *Index) pvcsByStem(ctx context.Context, namespace string) map[string][]inventory.ID {
	if x.pvcs[namespace] == nil {
		byStem := map[string][]inventory.ID{}
		pvcs, _ := x.inv.Headers(ctx, inventory.Scope{Kind: inventory.PVC, Namespace: namespace})
		for _, pvc := range pvcs {
			if stem, ok := CutOrdinal(pvc.ID.Name); ok {
				byStem[stem] = append(byStem[stem], pvc.ID)
			}
		}
		x.pvcs[namespace] = byStem
	}
	return x.pvcs[namespace]
}

// SeesWorkloads reports whether every Pod and workload of a namespace could be read, and so whether "none" is proven.
func (x *Index) SeesWorkloads(ctx context.Context, namespace string) bool {
	return !x.workloadsIn(ctx, namespace).partial && !x.podsIn(ctx, namespace).partial
}

// WorkloadOf is the Deployment, StatefulSet or DaemonSet that a Pod belongs to, or else the Pod.
func (x *Index) WorkloadOf(ctx context.Context, pod inventory.Header) inventory.ID {
	for _, owner := range pod.Owners {
		switch owner.GroupKind() {
		case StatefulSet, DaemonSet:
			return owner
		case ReplicaSet:
			set, _ := x.inv.Lookup(ctx, owner)
			if i := slices.IndexFunc(set.Owners, func(id inventory.ID) bool { return id.GroupKind() == Deployment }); i >= 0 {
				return set.Owners[i]
			}
		}
	}
	return pod.ID
}
