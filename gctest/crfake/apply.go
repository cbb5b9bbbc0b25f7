package crfake

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// hasApply is false for controller-runtime 0.21, whose fake client neither keeps managedFields nor hides them.
func hasApply() bool {
	_, found := reflect.TypeFor[client.Writer]().MethodByName("Apply")
	return found
}

// interceptApplies sets Funcs.Apply and Funcs.SubResourceApply where they exist, which is from
// controller-runtime 0.22 and 0.23. Code that named them would not compile with 0.21.
func (r requests) interceptApplies(funcs *interceptor.Funcs) {
	// (ctx, client, configuration, options...)
	setFunc(funcs, "Apply", func(in []reflect.Value) error {
		return r.do(hints{hideDeletion: true}, func() error { return apply(in[1], in[0], in[2], in[3]) })
	})
	// (ctx, client, subresource, configuration, options...)
	setFunc(funcs, "SubResourceApply", func(in []reflect.Value) error {
		subresource := reflect.ValueOf(in[1].Interface().(client.Client).SubResource(in[2].String()))
		return r.do(hints{subresource: true, rewrite: true}, func() error { return apply(subresource, in[0], in[3], in[4]) })
	})
}

func setFunc(funcs *interceptor.Funcs, name string, body func(in []reflect.Value) error) {
	if field := reflect.ValueOf(funcs).Elem().FieldByName(name); field.IsValid() {
		field.Set(reflect.MakeFunc(field.Type(), func(in []reflect.Value) []reflect.Value {
			err := body(in)
			return []reflect.Value{reflect.ValueOf(&err).Elem()}
		}))
	}
}

func apply(writer, ctx, configuration, options reflect.Value) error {
	err, _ := writer.MethodByName("Apply").CallSlice([]reflect.Value{ctx, configuration, options})[0].Interface().(error)
	return err
}
