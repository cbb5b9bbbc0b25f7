package crfake_test

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/crfake"
	"github.com/cascadegc/cascadegc/gctest/internal/example"
)

func ExampleBuild() {
	t := new(example.T) // in a test, its *testing.T
	defer t.End()

	c := crfake.Build(t, fake.NewClientBuilder())
	tree := c.Cluster.Load("shop", gctest.MustParse(`
		Deployment/web
		  ReplicaSet/web-1
		    Pod/a
		settings
	`))
	if err := c.Delete(context.Background(), &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}); err != nil {
		t.Fatal(err)
	}
	fmt.Println(tree.Remaining())
	// Output: [settings]
}
