package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

const (
	flux      = " finalizers: [finalizers.fluxcd.io]"
	argo      = " finalizers: [resources-finalizer.argocd.argoproj.io]"
	fluxLabel = " labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: shop},"
)

func kustomization(meta, spec string) []string {
	return one(
		object("kustomize.toolkit.fluxcd.io/v1 Kustomization app"+meta, fmt.Sprintf(`spec: {%s}, status: {inventory: {entries: [
			{id: shop_prices__ConfigMap}, {id: shop_exempt__ConfigMap}, {id: shop_moved__ConfigMap},
			{id: _app__view_rbac.authorization.k8s.io_ClusterRole}]}}`, spec)),
		object("v1 ConfigMap prices"+fluxLabel, ""),
		object("v1 ConfigMap exempt"+fluxLabel+" annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}", ""),
		object("v1 ConfigMap moved labels: {kustomize.toolkit.fluxcd.io/name: other}", ""),
		object(rbac+" ClusterRole /app:view"+fluxLabel, ""),
	)
}

func helmRelease(spec string) []string {
	const marks = " annotations: {meta.helm.sh/release-name: %s, meta.helm.sh/release-namespace: shop, %s}"
	return one(
		object("helm.toolkit.fluxcd.io/v2 HelmRelease app"+flux, "spec: {"+spec+"}"),
		object("v1 ConfigMap prices"+fmt.Sprintf(marks, "app", ""), ""),
		object("v1 ConfigMap exempt"+fmt.Sprintf(marks, "app", "helm.sh/resource-policy: keep"), ""),
		object("v1 ConfigMap foreign"+fmt.Sprintf(marks, "other", ""), ""),
		object("v1 Secret sh.helm.release.v1.app.v1", ""),
	)
}

func application(meta, spec string) []string {
	return one(
		object("argoproj.io/v1alpha1 Application app"+meta, fmt.Sprintf(`spec: {%s}, status: {resources: [
			{kind: ConfigMap, namespace: live, name: prices}, {kind: ConfigMap, namespace: live, name: exempt},
			{kind: ConfigMap, namespace: live, name: moved}]}`, spec)),
		object("v1 ConfigMap live/prices", ""),
		object("v1 ConfigMap live/exempt annotations: {argocd.argoproj.io/sync-options: 'Prune=false, Delete=false'}", ""),
		object("v1 ConfigMap live/moved annotations: {argocd.argoproj.io/tracking-id: 'other:/ConfigMap:live/moved'}", ""),
	)
}

// fatesOf is brief without the order and the waits.
func fatesOf(p *plan.Plan) string {
	names := map[bool][]string{}
	for item, fate := range p.Fates() {
		names[fate == plan.Kept] = append(names[fate == plan.Kept], item.Name)
	}
	return fmt.Sprint("deleted ", slices.Sorted(slices.Values(names[false])), ", kept ", slices.Sorted(slices.Values(names[true])))
}

func TestWhatGitOpsToolsDelete(t *testing.T) {
	const (
		k, h, a = "Kustomization/app", "HelmRelease/app", "Application/app"
		pruned  = "deleted [app app:view prices], kept [exempt moved]"
		spared  = "deleted [app], kept [app:view exempt moved prices]"
	)
	check(t, fatesOf, map[string]situation{
		"prune":               {objects: kustomization(flux, "prune: true"), delete: k, want: pruned},
		"under any policy":    {objects: kustomization(flux, "prune: true"), delete: k, policy: plan.Orphan, want: pruned},
		"no prune":            {objects: kustomization(flux, "prune: false"), delete: k, want: spared},
		"the policy Delete":   {objects: kustomization(flux, "deletionPolicy: Delete"), delete: k, want: pruned},
		"the policy Orphan":   {objects: kustomization(flux, "prune: true, deletionPolicy: Orphan"), delete: k, want: spared},
		"suspended":           {objects: kustomization(flux, "prune: true, suspend: true"), delete: k, want: spared},
		"no Flux finalizer":   {objects: kustomization("", "prune: true"), delete: k, want: spared},
		"a release":           {objects: helmRelease(""), delete: h, want: "deleted [app prices sh.helm.release.v1.app.v1], kept [exempt]"},
		"a suspended release": {objects: helmRelease("suspend: true"), delete: h, want: "deleted [app], kept [exempt prices sh.helm.release.v1.app.v1]"},
		"an Application":      {objects: application(argo, ""), delete: a, want: "deleted [app prices], kept [exempt moved]"},
		"no Argo finalizer":   {objects: application("", ""), delete: a, want: "deleted [app], kept [exempt moved prices]"},
		"through an owner": {delete: "ApplicationSet/set", want: "deleted [app prices set], kept [exempt moved]",
			objects: append(application(ownedBy("argoproj.io/v1alpha1 ApplicationSet set")+argo, ""), object("argoproj.io/v1alpha1 ApplicationSet set", ""))},
	})
}

func TestWhatIsDeployedToAnotherClusterCannotBeRuledOut(t *testing.T) {
	for _, s := range []situation{
		{objects: application(argo, "destination: {name: edge}"), delete: "Application/app"},
		{objects: kustomization(flux, "prune: true, kubeConfig: {secretRef: {name: edge}}"), delete: "Kustomization/app"},
	} {
		p := s.plan(t)
		assert.Equal(t, "deleted [app], kept []", fatesOf(p))
		assert.NotEmpty(t, p.Objections(plan.DataLoss))
	}
}

func TestWhatGitOpsToolsMakeAgain(t *testing.T) {
	const prices, back = "ConfigMap/prices", "back prices<app"
	check(t, effectsOf, map[string]situation{
		"Flux":               {objects: kustomization(flux, ""), delete: prices, want: back},
		"suspended":          {objects: kustomization(flux, "suspend: true"), delete: prices},
		"deleted too":        {objects: kustomization(flux, ""), delete: prices + " Kustomization/app"},
		"drift detection":    {objects: helmRelease("driftDetection: {mode: enabled}"), delete: prices, want: back},
		"no drift detection": {objects: helmRelease(""), delete: prices},
		"selfHeal":           {objects: application(argo, "syncPolicy: {automated: {selfHeal: true}}"), delete: prices, want: back},
		"an automated sync":  {objects: application(argo, "syncPolicy: {automated: {}}"), delete: prices},
	})
}
