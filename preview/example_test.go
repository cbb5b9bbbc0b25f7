package preview_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
	"github.com/cascadegc/cascadegc/preview"
)

func ExampleFromCluster() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	web := graph.Identity{Kind: schema.GroupKind{Group: "apps", Kind: "Deployment"}, Namespace: "shop", Name: "web"}
	plan, err := preview.Deletion(context.Background(), preview.FromCluster(config), preview.Request{Targets: []graph.Identity{web}})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range plan.Deleted {
		fmt.Println(item.Kind, item.Name, item.Reason)
	}
}

func ExampleFromObjects() {
	plan, err := preview.Deletion(context.Background(), preview.FromObjects(database()), preview.Request{
		Targets: []graph.Identity{{Kind: schema.GroupKind{Group: "apps", Kind: "StatefulSet"}, Namespace: "shop", Name: "db"}},
		Policy:  metav1.DeletePropagationBackground,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range plan.Deleted {
		fmt.Println("step", item.Step, "deletes", item.Kind, item.Name)
	}
	for _, item := range plan.Kept {
		fmt.Println(item.Kind, item.Name, "stays")
	}
	// Output:
	// step 1 deletes StatefulSet db
	// step 2 deletes Pod db-0
	// PersistentVolumeClaim data-db-0 stays
}

// database is a StatefulSet that owns a Pod and a protected PVC.
func database() []*metav1.PartialObjectMetadata {
	object := func(apiVersion, kind, name string, owners ...metav1.OwnerReference) *metav1.PartialObjectMetadata {
		return &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), OwnerReferences: owners},
		}
	}
	set := object("apps/v1", "StatefulSet", "db")
	owner := *metav1.NewControllerRef(set, set.GroupVersionKind())
	pvc := object("v1", "PersistentVolumeClaim", "data-db-0", owner)
	pvc.Annotations = map[string]string{objectmeta.ProtectAnnotation: "true"}
	return []*metav1.PartialObjectMetadata{set, object("v1", "Pod", "db-0", owner), pvc}
}
