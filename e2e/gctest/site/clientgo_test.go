package site

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/gctest"
)

func TestATreeOnTheClientset(t *testing.T) {
	f := gctest.NewFake(t, nil)
	tree := f.Load("shop", gctest.MustParse(`
		Deployment/web
		  ReplicaSet/web-1
		    Pod/a finalizer=example.com/hold
		  settings
		Job/backup
		  settings
	`))

	require.NoError(t, f.Clientset.AppsV1().Deployments("shop").Delete(t.Context(), "web", metav1.DeleteOptions{}))
	tree.AssertRemaining("a", "settings", "backup")

	tree.RemoveFinalizer("a", "example.com/hold")
	tree.AssertRemoves("backup", metav1.DeletePropagationForeground, "settings")
	tree.AssertNoLeaks()
}
