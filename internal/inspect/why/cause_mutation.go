package why

import (
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

var mutatingPolicy = schema.GroupKind{Group: admissionGroup, Kind: "MutatingAdmissionPolicy"}

type policyDetail struct {
	Spec struct {
		Match struct {
			Rules             []admissionv1.RuleWithOperations `json:"resourceRules"`
			NamespaceSelector *metav1.LabelSelector            `json:"namespaceSelector"`
			ObjectSelector    *metav1.LabelSelector            `json:"objectSelector"`
		} `json:"matchConstraints"`
	} `json:"spec"`
}

type labelDetail struct {
	Metadata uses.Labelled `json:"metadata"`
}

// Only a dry run leads to these, and so no dump need keep them.
var (
	mutatingPolicies = inventory.NewDetail[policyDetail](inventory.DetailSpec{
		Name: "mutating-policy", Kinds: []schema.GroupKind{mutatingPolicy}, Only: never,
	})
	objectLabels = inventory.NewDetail[labelDetail](inventory.DetailSpec{Name: "labels", Only: never})
)

func never(*metav1.ObjectMeta) bool { return false }

// mutated blames what undoes a patch or makes it invalid. The server does not name it, so every one that matches is a suspect.
func (x *explainer) mutated(ctx context.Context, n graph.Node, err error) {
	suspects := x.mutators(ctx, n)
	undone := errors.Is(err, errUndone)
	edit := x.Speller.Kubectl(kubectl.On("edit", inventory.IDOf(n))...)
	if len(suspects) == 0 && !undone {
		x.blame(n, Cause{
			Type: InvalidObject, Summary: "The server finds the object invalid, and so refuses every update of it",
			Advice: "Its schema may have become stricter, or a mutating webhook that you cannot see may change it.",
		}, cure("Correct the fields that the server names.", "Its controller acts on what you change.", edit)).note(clip(err.Error()))
		return
	}
	var names []string
	var fixes []Fix
	for _, by := range suspects {
		names = append(names, by.String())
		if n.Phase() == graph.Live {
			fixes = append(fixes, x.edit(by.id))
		} else {
			fixes = append(fixes, x.exempt(n, by))
		}
	}
	who := "The mutating " + strings.Join(names, " or ")
	if len(suspects) == 0 {
		who, fixes = "A mutating webhook", []Fix{x.edit(inventory.ID{})}
	}
	cause := Cause{Type: AdmissionWebhook, Summary: who + " puts back what a patch removes"}
	if !undone {
		cause.Summary = who + " probably makes each update invalid, so the server refuses it"
	}
	if len(suspects) > 1 {
		cause.Advice = "Each of them sees such updates, and the server does not say which it was. Ask again after each fix."
	}
	x.blame(n, cause, fixes...).note("a dry run: " + clip(err.Error()))
}

// mutators lists the webhooks and policies that may change an update of the object.
func (x *explainer) mutators(ctx context.Context, n graph.Node) (found []admitter) {
	configurations, _ := uses.WebhookConfigurations.List(ctx, x.inv, inventory.Scope{Kind: uses.MutatingWebhookConfiguration})
	for _, c := range configurations {
		for _, w := range c.Value.Webhooks {
			if x.seesUpdates(ctx, n, w.Rules, w.NamespaceSelector, w.ObjectSelector) {
				found = append(found, admitter{c.ID, w.Name})
			}
		}
	}
	policies, _ := mutatingPolicies.List(ctx, x.inv, inventory.Scope{Kind: mutatingPolicy})
	for _, p := range policies {
		if m := p.Value.Spec.Match; x.seesUpdates(ctx, n, m.Rules, m.NamespaceSelector, m.ObjectSelector) {
			found = append(found, admitter{id: p.ID})
		}
	}
	return found
}

func (x *explainer) seesUpdates(
	ctx context.Context, n graph.Node, rules []admissionv1.RuleWithOperations, namespaces, objects *metav1.LabelSelector,
) bool {
	id, kind := inventory.IDOf(n), x.inv.Catalog.ByKind(n.Kind())
	otherScope := admissionv1.NamespacedScope
	if kind.Namespaced {
		otherScope = admissionv1.ClusterScope
	}
	covers := func(r admissionv1.RuleWithOperations) bool {
		return hasAny(r.Operations, admissionv1.Update, admissionv1.OperationAll) && hasAny(r.APIGroups, kind.Group, "*") &&
			hasAny(r.Resources, kind.Plural, "*", "*/*", kind.Plural+"/*") && (r.Scope == nil || *r.Scope != otherScope)
	}
	namespace := inventory.NameID(inventory.Namespace, "", id.Namespace)
	if n.Kind() == inventory.Namespace {
		namespace = id
	}
	return slices.ContainsFunc(rules, covers) && x.maySelect(ctx, namespaces, namespace) && x.maySelect(ctx, objects, id)
}

func hasAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

// maySelect is true of an object whose labels cannot be read.
func (x *explainer) maySelect(ctx context.Context, selector *metav1.LabelSelector, id inventory.ID) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil || parsed.Empty() {
		return true
	}
	o, presence := objectLabels.Get(ctx, x.inv, id)
	return presence != inventory.Present || parsed.Matches(labels.Set(o.Value.Metadata.Labels))
}
