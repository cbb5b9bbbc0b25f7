package uses

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

// The details of Services, and of what sends requests to them.
var (
	Services              = saved[ServiceDetail]("service", Service)
	WebhookConfigurations = saved[WebhookConfiguration]("webhooks", WebhookKinds...)
	APIServices           = saved[APIService]("apiservice", inventory.APIService)
	CRDs                  = saved[CRD]("crd", inventory.CRD)
	ingresses             = saved[ingress]("ingress", Ingress)
)

// ServiceDetail is the detail of a Service.
type ServiceDetail struct {
	Spec struct {
		Type     corev1.ServiceType `json:"type"`
		Selector map[string]string  `json:"selector"`
	} `json:"spec"`
}

// ServiceName is how the API server is told of a Service.
type ServiceName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ID has no name if the configuration names no Service.
func (s ServiceName) ID() inventory.ID { return inventory.NameID(Service, s.Namespace, s.Name) }

// ClientConfig leaves out a URL, which may hold a credential.
type ClientConfig struct {
	Service ServiceName `json:"service"`
}

// WebhookConfiguration is the detail of both [WebhookKinds].
type WebhookConfiguration struct {
	Webhooks []Webhook `json:"webhooks"`
}

// Webhook is one admission webhook.
type Webhook struct {
	Name              string                           `json:"name"`
	ClientConfig      ClientConfig                     `json:"clientConfig"`
	FailurePolicy     admissionv1.FailurePolicyType    `json:"failurePolicy"`
	Rules             []admissionv1.RuleWithOperations `json:"rules"`
	NamespaceSelector *metav1.LabelSelector            `json:"namespaceSelector"`
	ObjectSelector    *metav1.LabelSelector            `json:"objectSelector"`
}

// APIService is the detail of an APIService.
type APIService struct {
	Spec struct {
		Service ServiceName `json:"service"`
	} `json:"spec"`
}

// CRD is the detail of a CustomResourceDefinition.
type CRD struct {
	Spec struct {
		Conversion struct {
			Webhook struct {
				ClientConfig ClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
}

type ingress struct {
	Spec struct {
		DefaultBackend ingressBackend `json:"defaultBackend"`
		Rules          []struct {
			HTTP struct {
				Paths []struct {
					Backend ingressBackend `json:"backend"`
				} `json:"paths"`
			} `json:"http"`
		} `json:"rules"`
		TLS []struct {
			SecretName string `json:"secretName"`
		} `json:"tls"`
	} `json:"spec"`
}

type ingressBackend struct {
	Service reference `json:"service"`
}

func webhookServices(c inventory.Item[WebhookConfiguration]) (found []Use) {
	for _, w := range c.Value.Webhooks {
		found = append(found, Use{Used: w.ClientConfig.Service.ID(), Via: w.Name, Optional: w.FailurePolicy == admissionv1.Ignore})
	}
	return found
}

func apiServiceService(a inventory.Item[APIService]) []Use {
	return []Use{{Used: a.Value.Spec.Service.ID()}}
}

func conversionService(crd inventory.Item[CRD]) []Use {
	return []Use{{Used: crd.Value.Spec.Conversion.Webhook.ClientConfig.Service.ID()}}
}

// serviceWorkloads includes a workload that has no Pod at present.
func serviceWorkloads(ctx context.Context, x *Index, service inventory.Item[ServiceDetail]) (found []Use) {
	spec := service.Value.Spec
	if len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	selector := &metav1.LabelSelector{MatchLabels: spec.Selector}
	for _, workload := range x.workloadsIn(ctx, service.ID.Namespace).matching(selector) {
		found = append(found, Use{Used: workload.ID})
	}
	for _, pod := range x.podsIn(ctx, service.ID.Namespace).matching(selector) {
		if !pod.Value.Finished() {
			found = append(found, Use{Used: x.WorkloadOf(ctx, pod.Header)})
		}
	}
	return found
}

func ingressServices(i inventory.Item[ingress]) []Use {
	found := one(Service, i.ID.Namespace, i.Value.Spec.DefaultBackend.Service.Name)
	for _, rule := range i.Value.Spec.Rules {
		for _, path := range rule.HTTP.Paths {
			found = append(found, one(Service, i.ID.Namespace, path.Backend.Service.Name)...)
		}
	}
	return found
}

func ingressSecrets(i inventory.Item[ingress]) (found []Use) {
	for _, tls := range i.Value.Spec.TLS {
		found = append(found, one(inventory.Secret, i.ID.Namespace, tls.SecretName)...)
	}
	return found
}
