package status

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// Exemption is a webhook or a policy whose expressions name stock, and not the collector's account.
type Exemption struct {
	inventory.ID
	Webhook string `json:"webhook,omitempty"`
	Names   string `json:"names"` // what it calls stock
}

const (
	accountPrefix  = "system:serviceaccount:"
	validatingKind = "ValidatingAdmissionPolicy"
)

// admitter is the fields that matter of a webhook configuration or a policy, of any version.
type admitter struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Webhooks []admission       `json:"webhooks"`
	Spec     admission         `json:"spec"`
}

// admission is one webhook, or a policy's spec.
type admission struct {
	Name             string `json:"name"`
	Rules            []rule `json:"rules"`
	MatchConstraints struct {
		ResourceRules []rule `json:"resourceRules"`
	} `json:"matchConstraints"`
	MatchConditions []expression `json:"matchConditions"`
	Variables       []expression `json:"variables"`
	Validations     []expression `json:"validations"`
}

type rule struct {
	Operations []admissionv1.OperationType `json:"operations"`
}

type expression struct {
	Expression string `json:"expression"`
}

// account is who the collector is, or will be once deploy/ is applied.
func (r *reading) account() string {
	usual := accountPrefix + annotations.HomeNamespace + ":" + annotations.HomeName
	if r.serving == nil || r.serving.Scope() != "" { // a tenant's record must not choose whom an administrator exempts
		return usual
	}
	return cmp.Or(r.serving.User, usual)
}

func (r *reading) readExemptions(ctx context.Context) {
	keepsNamespaces := r.serving != nil && r.serving.KeepNamespaces
	for _, name := range []string{
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", validatingKind, "MutatingAdmissionPolicy",
	} {
		kind := schema.GroupKind{Group: admissionv1.GroupName, Kind: name}
		resource, err := r.cluster.Resource(kind)
		if err != nil {
			continue // not served
		}
		admitters, err := collectors.List[admitter](ctx, r.cluster, resource)
		if err != nil {
			r.Unknown.Exemptions = cmp.Or(r.Unknown.Exemptions, collectors.Denied(err, "list "+resource.Resource))
		}
		for _, a := range admitters {
			policies := r.facts.Policies
			unenforced := name == validatingKind && policies.Unknown == "" && !policies.Denying[a.Metadata.Name]
			if unenforced || a.Metadata.Labels["app.kubernetes.io/name"] == annotations.HomeName {
				continue
			}
			for _, part := range append(a.Webhooks, a.Spec) {
				if names := part.exemptsOnlyStock(r.account(), keepsNamespaces); names != "" {
					r.Exemptions = append(r.Exemptions, Exemption{inventory.NameID(kind, "", a.Metadata.Name), part.Name, names})
				}
			}
		}
	}
}

// stringLiteral finds the strings of a CEL expression. User names have no quotes or escapes in them.
var stringLiteral = regexp.MustCompile(`'[^']*'|"[^"]*"`)

// exemptsOnlyStock returns the first string by which the expressions know stock, unless another fits the account.
func (a admission) exemptsOnlyStock(account string, keepsNamespaces bool) (names string) {
	if !slices.ContainsFunc(slices.Concat(a.Rules, a.MatchConstraints.ResourceRules), rule.meetsCollectors) {
		return ""
	}
	const inKubeSystem = accountPrefix + metav1.NamespaceSystem + ":"
	for _, e := range slices.Concat(a.MatchConditions, a.Variables, a.Validations) {
		for _, literal := range stringLiteral.FindAllString(e.Expression, -1) {
			text := strings.Trim(literal, `'"^$.*`)
			switch {
			case identifies(text, account):
				return ""
			case identifies(text, inKubeSystem+collectors.CollectorAccount), text == "system:kube-controller-manager",
				strings.Contains(text, collectors.CollectorAccount),
				!keepsNamespaces && strings.HasSuffix(text, ":"+collectors.NamespacesAccount):
				names = cmp.Or(names, text)
			}
		}
	}
	return names
}

func (r rule) meetsCollectors() bool {
	return slices.ContainsFunc(r.Operations, func(o admissionv1.OperationType) bool {
		return o == admissionv1.Delete || o == admissionv1.Update || o == admissionv1.OperationAll
	})
}

// identifies reports whether a string is a user's name, or for a ServiceAccount its namespace's group or prefix.
func identifies(text, user string) bool {
	qualified, isAccount := strings.CutPrefix(user, accountPrefix)
	namespace, _, _ := strings.Cut(qualified, ":")
	return text == user ||
		isAccount && (strings.TrimSuffix(text, ":") == accountPrefix+namespace || text == "system:serviceaccounts:"+namespace)
}
