package render

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
)

func pageOf(t *testing.T, inv *inventory.Inventory, preview *plan.Plan) []byte {
	t.Helper()
	var page bytes.Buffer
	forest := tree.Over(inv, inv.Objects())
	if preview != nil {
		forest = tree.OfPlan(inv, preview)
	}
	forest.AddUses(t.Context(), inv)
	require.NoError(t, HTML(t.Context(), &page, inv, forest, preview))
	return page.Bytes()
}

// fates gives the colour of each object in sight, by its name.
func (b *browser) fates() map[string]string {
	b.t.Helper()
	return evaluate[map[string]string](b, `Object.fromEntries([...document.querySelectorAll(".node")].map((node) =>
		[node.querySelector(".name").textContent, ["deleted", "blocked", "orphaned", "kept"].find((f) => node.classList.contains(f)) ?? ""]))`)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.clickOn(fmt.Sprintf(`document.querySelector(%q)`, selector))
}

// press clicks one of the buttons of the named object.
func (b *browser) press(name, button string) {
	b.t.Helper()
	b.clickOn(fmt.Sprintf(
		`[...document.querySelectorAll(".name")].find((e) => e.textContent === %q).closest(".node").querySelector(%q)`, name, button))
}

// names lists the objects that have a class, such as "match".
func (b *browser) names(class string) []string {
	b.t.Helper()
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(".%s .name")].map((e) => e.textContent)`, class))
}

func (b *browser) search(text string) {
	b.t.Helper()
	evaluate[bool](b, fmt.Sprintf(`Object.assign(document.querySelector("#search"), {value: %q}).dispatchEvent(new Event("input"))`, text))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`document.querySelector(%q).textContent`, selector))
}

func TestThePageInABrowser(t *testing.T) {
	shared := startBrowser(t)
	run := func(name string, test func(*testing.T, *browser)) {
		t.Run(name, func(t *testing.T) {
			shared.t, shared.faults = t, nil
			shared.resize(1280, 800)
			test(t, shared)
			assert.Empty(t, shared.faults)
		})
	}
	run("colours, folds and searches", coloursFoldsAndSearches)
	run("draws uses and what breaks", drawsUsesAndWhatBreaks)
	run("takes targets as the commands do", takesTargetsAsTheCommandsDo)
	run("folds the matches of a search", foldsTheMatchesOfASearch)
	run("keeps a choice until it is cleared", keepsAChoiceUntilItIsCleared)
	run("shows the policy that it colours by", showsThePolicyThatItColoursBy)
	run("says that a dump is partial", saysThatADumpIsPartial)
	run("draws all that it counts", drawsAllThatItCounts)
	run("lets Tab reach every object on a phone", letsTabReachEveryObject)
	run("has enough contrast", hasEnoughContrast)
	run("keeps markup as text", keepsMarkupAsText)
	run("draws only what is in sight", drawsOnlyWhatIsInSight)
}

func coloursFoldsAndSearches(t *testing.T, b *browser) {
	inv := inventorytest.Of(gctest.MustParse("web\n set\n  pod finalizer=example.com/hold\n config\nother\n config").Objects("shop"))
	preview, err := plan.Make(t.Context(), inv, []graph.Node{inventorytest.Named(inv, "web")}, plan.Foreground)
	require.NoError(t, err)
	b.open(pageOf(t, inv, preview))
	assert.Equal(t, map[string]string{"web": "blocked", "set": "blocked", "pod": "blocked", "config": "kept", "other": ""}, b.fates())
	assert.Equal(t, "3 deleted (3 after a wait), 0 orphaned, 1 kept", b.text("#tally"))

	b.click("[value=orphan]")
	assert.Equal(t, map[string]string{"web": "deleted", "set": "orphaned", "pod": "kept", "config": "orphaned", "other": ""}, b.fates())

	b.click("[value=background]")
	b.press("set", ".choose")
	assert.Equal(t, map[string]string{"web": "", "set": "deleted", "pod": "blocked", "config": "", "other": ""}, b.fates())

	b.press("set", ".fold")
	assert.NotContains(t, b.fates(), "pod")
	b.search("POD")
	assert.Equal(t, map[string]string{"web": "", "set": "deleted", "pod": "blocked"}, b.fates(), "a search looks into what is folded")
	assert.Equal(t, "1 of 5 match", b.text("#count"))
}

var hostileNames = []string{
	`</script><script>window.broken = true</script>`, `<img src=x onerror="window.broken = true">`, `"><b>'&amp;`, `<!--<script>`, `{{script}}`,
}

// hostile is an owner and its dependents, with the given text in each field that a cluster controls.
func hostile(texts []string) *inventory.Inventory {
	var objects []graph.Object
	for i, text := range texts {
		o := graph.Object{Finalizers: []string{text}}
		o.Name, o.Namespace, o.Kind.Kind, o.UID = text, texts[0], text, types.UID(fmt.Sprint(i))
		if i > 0 {
			o.Owners = []graph.Reference{{Kind: objects[0].Kind, Name: objects[0].Name, UID: objects[0].UID}}
		}
		objects = append(objects, o)
	}
	inv := inventorytest.Of(slices.Values(objects))
	inv.Gaps = []inventory.Gap{{Kind: texts[0], Reason: texts[1]}}
	return inv
}

func keepsMarkupAsText(t *testing.T, b *browser) {
	b.open(pageOf(t, hostile(hostileNames), nil))
	b.press(hostileNames[0], ".choose")
	for _, name := range hostileNames {
		assert.Equal(t, "blocked", b.fates()[name], name)
	}
	assert.Contains(t, b.text("#title"), hostileNames[0])
	assert.Contains(t, b.text("#partial"), hostileNames[1])
	assert.False(t, evaluate[bool](b, `"broken" in window || document.querySelector("img, b") !== null`))
}

func drawsOnlyWhatIsInSight(t *testing.T, b *browser) {
	inv := inventorytest.Of(gctest.Balanced(5000, 80).Objects("shop"))
	b.open(pageOf(t, inv, nil))
	assert.Len(t, b.fates(), 1, "a long run starts folded")

	b.press("n0", ".choose")
	assert.Equal(t, "4999 of these are folded away.", b.text("#unseen"))
	b.click("#unfold-all")
	assert.Equal(t, "5000 deleted, 0 orphaned, 0 kept", b.text("#tally"))
	assert.Empty(t, b.text("#unseen"))
	atTop := b.fates()
	evaluate[bool](b, `new Promise((done) => {
		const view = document.querySelector("#viewport");
		view.addEventListener("scroll", () => done(true));
		view.scrollTo(0, view.scrollHeight);
	})`)
	assert.NotEqual(t, atTop, b.fates())
	assert.Less(t, evaluate[int](b, `document.querySelectorAll("*").length`), 500)

	b.search("n4999")
	b.press("n4999", ".choose")
	assert.Equal(t, "1 deleted, 0 orphaned, 0 kept", b.text("#tally"))
}
