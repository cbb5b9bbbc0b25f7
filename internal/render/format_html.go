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

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
)

var (
	//go:embed page/page.html
	pageMarkup string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// planBudget bounds the objects that all of a page's plans visit. Trees stay
// far below it, but a chain's plans grow with the square of its length.
const planBudget = 600_000

// pageData is all that the script knows. It decides nothing: each outcome is looked up here.
type pageData struct {
	Objects  []pageObject  `json:"objects"`
	Policies []plan.Policy `json:"policies"`
	Policy   plan.Policy   `json:"policy"`
	Fates    []plan.Fate   `json:"fates"`
	Texts    []string      `json:"texts"`
	Partial  []string      `json:"partial"`
	// Opening is what the command asked about, if it was a plan.
	Opening *pageChoice `json:"opening,omitempty"`

	index map[types.UID]int
	texts map[string]int
}

type pageObject struct {
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Notes     string     `json:"notes,omitempty"`
	Parent    int        `json:"parent"` // in the layout, or -1
	Owners    []pageEdge `json:"owners,omitempty"`
	Plans     []pagePlan `json:"plans,omitempty"` // by policy
}

type pageEdge struct {
	Owner    int  `json:"owner"`
	Blocking bool `json:"blocking,omitempty"`
}

type pageChoice struct {
	Title   string     `json:"title"`
	Targets []int      `json:"targets"`
	Plans   []pagePlan `json:"plans"`
}

// pagePlan refers to texts by their index.
type pagePlan struct {
	Tally    int      `json:"tally"`
	Outcomes [][4]int `json:"outcomes"` // object, fate, reason, step
	Warnings []int    `json:"warnings,omitempty"`
}

// HTML writes one self-contained page, with the plans for each object under
// each policy. It opens on the preview, unless that is nil.
func HTML(w io.Writer, inv *inventory.Inventory, forest *tree.Tree, preview *plan.Plan) error {
	data := layOut(forest)
	if err := data.addPlans(inv, forest, preview); err != nil {
		return err
	}
	encoded, err := json.Marshal(data) // which escapes "<", so no name can end the script element
	if err != nil {
		return err
	}
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", digest(pageStyle), digest(pageScript))
	out := bufio.NewWriter(w)
	parts := strings.NewReplacer("{{policy}}", policy, "{{style}}", pageStyle, "{{script}}", pageScript, "{{data}}", string(encoded))
	if _, err := parts.WriteString(out, pageMarkup); err != nil {
		return err
	}
	return out.Flush()
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func layOut(forest *tree.Tree) *pageData {
	data := &pageData{
		Objects: []pageObject{}, Partial: []string{}, Policies: plan.Policies(), Policy: plan.Background,
		Fates: []plan.Fate{plan.Deleted, plan.Blocked, plan.Orphaned, plan.Kept}, index: map[types.UID]int{}, texts: map[string]int{},
	}
	for i, o := range forest.Objects {
		data.index[o.UID] = i
	}
	path := []int{-1}
	for _, row := range forest.Rows {
		if row.Repeat {
			continue
		}
		o := pageObject{
			Kind: Clean(row.ShortKind()), Namespace: Clean(row.Namespace), Name: Clean(row.Name),
			Notes: Clean(plainText(notesOn(row.Object))), Parent: path[row.Depth],
		}
		for _, owner := range row.Owners {
			if i, drawn := data.index[owner.UID]; drawn && owner.Problem == "" {
				o.Owners = append(o.Owners, pageEdge{i, owner.Blocking})
			}
		}
		path, data.Objects = append(path[:row.Depth+1], len(data.Objects)), append(data.Objects, o)
	}
	for _, gap := range forest.Partial {
		data.Partial = append(data.Partial, Clean(strings.TrimPrefix(gap.Subject()+": "+gap.Reason, ": ")))
	}
	return data
}

func (d *pageData) addPlans(inv *inventory.Inventory, forest *tree.Tree, preview *plan.Plan) (err error) {
	if preview != nil {
		d.Policy, d.Opening = preview.Policy, &pageChoice{Title: Clean(targetsOf(preview)), Targets: []int{}}
		var targets []graph.Node
		for _, id := range preview.Targets {
			i := d.index[id.UID]
			targets, d.Opening.Targets = append(targets, forest.Objects[i].Node), append(d.Opening.Targets, i)
		}
		d.Opening.Plans, _, err = d.plansFor(inv, targets)
		if err != nil {
			return err
		}
	}
	for i, spent := 0, 0; i < len(forest.Objects) && spent < planBudget; i++ {
		n := forest.Objects[i].Node
		plans, visited, err := d.plansFor(inv, []graph.Node{n})
		if err != nil {
			return err
		}
		d.Objects[i].Plans = plans
		spent += visited + len(d.Policies)*len(slices.Collect(n.Ancestors()))
	}
	return nil
}

func (d *pageData) plansFor(inv *inventory.Inventory, targets []graph.Node) (plans []pagePlan, visited int, _ error) {
	for _, policy := range d.Policies {
		preview, err := plan.NewPlanner(inv).Cascade(context.TODO(), targets, policy)
		if err != nil {
			return nil, 0, err
		}
		steps := map[types.UID]int{}
		for _, item := range preview.Deleted {
			steps[item.UID] = item.Step
		}
		p := pagePlan{Tally: d.text(tally(preview)), Outcomes: [][4]int{}}
		for item, fate := range preview.Fates() {
			visited++
			if i, drawn := d.index[item.UID]; drawn {
				p.Outcomes = append(p.Outcomes, [4]int{i, slices.Index(d.Fates, fate), d.text(item.Reason), steps[item.UID]})
			}
		}
		for _, w := range preview.Warnings {
			p.Warnings = append(p.Warnings, d.text(w.Short()+": "+w.Reason))
		}
		plans = append(plans, p)
	}
	return plans, visited, nil
}

func (d *pageData) text(s string) int {
	i, known := d.texts[s]
	if !known {
		i = len(d.Texts)
		d.texts[s], d.Texts = i, append(d.Texts, Clean(s))
	}
	return i
}
