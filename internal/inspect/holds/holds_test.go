package holds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/annotations"
)

var web = Scope{"shop", schema.GroupKind{Group: "apps", Kind: "Deployment"}, "web"}

func TestARecordTellsItsScope(t *testing.T) {
	role := Scope{Kind: schema.GroupKind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, Name: "a b:c"}
	for _, scope := range []Scope{{}, {Namespace: "shop"}, {Namespace: annotations.ClusterRecords}, web, role} {
		for _, lease := range scope.Leases() {
			found, ours := scopeRecordedBy(lease, scope.Namespace, scope.String())
			assert.True(t, ours, lease)
			assert.Equal(t, scope, found)
		}
	}
	_, ours := scopeRecordedBy(types.NamespacedName{Namespace: "shop", Name: "by-hand"}, "shop", web.String())
	assert.False(t, ours)
}
