package world

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// Output collects what a collector or a process writes. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Lines returns the lines that contain all the parts.
func (o *Output) Lines(parts ...string) (lines []string) {
	for line := range strings.Lines(o.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// Has reports whether some line contains all the parts.
func (o *Output) Has(parts ...string) bool { return len(o.Lines(parts...)) > 0 }

func (o *Output) showOnFailure(t *testing.T, title string) {
	const mostShown = 100
	t.Cleanup(func() {
		if lines := o.Lines(); t.Failed() && len(lines) > 0 {
			t.Logf("%s ends with:\n%s", title, strings.Join(lines[max(0, len(lines)-mostShown):], "\n"))
		}
	})
}
