package why

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// The server tells who refused a write only in its message.
const (
	webhookDenied = `admission webhook "`
	webhookFailed = `failed calling webhook "`
	policyDenied  = `ValidatingAdmissionPolicy '`
	policyBinding = `with binding '`
)

const admissionGroup = "admissionregistration.k8s.io"

var (
	validatingPolicy  = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"}
	validatingBinding = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"}
)

// refusal is the server's answer to a write.
type refusal struct {
	message string
	victim  string // whose write it was, unless it was the asker's dry run
}

// admitter is a webhook or a policy.
type admitter struct {
	id      inventory.ID // of a policy, or of the configuration that declares a webhook; no name if that is not known
	webhook string
}

func (a admitter) String() string {
	if a.webhook == "" {
		return "policy " + a.id.Name
	}
	return "webhook " + a.webhook
}

// denied blames the webhook or the policy that a refusal names, if it names one.
func (x *explainer) denied(ctx context.Context, n graph.Node, w write, r refusal) bool {
	var by admitter
	var edited inventory.ID
	does, advice := "refuses", "Meet its demand, or exempt these objects from it."
	switch {
	case strings.Contains(r.message, webhookFailed):
		by = x.webhook(ctx, quotedAfter(r.message, webhookFailed))
		edited = by.id
		does, advice = "does not answer, so the server refuses", "Bring its service back, or remove the webhook if it was uninstalled."
	case strings.Contains(r.message, webhookDenied):
		by = x.webhook(ctx, quotedAfter(r.message, webhookDenied))
		edited = by.id
	case strings.Contains(r.message, policyDenied):
		by.id = inventory.NameID(validatingPolicy, "", quotedAfter(r.message, policyDenied))
		edited = inventory.NameID(validatingBinding, "", quotedAfter(r.message, policyBinding))
	default:
		return false
	}
	cause := Cause{
		Type: AdmissionWebhook, Summary: fmt.Sprintf("The admission %s %s the write", by, does),
		Advice: advice + " To a dry run with your rights, the server said: " + r.message,
	}
	if r.victim != "" {
		cause.Summary += " of " + r.victim
		cause.Advice = "Exempt that account from it. A dry run with your rights does not show this, but the cluster has recorded: " +
			r.message
	}
	fix := x.edit(edited)
	if w.patch != nil && !w.byCollector && by.id.Name != "" {
		fix = x.exempt(n, by)
	}
	x.blame(n, cause, fix)
	return true
}

// quotedAfter returns the text between a prefix, which ends in a quote, and the next such quote.
func quotedAfter(message, prefix string) string {
	_, rest, _ := strings.Cut(message, prefix)
	quoted, _, _ := strings.Cut(rest, prefix[len(prefix)-1:])
	return quoted
}

func (x *explainer) webhook(ctx context.Context, name string) admitter {
	for _, kind := range slices.Backward(uses.WebhookKinds) {
		configurations, _ := uses.WebhookConfigurations.List(ctx, x.inv, inventory.Scope{Kind: kind})
		for _, c := range configurations {
			if slices.ContainsFunc(c.Value.Webhooks, func(w uses.Webhook) bool { return w.Name == name }) {
				return admitter{c.ID, name}
			}
		}
	}
	return admitter{webhook: name}
}

func (x *explainer) edit(id inventory.ID) Fix {
	if id.Name == "" {
		return look("Find what declares it.", x.Speller.Kubectl("get",
			"validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicybindings"))
	}
	return cure("", "While it is off or narrowed, it does not check other requests either.",
		x.Speller.Kubectl("edit", strings.ToLower(id.Kind)+"/"+id.Name))
}

// exempt has admission pass over the updates of terminating objects, only of this kind and in this namespace.
func (x *explainer) exempt(n graph.Node, by admitter) Fix {
	type condition struct {
		Name       string `json:"name"`
		Expression string `json:"expression"`
	}
	type match struct {
		Name       string      `json:"name,omitempty"`
		Conditions []condition `json:"matchConditions"`
	}
	var patch struct {
		Spec     *match  `json:"spec,omitempty"`
		Webhooks []match `json:"webhooks,omitempty"`
	}
	others := fmt.Sprintf(`request.operation != "UPDATE" || request.kind.kind != %q`, n.Kind().Kind)
	if n.Namespace() != "" {
		others += fmt.Sprintf(` || request.namespace != %q`, n.Namespace())
	}
	others += " || !has(oldObject.metadata.deletionTimestamp)"
	name := fmt.Sprintf("not-deleted-%08x", crc32.ChecksumIEEE([]byte(others)))
	m := match{by.webhook, []condition{{name, others}}}
	if by.webhook == "" {
		patch.Spec = &m
	} else {
		patch.Webhooks = []match{m}
	}
	body, _ := json.Marshal(patch) // strings always encode
	return cure(fmt.Sprintf("Have the %s pass over such objects while they are being deleted.", by),
		"It no longer sees any update of those objects. Take the match condition out again when they are gone.",
		x.Speller.Kubectl("patch", strings.ToLower(by.id.Kind)+"/"+by.id.Name, "-p", string(body)))
}
