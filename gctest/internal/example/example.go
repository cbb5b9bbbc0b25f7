// Package example stands in for the test that a godoc example lacks.
package example

import (
	"fmt"
	"slices"
	"testing"
)

// T has the methods of a test that gctest calls. It drops the log and panics on a failure.
type T struct {
	testing.TB
	cleanups []func()
}

func (*T) Helper()                           {}
func (*T) Log(...any)                        {}
func (*T) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*T) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (*T) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (t *T) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }

// End runs the clean-ups.
func (t *T) End() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}
