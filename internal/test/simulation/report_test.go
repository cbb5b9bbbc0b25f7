package simulation

import (
	"fmt"
	"strings"
	"time"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/memcluster"
)

type entry struct {
	at   time.Time
	text func() string
}

// record takes a function, since only a failure needs the text.
func (c *checker) record(text func() string) {
	c.log = append(c.log, entry{time.Now(), text})
}

func (c *checker) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record(func() string { return fmt.Sprintf(format, args...) })
}

func (c *checker) violate(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(format, args...)
}

func (c *checker) failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.violations) > 0
}

func (c *checker) fail(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.violations = append(c.violations, text)
	c.record(func() string { return "VIOLATION: " + text })
}

func (c *checker) report() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.violations) == 0 {
		return ""
	}
	lines := []string{c.violations[0]}
	for _, entry := range c.log {
		lines = append(lines, fmt.Sprintf("%9.3fs  %s", entry.at.Sub(c.began).Seconds(), entry.text()))
	}
	return strings.Join(lines, "\n")
}

func short(id uid) string { return string(id[:4] + id[36:]) }

func describe(change memcluster.Change) string {
	o, actor := change.Object, change.Actor
	if actor == "" {
		actor = "user"
	}
	text := fmt.Sprintf("%-12s %-8s %s (%s)", actor, change.Type, o.Identity, short(o.UID))
	for _, ref := range o.Owners {
		text += fmt.Sprintf(" <- %s %s (%s, blocking %t)", ref.Kind.Kind, ref.Name, short(ref.UID), ref.Blocking)
	}
	if terminating(o) {
		text += fmt.Sprintf(" terminating, grace %d", o.Grace)
	}
	if len(o.Finalizers) > 0 {
		text += fmt.Sprint(" ", o.Finalizers)
	}
	if protected(o) {
		text += " protected"
	}
	if m := o.Marks; m != nil && m.Deletion != nil {
		text += fmt.Sprintf(" stop of %d s", m.Deletion.Grace)
	}
	if m := o.Marks; m != nil && m.Suspension != nil {
		text += describeSuspension(*m.Suspension)
	}
	return text
}

func describeSuspension(s graph.Suspension) string {
	if s.Breaker {
		return fmt.Sprintf(" holds in %q, released %q", s.Namespaces, s.Released)
	}
	return fmt.Sprintf(" %s: namespace %q, roots %.4s, expires %t, acknowledged %t",
		s.ID, s.Namespace, s.Roots, !s.Until.IsZero(), s.Acknowledged)
}
