package gctest_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/gctest"
	"github.com/cascadegc/cascadegc/gctest/internal/example"
	"github.com/cascadegc/cascadegc/graph"
)

func ExampleStart() {
	var t *testing.T     // the test's
	var cfg *rest.Config // from envtest's Start

	cluster := gctest.Start(t, cfg, gctest.WithKubelet())
	// Create an owner and its dependents with any client, and delete the owner.
	cluster.Settle()
	// The dependents are gone.
}

func ExampleNewFake() {
	t := new(example.T) // in a test, its *testing.T
	defer t.End()
	ctx := context.Background()

	owner := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "owner"}}
	core := gctest.NewFake(t, nil, owner).Clientset.CoreV1()
	_, err := core.ConfigMaps("shop").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            "settings",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("Secret"))},
	}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}

	if err := core.Secrets("shop").Delete(ctx, "owner", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	_, err = core.ConfigMaps("shop").Get(ctx, "settings", metav1.GetOptions{})
	fmt.Println(err)
	// Output: configmaps "settings" not found
}

func ExampleInMemory() {
	t := new(example.T) // in a test, its *testing.T
	defer t.End()

	cluster := gctest.InMemory(t)
	tree := cluster.Load("shop", gctest.MustParse(`
		Deployment/web
		  Pod/a
		  Pod/b finalizer=example.com/hold
		  settings
		Job/backup
		  settings
	`))
	tree.Delete("web", metav1.DeletePropagationForeground)
	cluster.Settle()
	fmt.Print(tree)

	tree.RemoveFinalizer("b", "example.com/hold")
	fmt.Println("then:", tree.Remaining())
	// Output:
	// Deployment/web  # terminating, held by foregroundDeletion
	//   Pod/a  # gone
	//   Pod/b finalizer=example.com/hold  # terminating, held by example.com/hold
	//   settings  # freed from web
	// Job/backup
	//   settings
	// then: [settings backup]
}

func ExampleBalanced() {
	fmt.Print(gctest.Balanced(6, 2))
	// Output:
	// n0
	//   n1
	//     n3
	//     n4
	//   n2
	//     n5
}

func ExampleTree_Objects() {
	g := graph.New()
	for o := range gctest.MustParse("a\n  b\n    a\n  c").Objects("shop") {
		g.Put(o)
	}
	fmt.Println(g.Len(), "objects,", len(g.Cycles()), "cycle")
	// Output: 3 objects, 1 cycle
}
