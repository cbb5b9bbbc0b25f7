package leftovers

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/uses"
)

// noBackend says why nothing can answer for a Service, and is empty unless that is proven.
// A workload that is scaled to zero, or is not ready, has not been deleted.
func (f *finder) noBackend(ctx context.Context, name uses.ServiceName) string {
	id := name.ID()
	if id.Name == "" || !f.concerns(id.Namespace) {
		return ""
	}
	service, presence := uses.Services.Get(ctx, f.inv, id)
	spec := service.Value.Spec
	switch {
	case presence == inventory.Missing:
		return id.String() + " does not exist"
	case len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName: // its backend may be anywhere
		return ""
	case len(f.uses.Of(ctx, id, uses.ServiceWorkload)) == 0 && f.uses.SeesWorkloads(ctx, id.Namespace):
		return id.String() + " selects no Pod and no workload"
	}
	return ""
}

func (f *finder) webhooks(ctx context.Context) {
	for _, kind := range uses.WebhookKinds {
		configurations, _ := uses.WebhookConfigurations.List(ctx, f.inv, inventory.Scope{Kind: kind})
		for _, c := range configurations {
			if f.settled(c.Header) {
				f.webhookConfiguration(ctx, c)
			}
		}
	}
}

func (f *finder) webhookConfiguration(ctx context.Context, c inventory.Item[uses.WebhookConfiguration]) {
	var dead []entry
	var reasons, names []string
	effect := "so it is skipped"
	for i, webhook := range c.Value.Webhooks {
		reason := f.noBackend(ctx, webhook.ClientConfig.Service)
		if reason == "" {
			continue
		}
		dead = append(dead, entry{fmt.Sprint("/webhooks/", i), webhook.Name})
		reasons = append(reasons, reason)
		names = append(names, webhook.Name)
		if webhook.FailurePolicy != admissionv1.Ignore {
			effect = "so the writes that it covers are refused"
		}
	}
	if len(dead) == 0 {
		return
	}
	slices.Sort(reasons)
	l := Leftover{
		Type: Webhook, ID: c.ID, Commands: f.removal(c.ID, dead),
		Evidence: fmt.Sprintf("nothing serves %s, %s: %s", phrase.Some(names, 3), effect, phrase.Some(slices.Compact(reasons), 3)),
		Risk:     "Writes then pass without this webhook. If you still need it, install its backend again.",
	}
	if len(dead) == len(c.Value.Webhooks) {
		l.Commands = f.deletion(c.ID)
	}
	f.add(l)
}

func (f *finder) apiServices(ctx context.Context) {
	apis, _ := uses.APIServices.List(ctx, f.inv, inventory.Scope{Kind: inventory.APIService})
	for _, api := range apis {
		if reason := f.noBackend(ctx, api.Value.Spec.Service); reason != "" && f.settled(api.Header) {
			f.add(Leftover{
				Type: APIService, ID: api.ID, Commands: f.deletion(api.ID),
				Evidence: reason + ", so its API fails, and no namespace can finish its deletion",
				Risk:     "The API is then no longer served. If you still need it, install its backend again.",
			})
		}
	}
}

// conversions never offers to delete the CRD, which would delete its objects.
func (f *finder) conversions(ctx context.Context) {
	const noConversion = `{"spec":{"conversion":{"strategy":"None","webhook":null}}}`
	crds, _ := uses.CRDs.List(ctx, f.inv, inventory.Scope{Kind: inventory.CRD})
	for _, crd := range crds {
		if reason := f.noBackend(ctx, crd.Value.Spec.Conversion.Webhook.ClientConfig.Service); reason != "" && f.settled(crd.Header) {
			f.add(Leftover{
				Type: Conversion, ID: crd.ID, Evidence: reason + ", so its objects cannot be read or written at another version",
				Commands: []string{f.speller.Kubectl(kubectl.On("patch", crd.ID, "--type=merge", "-p", noConversion)...)},
				Risk: "Objects are then served unconverted, and a write drops the fields that its version lacks. " +
					"If you still need them, install the backend again.",
			})
		}
	}
}
