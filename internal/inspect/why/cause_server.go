package why

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Server answers dry runs, which change nothing.
type Server interface {
	TryDelete(ctx context.Context, id inventory.ID) error
	TryPatch(ctx context.Context, id inventory.ID, patch kube.Patch) error
	// WebhookConfiguration finds what declares an admission webhook, as a target for kubectl.
	WebhookConfiguration(ctx context.Context, webhook string) (string, bool)
}

// mostTrials bounds the dry runs of one write on one kind in one namespace.
// Further objects there are taken to fare like the last.
const mostTrials = 20

type trialKey struct {
	inventory.Scope
	isDelete bool
}

type trial struct {
	count int
	err   error
}

// trials remembers the dry runs.
type trials struct {
	byKind         map[trialKey]trial
	configurations map[string]string // by webhook
	failure        error             // the last that says nothing of admission
}

// caveat says what could not be ruled out.
func (t trials) caveat(server Server) string {
	switch {
	case server == nil:
		return " A dump cannot show whether a webhook refuses the write."
	case apierrors.IsForbidden(t.failure):
		return " You may not make that write, so no dry run could show whether a webhook refuses it."
	case t.failure != nil:
		return " A dry run of the write failed, as a collector's may: " + t.failure.Error()
	}
	return ""
}

// try sends the patch as a dry run, or a DELETE if it is nil.
func (x *explainer) try(ctx context.Context, id inventory.ID, patch kube.Patch) error {
	if x.trials.byKind == nil {
		x.trials.byKind, x.trials.configurations = map[trialKey]trial{}, map[string]string{}
	}
	key := trialKey{inventory.Scope{Kind: id.GroupKind(), Namespace: id.Namespace}, patch == nil}
	t := x.trials.byKind[key]
	// A webhook that does not answer takes seconds over each request.
	if t.count >= mostTrials || t.err != nil && strings.Contains(t.err.Error(), webhookFailed) {
		return t.err
	}
	t.count++
	if patch == nil {
		t.err = x.Server.TryDelete(ctx, id)
	} else {
		t.err = x.Server.TryPatch(ctx, id, patch)
	}
	x.trials.byKind[key] = t
	return t.err
}

// The server tells who refused a write only in its message.
const (
	webhookDenied = `admission webhook "`
	webhookFailed = `failed calling webhook "`
	policyDenied  = `ValidatingAdmissionPolicy '`
	policyBinding = `with binding '`
	conversion    = "conversion webhook"
)

// refused blames whoever makes the server refuse the patch, or a DELETE if it is nil.
func (x *explainer) refused(ctx context.Context, n graph.Node, patch kube.Patch) bool {
	if x.Server == nil {
		return false
	}
	err := x.try(ctx, inventory.IDOf(n), patch)
	if err == nil {
		return false
	}
	message := err.Error()
	cause := Cause{Type: AdmissionWebhook, Risk: "While it is off or narrowed, it does not check other requests either."}
	switch {
	case strings.Contains(message, webhookDenied):
		webhook := quotedAfter(message, webhookDenied)
		cause.Summary = fmt.Sprintf("The admission webhook %s refuses the write", webhook)
		cause.Advice = "Meet its demand, or exempt these objects from it. To a dry run with your rights, the server said: " + message
		x.blame(n, cause, x.editWebhook(ctx, webhook))
	case strings.Contains(message, webhookFailed):
		webhook := quotedAfter(message, webhookFailed)
		cause.Summary = fmt.Sprintf("The admission webhook %s does not answer, so the server refuses the write", webhook)
		cause.Advice = "Bring its service back, or remove the webhook if it was uninstalled. To a dry run, the server said: " + message
		x.blame(n, cause, x.editWebhook(ctx, webhook))
	case strings.Contains(message, policyDenied):
		cause.Summary = fmt.Sprintf("The admission policy %s refuses the write", quotedAfter(message, policyDenied))
		cause.Advice = "Meet its demand, or exempt these objects from it. To a dry run with your rights, the server said: " + message
		x.blame(n, cause, x.Speller.Kubectl("edit", "validatingadmissionpolicybinding/"+quotedAfter(message, policyBinding)))
	case strings.Contains(message, conversion):
		x.outage(n, inventory.Gap{Group: n.Kind().Group, Kind: n.Kind().Kind, Cause: inventory.ConversionFailed, Reason: message})
	default:
		if !apierrors.IsNotFound(err) && !kube.Stale(err) { // else the object has just moved on
			x.trials.failure = err
		}
		return false
	}
	return true
}

// quotedAfter returns the text between a prefix, which ends in a quote, and the next such quote.
func quotedAfter(message, prefix string) string {
	_, rest, _ := strings.Cut(message, prefix)
	quoted, _, _ := strings.Cut(rest, prefix[len(prefix)-1:])
	return quoted
}

func (x *explainer) editWebhook(ctx context.Context, webhook string) string {
	command, known := x.trials.configurations[webhook]
	if !known {
		command = x.Speller.Kubectl("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations")
		if configuration, ok := x.Server.WebhookConfiguration(ctx, webhook); ok {
			command = x.Speller.Kubectl("edit", configuration)
		}
		x.trials.configurations[webhook] = command
	}
	return command
}

// outages blames each broken API that could hide a dependent of the object, or
// some content of a namespace. The stock namespace controller is stopped by more of them.
func (x *explainer) outages(n graph.Node, emptying bool) (blamed bool) {
	for _, gap := range x.inv.Outages(emptying || n.Namespace() != "") {
		if emptying || !gap.Harmless() {
			blamed = x.outage(n, gap) || blamed
		}
	}
	return blamed
}

// outage blames a gap, unless it is only the reader's and a collector would not share it.
func (x *explainer) outage(n graph.Node, gap inventory.Gap) bool {
	switch gap.Cause {
	case inventory.APIUnavailable:
		service := gap.Version + "." + gap.Group
		x.blame(n, Cause{
			Type:    APIUnavailable,
			Summary: "The APIService " + service + " is unavailable, so nobody can tell which of its objects are left",
			Advice:  "Bring its server back. Delete the APIService only if that was uninstalled for good.",
			Risk:    "Its objects are out of every cascade from then on, and those that were to be orphaned may be deleted if it returns.",
		}, x.Speller.Kubectl("delete", "apiservice/"+service))
	case inventory.ConversionFailed:
		crd := gap.Subject()
		if kind := x.inv.Catalog.ByKind(schema.GroupKind{Group: gap.Group, Kind: gap.Kind}); kind != nil {
			crd = kind.GroupResource().String()
		}
		x.blame(n, Cause{
			Type: ConversionWebhook, Summary: "The conversion webhook of " + crd + " fails",
			Advice: "Bring its service back. Turn conversion off only if that was uninstalled for good. The server said: " + gap.Reason,
			Risk:   "Objects are then served unconverted, and a write at another version can lose fields.",
		}, x.Speller.Kubectl("patch", "customresourcedefinition/"+crd, "--type=merge",
			"-p", `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`))
	default:
		return false
	}
	return true
}
