package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

func planOf(t *testing.T, inv *inventory.Inventory, name string) *plan.Plan {
	t.Helper()
	preview, err := plan.Make(t.Context(), inv, []graph.Node{inventorytest.Named(inv, name)}, plan.Background)
	require.NoError(t, err)
	return preview
}

func outlined(text string) *inventory.Inventory {
	return inventorytest.Of(gctest.MustParse(text).Objects("shop"))
}

func webhookAndItsBackend(t *testing.T) *inventory.Inventory {
	t.Helper()
	const spec = "containers: [{envFrom: [{secretRef: {name: login}}]}]"
	return dumptest.Read(t,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
			spec: {template: {metadata: {labels: {app: web}}, spec: {`+spec+`}}}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web-admin}, spec: {}}`,
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: data, name: db}, spec: {}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: login}}`,
		`{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: front}, spec: {selector: {app: web}}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: policy},
			webhooks: [{name: a, clientConfig: {service: {namespace: shop, name: front}},
			rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]}]}`)
}

func (b *browser) count(selector string) int {
	b.t.Helper()
	return evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

func drawsUsesAndWhatBreaks(t *testing.T, b *browser) {
	inv := webhookAndItsBackend(t)
	b.open(pageOf(t, inv, planOf(t, inv, "web")))
	assert.ElementsMatch(t, []string{"front", "login", "policy"}, b.names("beside"))
	assert.ElementsMatch(t, []string{"front", "policy"}, b.names("harmed"))
	assert.Equal(t, []int{2, 2}, []int{b.count("#lines .use"), b.count("#lines .harm")})
	assert.Contains(t, b.text("#effects"), "Service/front: it has no backend without Deployment.apps shop/web")
	assert.Equal(t, "It uses (1)Secret/loginIt is used by (1)Service/front", b.text("#uses"))

	b.press("login", ".choose")
	assert.Equal(t, []string{"web"}, b.names("harmed"))
	assert.NotContains(t, b.names("node"), "policy")
	b.click("#effects button")
	assert.Contains(t, b.text("#detail"), "breaks: its next Pod cannot start without Secret shop/login")
}

func takesTargetsAsTheCommandsDo(t *testing.T, b *browser) {
	b.open(pageOf(t, webhookAndItsBackend(t), nil))
	for query, want := range map[string]string{
		"deploy/web": "web", "Deployment/web": "web", "deployments.apps/web": "web", "deployments.v1.apps web": "web",
		"Deployment.apps shop/web": "web", "deploy/we": "web web-admin", "deploy web web-admin": "web web-admin",
		"deploy,sts": "db web web-admin", "svc/front sts/db": "db front", "all -n data": "db", "--namespace=data": "db",
		"deploy/web -n data": "", "uid/Secret/login": "login", "shop/log": "login", "shop admin": "web-admin", "sts/web": "",
	} {
		b.search(query)
		assert.ElementsMatch(t, strings.Fields(want), b.names("match"), query)
	}
}

func foldsTheMatchesOfASearch(t *testing.T, b *browser) {
	b.open(pageOf(t, outlined("app\n web\n  web-set\n   pod\nother"), nil))
	b.search("web")
	b.press("web", ".fold")
	assert.Equal(t, []string{"app", "web"}, b.names("node"))
	b.press("web", ".fold")
	assert.Equal(t, []string{"app", "web", "web-set", "pod"}, b.names("node"))
	b.click("#fold-all")
	assert.Equal(t, []string{"app"}, b.names("node"))
	b.search("")
	assert.Len(t, b.names("node"), 5, "what was folded during a search is not so afterwards")
}

const inSight = `((e) => {
	const box = e.getBoundingClientRect(), view = document.querySelector("#viewport").getBoundingClientRect();
	return box.left >= view.left && box.right <= view.right && box.top >= view.top && box.bottom <= view.bottom;
})`

func keepsAChoiceUntilItIsCleared(t *testing.T, b *browser) {
	b.open(pageOf(t, inventorytest.Of(gctest.Balanced(500, 80).Objects("shop")), nil))
	b.search("n499")
	b.press("n499", ".choose")
	b.search("")
	assert.Equal(t, []string{"n499"}, b.names("target"))
	assert.True(t, evaluate[bool](b, inSight+`(document.querySelector(".target"))`))

	for _, undo := range []func(){func() { b.click("#clear") }, func() { b.key(escape) }, func() { b.press("n499", ".choose") }} {
		undo()
		assert.Equal(t, "Choose an object", b.text("#title"))
		assert.Empty(t, slices.Concat(b.names("target"), b.names("deleted")))
		b.press("n499", ".choose")
	}
}

func showsThePolicyThatItColoursBy(t *testing.T, b *browser) {
	inv := outlined("web\n set")
	b.open(pageOf(t, inv, planOf(t, inv, "web")))
	evaluate[bool](b, `document.querySelectorAll(".choose")[1].focus()`)
	assert.Contains(t, b.text("#detail"), "deleted: ")
	b.click("[value=orphan]")
	assert.Contains(t, b.text("#detail"), "orphaned: ")

	b.open([]byte("<p>Another page"))
	b.load("Runtime.evaluate", parameters{Expression: "history.back()"})
	assert.Equal(t, "orphan", evaluate[string](b, `document.querySelector("[name=policy]:checked").value`))
	assert.Equal(t, map[string]string{"web": "deleted", "set": "orphaned"}, b.fates())
}

func saysThatADumpIsPartial(t *testing.T, b *browser) {
	const visible = `document.querySelector("#partial li")?.checkVisibility() ?? false`
	inv := dumptest.Read(t, "{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: login}}")
	b.open(pageOf(t, inv, nil))
	assert.False(t, evaluate[bool](b, visible), b.text("#partial"))

	inv.Catalog.Discovered = false
	b.open(pageOf(t, inv, nil))
	assert.True(t, evaluate[bool](b, visible))
	assert.Contains(t, b.text("#partial"), "made from a dump")
}

func drawsAllThatItCounts(t *testing.T, b *browser) {
	inv := outlined("set\n one\n two\n three")
	b.open(pageOf(t, inv, planOf(t, inv, "one")))
	assert.Equal(t, []string{"set", "one"}, b.names("node"))
	b.press("set", ".choose")
	assert.Equal(t, "4 deleted, 0 orphaned, 0 kept", b.text("#tally"))
	assert.Len(t, b.names("deleted"), 4)
}

func letsTabReachEveryObject(t *testing.T, b *browser) {
	b.resize(390, 600)
	b.open(pageOf(t, outlined("a\n b\n  c\n   d\n    e\n     f\n g\nh\ni\nj\nk\nl\nm\nn\n o\n  p\n   q\n    r\ns"), nil))
	assert.LessOrEqual(t, evaluate[int](b, `document.documentElement.scrollWidth`), 390)
	walk := func(key input) (met string) {
		for b.key(key); evaluate[bool](b, `document.activeElement.closest(".node") !== null`); b.key(key) {
			assert.True(t, evaluate[bool](b, inSight+`(document.activeElement)`), "after %s", met)
			met += evaluate[string](b, `document.activeElement.querySelector(".name")?.textContent ?? ""`)
		}
		return met
	}
	evaluate[bool](b, `document.querySelector("#viewport").focus()`)
	assert.Equal(t, "abcdefghijklmnopqrs", walk(tab))
	evaluate[bool](b, `{
		const after = Object.assign(document.querySelector("#title"), {tabIndex: 0});
		document.querySelector("#viewport").scrollTo(0, 0);
		after.focus();
	}`)
	assert.Equal(t, "srqponmlkjihgfedcba", walk(shiftTab))
}

// hasEnoughContrast asks for WCAG's ratios: 4.5 for text, and 3 for a shape.
func hasEnoughContrast(t *testing.T, b *browser) {
	inv := webhookAndItsBackend(t)
	b.open(pageOf(t, inv, planOf(t, inv, "web")))
	for _, scheme := range []string{"dark", "light"} {
		b.call("Emulation.setEmulatedMedia", parameters{Features: []feature{{"prefers-color-scheme", scheme}}})
		assert.Empty(t, evaluate[[]string](b, `{
			const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255)
				.map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
			const behind = (e) => (own => own.startsWith("rgba") ? behind(e.parentElement) : own)(getComputedStyle(e).backgroundColor);
			const ratio = (a, b) => (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
			const below = (least, selector, colourOf) => [...document.querySelectorAll(selector)]
				.filter((e) => ratio(luminance(colourOf(e)), luminance(behind(e))) < least).map((e) => e.outerHTML);
			[...below(4.5, "aside *, header *, .node *", (e) => getComputedStyle(e).color),
				...below(3, "#legend li", (e) => getComputedStyle(e, "::before").borderTopColor)];
		}`), scheme)
	}
}
