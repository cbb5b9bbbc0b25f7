package objectmeta_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/objectmeta"
)

func ExampleConvert() {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: "data", UID: "2",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "1"}},
	}}
	metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, objectmeta.ProtectAnnotation, "true")

	g := graph.New()
	g.Put(objectmeta.Convert(schema.GroupKind{Kind: "PersistentVolumeClaim"}, pvc))

	n, _ := g.Node(pvc.UID)
	fmt.Println(n.Identity(), "is protected:", n.Marks().Protected)
	for reference := range n.Owners() {
		fmt.Println("its owner is", reference.Referent())
	}
	// Output:
	// PersistentVolumeClaim shop/data is protected: true
	// its owner is StatefulSet.apps shop/db
}

func ExampleSetOwnerReference() {
	// In a reconciler, the owner comes from the cluster, and the scheme from the manager.
	source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "tls", UID: "4f6c"}}
	copied := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team-a", Name: "tls"}}

	if err := objectmeta.SetOwnerReference(source, copied, scheme.Scheme, objectmeta.WithBlockOwnerDeletion(true)); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(copied.Annotations[objectmeta.OwnersAnnotation])
	// Output:
	// [{"apiVersion":"v1","kind":"Secret","namespace":"shop","name":"tls","uid":"4f6c","blockOwnerDeletion":true}]
}
