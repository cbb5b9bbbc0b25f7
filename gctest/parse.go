package gctest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The words that may follow a name.
const (
	wordNonblocking = "nonblocking"
	wordProtected   = "protected"
	wordFinalizer   = "finalizer="
)

// Parse reads a tree from text. Each line is an object, owned by the line that
// it is indented under:
//
//	Deployment/web
//	  ReplicaSet/web-1
//	    Pod/a finalizer=example.com/hold
//	  settings nonblocking
//	Job/backup
//	  settings  # the same object, with a second owner
//
// The kind is ConfigMap unless it is given as Secret, Pod, ReplicaSet,
// Deployment, Job or ClusterRole. A name that comes up again is the same
// object, which is how to write shared owners and cycles. After it may stand:
//
//	nonblocking     this reference has no blockOwnerDeletion
//	finalizer=NAME  the object has that finalizer
//	protected       the object has the annotation cascadegc.io/protect
func Parse(text string) (*Tree, error) {
	p := parser{tree: &Tree{}, index: map[string]int{}}
	for i, line := range strings.Split(text, "\n") {
		if err := p.line(line); err != nil {
			return nil, fmt.Errorf("line %d (%s): %w", i+1, strings.TrimSpace(line), err)
		}
	}
	return p.tree, nil
}

// MustParse is [Parse] for a literal. It panics on an error.
func MustParse(text string) *Tree {
	tree, err := Parse(text)
	if err != nil {
		panic("gctest: " + err.Error())
	}
	return tree
}

type parser struct {
	tree  *Tree
	index map[string]int
	path  []level // from a root down to the last line
}

type level struct {
	indent string
	member int
}

func (p *parser) line(line string) error {
	line, _, _ = strings.Cut(line, "#")
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	indent := line[:strings.Index(line, words[0])]
	if err := p.climbTo(indent); err != nil {
		return err
	}
	i, err := p.member(words[0])
	if err != nil {
		return err
	}
	blocking, err := p.tree.members[i].read(words[1:])
	switch {
	case err != nil:
		return err
	case len(p.path) == 0 && !blocking:
		return errors.New("it has no owner here that it could block")
	case len(p.path) > 0 && !p.tree.own(p.path[len(p.path)-1].member, i, blocking):
		return errors.New("it has this owner already")
	}
	p.path = append(p.path, level{indent, i})
	return nil
}

// climbTo leaves the owner of a line with this indentation at the end of the path.
func (p *parser) climbTo(indent string) error {
	if i := slices.IndexFunc(p.path, func(l level) bool { return l.indent == indent }); i >= 0 {
		p.path = p.path[:i]
	} else if len(p.path) > 0 && !strings.HasPrefix(indent, p.path[len(p.path)-1].indent) {
		return errors.New("its indentation matches no line above it")
	}
	return nil
}

func (p *parser) member(word string) (int, error) {
	k, name := configMaps, word
	kindName, rest, kindGiven := strings.Cut(word, "/")
	if kindGiven {
		k, name = kindNamed(kindName), rest
		if k == nil {
			var known []string
			for _, k := range treeKinds {
				known = append(known, k.Kind)
			}
			return 0, fmt.Errorf("the kind is none of %s", strings.Join(known, ", "))
		}
	}
	if i, ok := p.index[name]; ok {
		if first := p.tree.members[i].kind; kindGiven && first != k {
			return 0, fmt.Errorf("the name belongs to a %s", first.Kind)
		}
		return i, nil
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return 0, fmt.Errorf("bad name: %s", problems[0])
	}
	p.index[name] = p.tree.add(k, name)
	return p.index[name], nil
}

func (m *member) read(words []string) (blocking bool, _ error) {
	blocking = true
	for _, word := range words {
		switch finalizer, isFinalizer := strings.CutPrefix(word, wordFinalizer); {
		case isFinalizer && finalizer != "":
			m.finalizers = append(m.finalizers, finalizer)
		case word == wordProtected:
			m.protected = true
		case word == wordNonblocking:
			blocking = false
		default:
			return false, fmt.Errorf("%q is none of %s, %s and %sNAME", word, wordNonblocking, wordProtected, wordFinalizer)
		}
	}
	return blocking, nil
}
