package collectors

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// The names and labels of deploy/. docs/managed.md lists them.
const (
	modeLabel  = annotations.Prefix + "fence-mode"
	scopeLabel = annotations.Prefix + "fence-scope"
	// FenceLabel, if it is "true", brings a namespace inside a labelled fence.
	FenceLabel = annotations.Prefix + "fence"

	protectedBinding = "cascadegc-guard-protected"
	holdsBinding     = "cascadegc-guard-holds-cluster"
	deploymentAnchor = "cascadegc-anchor-deployments"
	leaseAnchor      = "cascadegc-anchor-leases"
)

// The values of the label modeLabel that tie a fence to a Deployment.
const (
	whileAvailable = "while-available"
	whileInstalled = "while-installed"
)

// Policies is the admission policies of deploy/ that are in force.
type Policies struct {
	// Unknown, unless empty, is why they could not be read. Fence is then what a collector says.
	Unknown  string
	Unserved bool // the server has no admission policies
	Fence    *Fence
	// GuardProtected and GuardHolds say what deploy/guards refuses stock.
	GuardProtected, GuardHolds bool
	// Unanchored means that a policy has a parameter, and deploy/anchor is missing.
	Unanchored bool
	// Denying has the name of each policy, ours or not, that a binding enforces.
	Denying map[string]bool
}

// Fence is an installed fence.
type Fence struct {
	Scope annotations.FenceScope `json:"scope"`
	Mode  string                 `json:"mode,omitempty"`
	// Lifted, unless empty, is why it refuses nobody just now.
	Lifted string `json:"lifted,omitempty"`
	// Namespaces is those inside a labelled fence, of the ones that were asked about.
	Namespaces []string `json:"namespaces,omitempty"`

	selector labels.Selector
	inside   map[string]bool // nil if the namespaces could not be read
}

func readPolicies(ctx context.Context, cluster *live.Cluster) (p Policies) {
	resource := admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings")
	bindings, err := List[admissionv1.ValidatingAdmissionPolicyBinding](ctx, cluster, resource)
	if apierrors.IsNotFound(err) {
		return Policies{Unserved: true}
	} else if err != nil {
		return Policies{Unknown: Denied(err, "list "+resource.Resource)}
	}
	p.Denying = map[string]bool{}
	installed := map[string]bool{}
	for _, b := range bindings {
		installed[b.Name] = true
		denies := slices.Contains(b.Spec.ValidationActions, admissionv1.Deny)
		p.Denying[b.Spec.PolicyName] = p.Denying[b.Spec.PolicyName] || denies
		switch b.Name {
		case annotations.FenceBinding:
			p.Fence = readFence(ctx, cluster, b, denies)
		case protectedBinding:
			p.GuardProtected = denies
		case holdsBinding:
			p.GuardHolds = denies
		}
	}
	tied := p.Fence != nil && (p.Fence.Mode == whileAvailable || p.Fence.Mode == whileInstalled)
	p.Unanchored = tied && !installed[deploymentAnchor] || p.GuardHolds && !installed[leaseAnchor]
	return p
}

func readFence(ctx context.Context, cluster *live.Cluster, b admissionv1.ValidatingAdmissionPolicyBinding, denies bool) *Fence {
	f := &Fence{Scope: annotations.ClusterFence, Mode: b.Labels[modeLabel], selector: labels.Everything()}
	if b.Labels[scopeLabel] == string(annotations.LabelledFence) {
		f.Scope = annotations.LabelledFence
	}
	if match := b.Spec.MatchResources; match != nil && match.NamespaceSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector)
		if err != nil {
			selector = labels.Nothing()
		}
		f.selector = selector
	}
	switch {
	case !denies:
		f.Lifted = "its binding does not deny"
	case b.Spec.ParamRef != nil && (f.Mode == whileAvailable || f.Mode == whileInstalled):
		f.Lifted = liftedBy(ctx, cluster, *b.Spec.ParamRef, f.Mode)
	}
	return f
}

// liftedBy takes a Deployment that cannot be read for one that keeps the fence up. The canary has the last word.
func liftedBy(ctx context.Context, cluster *live.Cluster, ref admissionv1.ParamRef, mode string) string {
	d, err := get[appsv1.Deployment](ctx, cluster, appsv1.SchemeGroupVersion.WithResource("deployments"), ref.Namespace, ref.Name)
	switch name := "the Deployment " + ref.Namespace + "/" + ref.Name; {
	case apierrors.IsNotFound(err), err == nil && d.DeletionTimestamp != nil:
		return name + " is deleted"
	case err == nil && mode == whileAvailable && d.Status.AvailableReplicas == 0:
		return name + " has no available replica"
	}
	return ""
}

// fenceSeenBy is for a caller who may not read bindings. It assumes the selectors of deploy/.
func fenceSeenBy(canary annotations.Canary) *Fence {
	switch canary.Fence {
	case annotations.ClusterFence:
		return &Fence{Scope: canary.Fence, selector: labels.Everything()}
	case annotations.LabelledFence:
		return &Fence{Scope: canary.Fence, selector: labels.SelectorFromSet(labels.Set{FenceLabel: "true"})}
	default:
		return nil
	}
}

func (f *Fence) readNamespaces(ctx context.Context, cluster *live.Cluster, namespace string) {
	client := cluster.Metadata().Resource(kube.Namespaces.GroupVersionResource)
	var found []metav1.PartialObjectMetadata
	if namespace == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		found = list.Items
	} else {
		one, err := client.Get(ctx, namespace, metav1.GetOptions{})
		if err != nil {
			return
		}
		found = append(found, *one)
	}
	f.inside = map[string]bool{}
	for _, n := range found {
		f.inside[n.Name] = f.selector.Matches(labels.Set(n.Labels))
		if f.inside[n.Name] && f.Scope == annotations.LabelledFence {
			f.Namespaces = append(f.Namespaces, n.Name)
		}
	}
}

// Up reports whether a fence is installed and not lifted. It accepts nil.
func (f *Fence) Up() bool { return f != nil && f.Lifted == "" }

// Covers reports whether the fence is up around a namespace, or with "" around the whole cluster. It accepts nil.
func (f *Fence) Covers(namespace string) bool {
	if !f.Up() || namespace == annotations.HomeNamespace {
		return false
	}
	if inside, read := f.inside[namespace]; read {
		return inside
	}
	return f.Scope == annotations.ClusterFence
}
