package uses

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Pods is what Pods use, and how they are.
var Pods = inventory.NewDetail[Pod](inventory.DetailSpec{Name: "pod", Kinds: kinds{inventory.Pod}, Saved: true, Shared: true})

// Pod is the detail of a Pod.
type Pod struct {
	Metadata Labelled `json:"metadata"`
	Spec     PodSpec  `json:"spec"`
	Status   struct {
		Phase      corev1.PodPhase `json:"phase"`
		Conditions []struct {
			Type   corev1.PodConditionType `json:"type"`
			Status corev1.ConditionStatus  `json:"status"`
		} `json:"conditions"`
		ResourceClaims []resourceClaim `json:"resourceClaimStatuses"`
	} `json:"status"`
}

// Labelled is the metadata of a detail that needs all labels.
type Labelled struct {
	Labels map[string]string `json:"labels"`
}

// Finished reports whether the Pod's containers have ended for good.
func (p Pod) Finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// Ready reports whether the Pod serves.
func (p Pod) Ready() bool {
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// PodSpec is the names in a Pod's spec. It has no environment values, which may be secret.
type PodSpec struct {
	NodeName            string            `json:"nodeName"`
	ServiceAccountName  string            `json:"serviceAccountName"`
	PriorityClassName   string            `json:"priorityClassName"`
	ImagePullSecrets    []reference       `json:"imagePullSecrets"`
	ResourceClaims      []resourceClaim   `json:"resourceClaims"`
	Volumes             sparse[volume]    `json:"volumes"`
	InitContainers      sparse[container] `json:"initContainers"`
	Containers          sparse[container] `json:"containers"`
	EphemeralContainers sparse[container] `json:"ephemeralContainers"`
}

type reference struct {
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

type resourceClaim struct {
	Name string `json:"resourceClaimName"`
}

type volume struct {
	Name string `json:"name"`
	PVC  struct {
		Name string `json:"claimName"`
	} `json:"persistentVolumeClaim"`
	Ephemeral *struct{} `json:"ephemeral"`
	Secret    struct {
		Name     string `json:"secretName"`
		Optional bool   `json:"optional"`
	} `json:"secret"`
	ConfigMap reference `json:"configMap"`
	Projected struct {
		Sources sparse[projection] `json:"sources"`
	} `json:"projected"`
	CSI struct {
		Secret reference `json:"nodePublishSecretRef"`
	} `json:"csi"`
}

// trimmed drops a name that says nothing, since that of a token's volume differs in every Pod.
func (v volume) trimmed() volume {
	if v.Ephemeral == nil {
		v.Name = ""
	}
	return v
}

type projection struct {
	Secret    reference `json:"secret"`
	ConfigMap reference `json:"configMap"`
}

type container struct {
	Env     sparse[variable] `json:"env"`
	EnvFrom []struct {
		Secret    reference `json:"secretRef"`
		ConfigMap reference `json:"configMapRef"`
	} `json:"envFrom"`
}

type variable struct {
	From struct {
		Secret    reference `json:"secretKeyRef"`
		ConfigMap reference `json:"configMapKeyRef"`
	} `json:"valueFrom"`
}

func fromPodSpec(find func(spec PodSpec, namespace string) []Use) finder {
	return from(Pods, func(pod inventory.Item[Pod]) []Use { return find(pod.Value.Spec, pod.ID.Namespace) })
}

// mounted lists the Secrets and ConfigMaps of the volumes and the environment.
func (s PodSpec) mounted() []projection {
	var all []projection
	for _, v := range s.Volumes {
		all = append(all, projection{reference(v.Secret), v.ConfigMap}, projection{Secret: v.CSI.Secret})
		all = append(all, v.Projected.Sources...)
	}
	for _, c := range slices.Concat(s.InitContainers, s.Containers, s.EphemeralContainers) {
		for _, env := range c.Env {
			all = append(all, projection(env.From))
		}
		for _, source := range c.EnvFrom {
			all = append(all, projection(source))
		}
	}
	return all
}

func (r reference) use(kind schema.GroupKind, namespace string) Use {
	return Use{Used: inventory.NameID(kind, namespace, r.Name), Optional: r.Optional}
}

func (s PodSpec) secrets(namespace string) (found []Use) {
	for _, m := range s.mounted() {
		found = append(found, m.Secret.use(inventory.Secret, namespace))
	}
	for _, pull := range s.ImagePullSecrets {
		found = append(found, pull.use(inventory.Secret, namespace))
	}
	return found
}

func (s PodSpec) configMaps(namespace string) (found []Use) {
	for _, m := range s.mounted() {
		found = append(found, m.ConfigMap.use(inventory.ConfigMap, namespace))
	}
	return found
}

// Account is the name of the ServiceAccount that the Pod runs as.
func (s PodSpec) Account() string { return cmp.Or(s.ServiceAccountName, "default") }

func (s PodSpec) account(namespace string) []Use { return one(ServiceAccount, namespace, s.Account()) }

func (s PodSpec) priorityClass(string) []Use { return one(PriorityClass, "", s.PriorityClassName) }

func (s PodSpec) pvcs(namespace string) (found []Use) {
	for _, v := range s.Volumes {
		found = append(found, one(inventory.PVC, namespace, v.PVC.Name)...)
	}
	return found
}

func resourceClaims(claims []resourceClaim, namespace string) (found []Use) {
	for _, claim := range claims {
		found = append(found, one(ResourceClaim, namespace, claim.Name)...)
	}
	return found
}

func podPVCs(pod inventory.Item[Pod]) []Use {
	found := pod.Value.Spec.pvcs(pod.ID.Namespace)
	for _, v := range pod.Value.Spec.Volumes {
		if v.Ephemeral != nil {
			found = append(found, one(inventory.PVC, pod.ID.Namespace, pod.ID.Name+"-"+v.Name)...)
		}
	}
	return found
}

func podNode(pod inventory.Item[Pod]) []Use { return one(inventory.Node, "", pod.Value.Spec.NodeName) }

func podResourceClaims(pod inventory.Item[Pod]) []Use {
	return resourceClaims(slices.Concat(pod.Value.Spec.ResourceClaims, pod.Value.Status.ResourceClaims), pod.ID.Namespace)
}
