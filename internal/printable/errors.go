package printable

import (
	"errors"
	"slices"
	"strings"
)

// WithLines adds lines to an error's message. Only those, and the breaks that errors.Join
// makes, are shown as lines: any other line break may be part of a name.
func WithLines(err error, lines ...string) error { return linesError{err, lines} }

type linesError struct {
	error
	more []string
}

func (e linesError) Error() string {
	return strings.Join(slices.Concat([]string{e.error.Error()}, e.more), "\n")
}
func (e linesError) Unwrap() error { return e.error }

// Lines is an error's message, fit for a terminal.
func Lines(err error) []string {
	lines := split(err)
	for i, line := range lines {
		lines[i] = Text(strings.TrimRight(line, "\n"))
	}
	return lines
}

func split(err error) (lines []string) {
	message := err.Error()
	switch outer := err.(type) { //nolint:errorlint // each error of the chain is taken in its turn
	case linesError:
		return append(split(outer.error), outer.more...)
	case interface{ Unwrap() []error }:
		if parts := outer.Unwrap(); len(parts) > 0 && errors.Join(parts...).Error() == message {
			for _, part := range parts {
				lines = append(lines, split(part)...)
			}
			return lines
		}
	}
	if inner := errors.Unwrap(err); inner != nil {
		if before, after, quoted := strings.Cut(message, inner.Error()); quoted {
			lines = split(inner)
			lines[0] = before + lines[0]
			lines[len(lines)-1] += after
			return lines
		}
	}
	return []string{message}
}
