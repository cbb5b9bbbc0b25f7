package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATypeIsSpelledAsForKubectl(t *testing.T) {
	for spelled, want := range map[string]bool{
		"Ingress": true, "ingresses": true, "ingress.networking": true, "ingresses.v1.networking.k8s.io": true,
		"ingress.net": false, "ingresses.v1": false, "ingresses.x.networking.k8s.io": false, "pods": false,
	} {
		assert.Equal(t, want, isType(spelled, Object{Group: "networking.k8s.io", Kind: "Ingress"}), spelled)
	}
}
