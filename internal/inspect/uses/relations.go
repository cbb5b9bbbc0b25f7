package uses

import "github.com/cascadegc/cascadegc/internal/inspect/inventory"

// Relation is a way in which one object uses another. JSON output has these names.
type Relation string

// The relations, each named for its user and what that uses.
const (
	PodPVC            Relation = "pod-pvc"
	PodSecret         Relation = "pod-secret"
	PodConfigMap      Relation = "pod-configmap"
	PodServiceAccount Relation = "pod-serviceaccount"
	PodNode           Relation = "pod-node"
	PodResourceClaim  Relation = "pod-resourceclaim"
	PodPriorityClass  Relation = "pod-priorityclass"
	PodTemplate       Relation = "pod-template" // what a workload's next Pod will use
	StatefulSetPVC    Relation = "statefulset-pvc"
	PVCVolume         Relation = "pvc-pv"
	VolumePVC         Relation = "pv-pvc"
	SnapshotSource    Relation = "snapshot-source"
	SnapshotContent   Relation = "snapshot-content"
	ContentSnapshot   Relation = "content-snapshot"
	PVCDataSource     Relation = "pvc-datasource"
	AttachmentVolume  Relation = "attachment-pv"
	AttachmentNode    Relation = "attachment-node"
	WebhookService    Relation = "webhook-service"
	APIServiceService Relation = "apiservice-service"
	ConversionService Relation = "conversion-service"
	ServiceWorkload   Relation = "service-workload"
	IngressService    Relation = "ingress-service"
	IngressSecret     Relation = "ingress-secret"
	BindingRole       Relation = "binding-role"
	BindingSubject    Relation = "binding-subject"
	BudgetPod         Relation = "budget-pod"
	FinalizerWorkload Relation = "finalizer-workload"
	DependsOn         Relation = "depends-on" // as its annotation says
)

var relations = named([]*relation{
	{name: PodPVC, users: kinds{inventory.Pod}, used: kinds{inventory.PVC}, finder: from(Pods, podPVCs)},
	{name: PodSecret, users: kinds{inventory.Pod}, used: kinds{inventory.Secret}, finder: fromPodSpec(PodSpec.secrets)},
	{name: PodConfigMap, users: kinds{inventory.Pod}, used: kinds{inventory.ConfigMap}, finder: fromPodSpec(PodSpec.configMaps)},
	{name: PodServiceAccount, users: kinds{inventory.Pod}, used: kinds{ServiceAccount}, finder: fromPodSpec(PodSpec.account)},
	{name: PodNode, users: kinds{inventory.Pod}, used: kinds{inventory.Node}, finder: from(Pods, podNode)},
	{name: PodResourceClaim, users: kinds{inventory.Pod}, used: kinds{ResourceClaim}, finder: from(Pods, podResourceClaims)},
	{name: PodPriorityClass, users: kinds{inventory.Pod}, used: kinds{PriorityClass}, finder: fromPodSpec(PodSpec.priorityClass)},
	{name: PodTemplate, users: WorkloadKinds, finder: from(Workloads, templateUses),
		used: kinds{inventory.PVC, inventory.Secret, inventory.ConfigMap, ServiceAccount, ResourceClaim, PriorityClass}},
	{name: StatefulSetPVC, users: kinds{StatefulSet}, used: kinds{inventory.PVC}, finder: search(Workloads, statefulSetPVCs)},

	{name: PVCVolume, users: kinds{inventory.PVC}, used: kinds{inventory.PV}, finder: from(PVCs, pvcVolume)},
	{name: VolumePVC, users: kinds{inventory.PV}, used: kinds{inventory.PVC}, finder: from(PVs, volumePVC)},
	{name: PVCDataSource, users: kinds{inventory.PVC}, used: kinds{inventory.PVC, VolumeSnapshot},
		finder: from(PVCs, pvcDataSource)},
	{name: SnapshotSource, users: kinds{VolumeSnapshot}, used: kinds{inventory.PVC}, finder: from(Snapshots, snapshotSource)},
	{name: SnapshotContent, users: kinds{VolumeSnapshot}, used: kinds{VolumeSnapshotContent},
		finder: from(Snapshots, snapshotContent)},
	{name: ContentSnapshot, users: kinds{VolumeSnapshotContent}, used: kinds{VolumeSnapshot},
		finder: from(SnapshotContents, contentSnapshot)},
	{name: AttachmentVolume, users: kinds{VolumeAttachment}, used: kinds{inventory.PV}, finder: from(Attachments, attachmentVolume)},
	{name: AttachmentNode, users: kinds{VolumeAttachment}, used: kinds{inventory.Node}, finder: from(Attachments, attachmentNode)},

	{name: WebhookService, users: WebhookKinds, used: kinds{Service}, finder: from(WebhookConfigurations, webhookServices)},
	{name: APIServiceService, users: kinds{inventory.APIService}, used: kinds{Service},
		finder: from(APIServices, apiServiceService)},
	{name: ConversionService, users: kinds{inventory.CRD}, used: kinds{Service}, finder: from(CRDs, conversionService)},
	{name: ServiceWorkload, users: kinds{Service}, used: backendKinds, finder: search(Services, serviceWorkloads)},
	{name: IngressService, users: kinds{Ingress}, used: kinds{Service}, finder: from(ingresses, ingressServices)},
	{name: IngressSecret, users: kinds{Ingress}, used: kinds{inventory.Secret}, finder: from(ingresses, ingressSecrets)},

	{name: BindingRole, users: BindingKinds, used: kinds{Role, ClusterRole}, finder: from(Bindings, bindingRole)},
	{name: BindingSubject, users: BindingKinds, used: kinds{ServiceAccount}, acrossNamespaces: true,
		finder: from(Bindings, bindingSubjects)},
	{name: BudgetPod, users: kinds{PodDisruptionBudget}, used: kinds{inventory.Pod}, finder: search(Budgets, budgetPods)},
	{name: FinalizerWorkload, used: backendKinds, finder: byFinalizers},
	{name: DependsOn, finder: byDependsOn},
})
