package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/phrase"
)

// Target is what one argument asks for, in kubectl's terms.
type Target struct {
	Type string
	Name string // empty for every object of the type
}

// uidType makes "uid/UID" a target, for objects that a dump gives no kind or no name of their own.
const uidType = "uid"

func (t Target) String() string { return strings.TrimSuffix(t.Type+"/"+t.Name, "/") }

// ParseTargets reads "TYPE/NAME…", "TYPE[,TYPE…] NAME…" and "TYPE[,TYPE…]".
// kubectl's own builder does that only with a server to ask, and a dump has none.
func ParseTargets(args []string) ([]Target, error) {
	var targets []Target
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "/") }) {
		for _, arg := range args {
			typeName, name, _ := strings.Cut(arg, "/")
			if typeName == "" || name == "" || strings.Contains(name, "/") || strings.Contains(typeName, ",") {
				return nil, fmt.Errorf("%q is not of the form TYPE/NAME: write each target that way, or one TYPE and then the names", arg)
			}
			targets = append(targets, Target{typeName, name})
		}
		return targets, nil
	}
	if len(args) == 0 {
		return nil, nil
	}
	if slices.Contains(args, "") { // an unset shell variable must not widen the choice
		return nil, errors.New("a target's type or name is empty")
	}
	typeNames := strings.Split(args[0], ",")
	for i, typeName := range typeNames {
		if slices.Contains(typeNames[:i], typeName) {
			continue
		}
		if len(args) == 1 {
			targets = append(targets, Target{Type: typeName})
		}
		for _, name := range args[1:] {
			targets = append(targets, Target{typeName, name})
		}
	}
	return targets, nil
}

// kindsOf lists the kinds that a target searches.
func (inv *Inventory) kindsOf(t Target) ([]*Kind, error) {
	matches := inv.Catalog.Match(t.Type)
	if len(matches) == 0 {
		if members := inv.Catalog.category(t.Type); len(members) > 0 {
			return members, nil
		}
		return nil, inv.Catalog.unknownType(t.Type)
	}
	if !inv.Catalog.Discovered { // a dump's catalog has built-in kinds that its cluster may not have had
		for _, k := range matches {
			if len(inv.index()[Scope{Kind: k.GroupKind()}]) > 0 {
				return []*Kind{k}, nil
			}
		}
	}
	return matches[:1], nil
}

// ReachesBeyondNamespace reports whether one of the targets may be
// cluster-scoped, so that its dependents may be anywhere.
func (c *Catalog) ReachesBeyondNamespace(targets []Target) (bool, error) {
	beyond := false
	for _, t := range targets {
		matches := c.Match(t.Type)
		if len(matches) == 0 {
			matches = c.category(t.Type)
		} else {
			matches = matches[:1]
		}
		if len(matches) == 0 && t.Type != uidType {
			return false, c.unknownType(t.Type)
		}
		beyond = beyond || t.Type == uidType || slices.ContainsFunc(matches, func(k *Kind) bool { return !k.Namespaced })
	}
	return beyond, nil
}

// Name resolves a target that has a name, without looking for the object. A cluster-scoped kind ignores the namespace.
func (c *Catalog) Name(t Target, namespace string) (graph.Name, error) {
	matches := c.Match(t.Type)
	if len(matches) == 0 {
		return graph.Name{}, c.unknownType(t.Type)
	}
	if !matches[0].Namespaced {
		namespace = ""
	}
	return graph.Name{Kind: matches[0].GroupKind(), Namespace: namespace, Name: t.Name}, nil
}

// NotFoundError is a named target that does not exist, as opposed to one that could not be read.
type NotFoundError struct {
	Target Target
	cause  error
}

func (e *NotFoundError) Error() string { return e.cause.Error() }
func (e *NotFoundError) Unwrap() error { return e.cause }

// Find lists the objects that a target means. An empty namespace is any. The
// selector may be nil, and needs the metadata to have been kept.
func (inv *Inventory) Find(t Target, namespace string, selector labels.Selector) ([]graph.Node, error) {
	if t.Type == uidType {
		if n, ok := inv.Graph.Node(types.UID(t.Name)); ok {
			return []graph.Node{n}, nil
		}
		return nil, &NotFoundError{t, fmt.Errorf("no object has the UID %q", t.Name)}
	}
	kinds, err := inv.kindsOf(t)
	if err != nil {
		return nil, err
	}
	var found []graph.Node
	for _, kind := range kinds {
		for _, n := range inv.index()[Scope{Kind: kind.GroupKind()}] {
			if (namespace == "" || n.Namespace() == "" || n.Namespace() == namespace) &&
				(t.Name == "" || n.Identity().Name == t.Name) && inv.Selected(n, selector) {
				found = append(found, n)
			}
		}
	}
	switch {
	case len(found) == 0:
		return nil, inv.nothingFound(t, kinds, namespace)
	case len(found) > 1 && t.Name != "":
		return nil, ambiguous(t, found)
	}
	return found, nil
}

// Selected reports whether the object's labels match. A nil selector matches all.
func (inv *Inventory) Selected(n graph.Node, selector labels.Selector) bool {
	return selector == nil || selector.Matches(labels.Set(inv.Metadata(n).Labels))
}

// Unread says why an object of the kind may exist although the inventory lacks it. It is nil if the kind was read.
func (inv *Inventory) Unread(kind *Kind) error {
	for _, gap := range inv.Gaps {
		if gap.Hides(kind.GroupKind()) && gap.Cause != NotInDump {
			return fmt.Errorf("%s could not be read: %s", gap.Subject(), gap.Reason)
		}
	}
	if kind.Ignored {
		return fmt.Errorf("collectors ignore %s, so they are not read", kind.GroupResource())
	}
	return nil
}

// nothingFound is nil for a whole type that was read and has no objects.
func (inv *Inventory) nothingFound(t Target, kinds []*Kind, namespace string) error {
	var candidates []graph.Node
	for _, kind := range kinds {
		proven := kind.GroupKind() == Namespace && slices.Contains(inv.noNamespaces, t.Name)
		if err := inv.Unread(kind); err != nil && !proven {
			return err
		}
		candidates = append(candidates, inv.index()[Scope{Kind: kind.GroupKind()}]...)
	}
	if t.Name == "" {
		return nil
	}
	message := t.String() + " was not found"
	if namespace != "" && kinds[0].Namespaced {
		message += " in namespace " + namespace
	}
	if len(candidates) == 0 && !inv.Catalog.Discovered {
		message += ": the dump has no " + kinds[0].Plural
	}
	return &NotFoundError{t, didYouMean(message, inv.suggestions(t.Name, candidates, namespace))}
}

// suggestions are near names of the same kind, or else the same name of another.
func (inv *Inventory) suggestions(typed string, candidates []graph.Node, namespace string) []string {
	byName := map[string][]graph.Node{}
	var names []string
	for _, n := range candidates {
		name := n.Identity().Name
		byName[name], names = append(byName[name], n), append(names, name)
	}
	var near []graph.Node
	for _, name := range nearest(typed, names) {
		near = append(near, byName[name]...)
	}
	if len(near) == 0 {
		near = slices.DeleteFunc(Sorted(inv.Objects()), func(n graph.Node) bool { return n.Identity().Name != typed })
	}
	var suggestions []string
	for _, n := range near[:min(len(near), mostSuggested)] {
		text := strings.ToLower(IDOf(n).ShortKind()) + "/" + n.Identity().Name
		if n.Namespace() != "" && n.Namespace() != namespace {
			text += " -n " + n.Namespace()
		}
		suggestions = append(suggestions, text)
	}
	return suggestions
}

func ambiguous(t Target, found []graph.Node) error {
	var choices []string
	for _, n := range found {
		choices = append(choices, fmt.Sprintf("%s (uid/%s)", n.Identity(), n.UID()))
	}
	count := phrase.Count(len(found), "object")
	return fmt.Errorf("%s names %s: choose one with -n or by uid/UID: %s", t, count, phrase.Some(choices, mostSuggested))
}
