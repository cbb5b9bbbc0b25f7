package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// deadHook is a webhook that stays without its backend, and refuses what it is asked about.
type deadHook struct {
	uses.Webhook
	configuration inventory.ID
	since         moment
}

type labelled struct {
	Metadata uses.Labelled `json:"metadata"`
}

var namespaceLabels = inventory.NewDetail[labelled](inventory.DetailSpec{
	Name: "namespace-labels", Kinds: []schema.GroupKind{inventory.Namespace},
})

// breakWebhook says what a webhook will refuse. That is nothing if all that it guards goes too.
func (f *forecast) breakWebhook(ctx context.Context, use uses.Use, lost loss) string {
	configuration, _ := uses.WebhookConfigurations.Get(ctx, f.inv, use.User)
	i := slices.IndexFunc(configuration.Value.Webhooks, func(w uses.Webhook) bool { return w.Name == use.Via })
	if i < 0 {
		return ""
	}
	hook := configuration.Value.Webhooks[i]
	f.deadHooks = append(f.deadHooks, deadHook{hook, use.User, f.lostAt(lost.cause)})
	var refused []string
	for _, rule := range hook.Rules {
		if !f.losesKindsOf(rule.Rule) {
			refused = append(refused, writesOf(rule))
		}
	}
	where := "across the cluster"
	if narrows(hook.NamespaceSelector) || narrows(hook.ObjectSelector) {
		where = "wherever its selectors match"
	}
	if len(refused) == 0 || f.guardsOnlyDeleted(hook) {
		return ""
	}
	return fmt.Sprintf("its webhook %s refuses %s %s without %s", hook.Name, phrase.Some(refused, 3), where, lost)
}

func writesOf(rule admissionv1.RuleWithOperations) string {
	var operations []string
	for _, operation := range rule.Operations {
		operations = append(operations, strings.ReplaceAll(string(operation), "*", "every write"))
	}
	resources := strings.NewReplacer("*/*", "all kinds", "/*", "", "*", "all kinds").Replace(phrase.Some(rule.Resources, 3))
	return strings.Join(operations, "/") + " of " + resources
}

func narrows(s *metav1.LabelSelector) bool {
	return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
}

func (f *forecast) losesKindsOf(rule admissionv1.Rule) bool {
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			plural, _, _ := strings.Cut(resource, "/")
			if crd, defined := f.inv.Named(inventory.CRD, plural+"."+group); !defined || !f.gone[crd.UID()] {
				return false
			}
		}
	}
	return true
}

func (f *forecast) guardsOnlyDeleted(hook uses.Webhook) bool {
	selector, err := metav1.LabelSelectorAsSelector(hook.NamespaceSelector)
	if err != nil {
		return false
	}
	name, exact := selector.RequiresExactMatch(corev1.LabelMetadataName)
	_, deleted := f.namespaces[name]
	return exact && deleted
}

// hangOnWebhooks finds the writes of this very deletion that a dead webhook refuses. It names one object for each.
func (f *forecast) hangOnWebhooks(ctx context.Context) {
	for _, hook := range f.deadHooks {
		if narrows(hook.ObjectSelector) {
			continue
		}
		for _, n := range f.deleted {
			if write := f.refusedWrite(ctx, hook, n); write != "" {
				reason := fmt.Sprintf("the webhook %s has no backend by then, and refuses %s", hook.Name, write)
				f.hangUnlessFirst(Effect{ID: inventory.IDOf(n), Cause: hook.configuration, Reason: reason}, hook.configuration)
				break
			}
		}
	}
}

func (f *forecast) refusedWrite(ctx context.Context, hook deadHook, n graph.Node) (write string) {
	kind, requested := f.inv.Catalog.ByKind(n.Kind()), f.s.storyOf(n.UID()).requested
	switch {
	case kind == nil || requested.before(hook.since):
		return ""
	case hook.since.before(requested) && hook.matches(kind, admissionv1.Delete):
		write = "its DELETE"
	case hook.matches(kind, admissionv1.Update) && len(f.s.foreignFinalizers(n)) > 0:
		write = "the removal of its finalizer"
	default:
		return ""
	}
	namespace := n.Namespace()
	if n.Kind() == inventory.Namespace {
		namespace = n.Identity().Name
	}
	if namespace == "" || !narrows(hook.NamespaceSelector) {
		return write
	}
	selector, err := metav1.LabelSelectorAsSelector(hook.NamespaceSelector)
	found, _ := namespaceLabels.Get(ctx, f.inv, inventory.NameID(inventory.Namespace, "", namespace))
	if err != nil || !selector.Matches(labels.Merge(found.Value.Metadata.Labels, labels.Set{corev1.LabelMetadataName: namespace})) {
		return ""
	}
	return write
}

func (h deadHook) matches(kind *inventory.Kind, operation admissionv1.OperationType) bool {
	otherScope := admissionv1.NamespacedScope
	if kind.Namespaced {
		otherScope = admissionv1.ClusterScope
	}
	return slices.ContainsFunc(h.Rules, func(r admissionv1.RuleWithOperations) bool {
		return covers(r.Operations, operation) && covers(r.APIGroups, kind.Group) && (r.Scope == nil || *r.Scope != otherScope) &&
			(covers(r.Resources, kind.Plural) || slices.Contains(r.Resources, "*/*"))
	})
}

func covers[T ~string](list []T, value T) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}
