package render

import (
	"bufio"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/printable"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/search.js
	searchScript string
	//go:embed page/canvas.js
	canvasScript string
	//go:embed page/page.js
	mainScript string
)

// pageData is all that the script knows. It decides nothing: each outcome is looked up here.
// Objects, kinds, fates, effects and texts are referred to by their index.
type pageData struct {
	Objects  []*pageObject `json:"objects"`
	Kinds    []pageKind    `json:"kinds"`
	Uses     [][3]int      `json:"uses"` // user, used, the text of its manner
	Policies []plan.Policy `json:"policies"`
	Policy   plan.Policy   `json:"policy"`
	Fates    []plan.Fate   `json:"fates"`
	Effects  []pageEffect  `json:"effects"`
	Texts    []string      `json:"texts"`
	Partial  []string      `json:"partial"`
	// Opening is what the command asked about, if it was a plan.
	Opening *pageChoice `json:"opening,omitempty"`
}

// pageBuilder fills a pageData.
type pageBuilder struct {
	pageData
	inv     *inventory.Inventory
	planner *plan.Planner
	objects map[inventory.ID]int
	kinds   map[schema.GroupKind]int
	texts   map[string]int
}

// HTML writes one self-contained page, with the plans for each object under each policy.
// It opens on the preview, unless that is nil. The inventory of a dump needs its details.
func HTML(ctx context.Context, w io.Writer, inv *inventory.Inventory, forest *tree.Tree, preview *plan.Plan) error {
	b := &pageBuilder{
		pageData: pageData{
			Objects: []*pageObject{}, Kinds: []pageKind{}, Uses: [][3]int{}, Policies: plan.Policies(), Policy: plan.Background,
			Fates: []plan.Fate{plan.Deleted, plan.Blocked, plan.Orphaned, plan.Kept}, Effects: pageEffects,
		},
		inv: inv, planner: plan.NewPlanner(inv),
		objects: make(map[inventory.ID]int, len(forest.Objects)), kinds: map[schema.GroupKind]int{}, texts: map[string]int{},
	}
	b.addForest(forest)
	b.addUses(forest)
	if err := b.addPlans(ctx, preview); err != nil {
		return err
	}
	b.addOwners()
	b.addPartial(forest, preview)
	encoded, err := json.Marshal(b.pageData) // which escapes "<", so no name can end the script element
	if err != nil {
		return err
	}
	script := searchScript + canvasScript + mainScript
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", digest(pageStyle), digest(script))
	out := bufio.NewWriter(w)
	parts := strings.NewReplacer("{{policy}}", policy, "{{style}}", pageStyle, "{{script}}", script, "{{data}}", string(encoded))
	if _, err := parts.WriteString(out, pageMarkup); err != nil {
		return err
	}
	return out.Flush()
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (b *pageBuilder) text(s string) int {
	i, known := b.texts[s]
	if !known {
		i = len(b.Texts)
		b.texts[s], b.Texts = i, append(b.Texts, printable.Text(s))
	}
	return i
}

// addPartial comes last, when it is known which details were missed. A page is read without the terminal that it was made in.
func (b *pageBuilder) addPartial(forest *tree.Tree, preview *plan.Plan) {
	b.Partial = []string{}
	say := func(line string) {
		if clean := printable.Text(line); !slices.Contains(b.Partial, clean) {
			b.Partial = append(b.Partial, clean)
		}
	}
	switch {
	case b.inv.Catalog.Discovered:
	case b.inv.Listed(inventory.Scope{Kind: inventory.PVC}):
		say("This page was made from a dump, which may leave kinds out, so a deletion may take more than it shows.")
	default:
		say("The dump leaves kinds out, PersistentVolumeClaims among them, so a deletion may take more than this page shows.")
	}
	gaps := forest.Partial
	if preview != nil {
		gaps = slices.Concat(gaps, preview.Partial)
	}
	for _, gap := range inventory.Mattering(gaps) {
		say(strings.TrimPrefix(gap.Subject()+": "+gap.Reason, ": "))
	}
	if unread := beyond(gaps, b.inv.DetailGaps()); len(unread) > 0 {
		say("More may be in use, break or hang, as these were not read in full: " + phrase.Some(unread, 5) + ".")
	}
}
