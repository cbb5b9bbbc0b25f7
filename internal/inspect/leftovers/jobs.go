package leftovers

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

var jobLabels = inventory.NewDetail[ofJob](inventory.DetailSpec{Name: "job-labels",
	Kinds: []schema.GroupKind{inventory.Pod}, Only: unowned})

// ofJob is the labels that a Job gives its Pods. Those with no prefix are the only ones before Kubernetes 1.27.
type ofJob struct {
	Metadata struct {
		Labels struct {
			Name      string    `json:"batch.kubernetes.io/job-name"`
			UID       types.UID `json:"batch.kubernetes.io/controller-uid"`
			OlderName string    `json:"job-name"`
			OlderUID  types.UID `json:"controller-uid"`
		} `json:"labels"`
	} `json:"metadata"`
}

// jobPods finds those that were orphaned, as a DELETE of a Job does unless it names a policy.
func (f *finder) jobPods(ctx context.Context) {
	pods, _ := jobLabels.List(ctx, f.inv, inventory.Scope{Kind: inventory.Pod, Namespace: f.inv.Namespace})
	for _, pod := range pods {
		labels := pod.Value.Metadata.Labels
		job := inventory.NameID(uses.Job, pod.ID.Namespace, cmp.Or(labels.Name, labels.OlderName))
		job.UID = cmp.Or(labels.UID, labels.OlderUID)
		if job.Name == "" || job.UID == "" || len(pod.Owners) > 0 || !f.settled(pod.Header) || !f.gone(ctx, job) {
			continue
		}
		l := Leftover{
			Type: JobPod, ID: pod.ID, Commands: f.deletion(pod.ID),
			Evidence: "it has no owner, and its labels name " + job.String() + ", which is gone",
			Risk:     "Its logs go with it.",
		}
		if detail, _ := uses.Pods.Get(ctx, f.inv, pod.ID); !detail.Value.Finished() {
			l.Risk = "It may still be at work, which this ends. Its logs go with it."
		}
		f.add(l)
	}
}
