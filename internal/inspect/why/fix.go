package why

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Fix is one thing to do about a cause, for all the objects that it holds.
type Fix struct {
	Stage  Stage  `json:"stage"`
	Action string `json:"action,omitempty"`
	// Commands is empty if only a person can do it.
	Commands []string `json:"commands,omitempty"`
	Risk     string   `json:"risk,omitempty"`
	// Deletes is what else would go as a result, of the objects that are not being deleted yet.
	Deletes []inventory.ID `json:"deletes,omitempty"`

	ends         []graph.Node     // the objects whose deletion it starts or completes
	prunes       schema.GroupKind // it brings back the tool that prunes for this kind
	skipsPruning bool
}

// Stage orders fixes, also across causes.
type Stage string

// The stages, in the order to go through them.
const (
	Precaution Stage = "precaution"
	Look       Stage = "look"
	Cure       Stage = "cure"
	LastResort Stage = "last-resort"
)

func (s Stage) rank() int { return slices.Index([]Stage{Precaution, Look, Cure, LastResort}, s) }

const onlyReads = "None: the command only reads."

func look(action string, commands ...string) Fix {
	return Fix{Stage: Look, Action: action, Commands: commands}
}

func cure(action, risk string, commands ...string) Fix {
	return Fix{Stage: Cure, Action: action, Risk: risk, Commands: commands}
}

func lastResort(action, risk string, commands ...string) Fix {
	return Fix{Stage: LastResort, Action: action, Risk: risk, Commands: commands}
}

// ending has the fix judged by what goes with the objects.
func (f Fix) ending(objects ...graph.Node) Fix {
	f.ends = objects
	return f
}

// completing is ending for an object that is being deleted. A container's content goes regardless.
func (f Fix) completing(n graph.Node) Fix {
	if inventory.IsContainer(n.Kind()) {
		return f
	}
	return f.ending(n)
}

// deletion does not wait, because what holds the object may be the business of the next fix.
func (x *explainer) deletion(action, risk string, id inventory.ID) Fix {
	fix := cure(action, risk, x.Speller.Kubectl(kubectl.On("delete", id, "--wait=false")...))
	if n, ok := x.inv.Graph.Node(id.UID); ok {
		return fix.ending(n)
	}
	return fix
}

// add merges a fix with that for the cause's other objects.
func (c *Cause) add(fix Fix) {
	i := slices.IndexFunc(c.Fixes, func(f *Fix) bool { return f.Stage == fix.Stage && f.Action == fix.Action && f.Risk == fix.Risk })
	if i < 0 {
		fix.Commands, fix.ends = slices.Clone(fix.Commands), slices.Clone(fix.ends)
		c.Fixes = append(c.Fixes, &fix)
		return
	}
	c.Fixes[i].Commands = append(c.Fixes[i].Commands, fix.Commands...)
	c.Fixes[i].ends = append(c.Fixes[i].ends, fix.ends...)
}

// tidy puts the fixes in order, and says each thing once.
func (c *Cause) tidy() {
	slices.SortStableFunc(c.Fixes, func(a, b *Fix) int { return cmp.Compare(a.Stage.rank(), b.Stage.rank()) })
	for _, fix := range c.Fixes {
		fix.Commands = phrase.Unique(fix.Commands)
	}
	for i := range c.Objects {
		held := &c.Objects[i]
		held.Holders, held.Evidence = phrase.Unique(held.Holders), phrase.Unique(held.Evidence)
	}
	c.Rights = phrase.Unique(c.Rights)
}

// oneLine is the safest command line that would free an object, and its risk.
// If no fix has one, it is the command that shows more.
func oneLine(fixes []Fix) (line, risk string) {
	var commands, risks []string
	take := func(stage Stage) (found bool) {
		for _, fix := range fixes {
			if fix.Stage == stage && len(fix.Commands) > 0 {
				commands = append(commands, fix.Commands...)
				risks = append(risks, fix.Risk)
				found = true
			}
		}
		return found
	}
	take(Precaution)
	if !take(Cure) && !take(LastResort) && len(commands) == 0 {
		take(Look)
		risks = []string{onlyReads}
	}
	return strings.Join(phrase.Unique(commands), " && "), strings.Join(phrase.Unique(risks), " ")
}
