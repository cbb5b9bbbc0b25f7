// Package crapply lets tests call the Apply methods that controller-runtime has from 0.22 on, and still compile with 0.21.
package crapply

import (
	"context"
	"reflect"
	"testing"
)

// Offered reports whether a client, or the writer of a subresource, has the method.
func Offered(writer any) bool { return reflect.ValueOf(writer).MethodByName("Apply").IsValid() }

// Require skips a test unless the writer has the method.
func Require(t *testing.T, writer any) {
	t.Helper()
	if !Offered(writer) {
		t.Skip("this controller-runtime has no Apply: run the test with -modfile hack/newest/go.mod")
	}
}

// Apply is writer.Apply(ctx, configuration, options...).
func Apply(ctx context.Context, writer, configuration any, options ...any) error {
	in := []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(configuration)}
	for _, option := range options {
		in = append(in, reflect.ValueOf(option))
	}
	err, _ := reflect.ValueOf(writer).MethodByName("Apply").Call(in)[0].Interface().(error)
	return err
}
