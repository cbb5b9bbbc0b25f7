package uses

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory/inventorytest"
)

const flush = "memo.example.com/flush"

func cache(manager string) string {
	return object(fmt.Sprintf(`memo.example.com/v1 Cache user finalizers: [%s],
		managedFields: [{manager: %s, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"%[1]s"': {}}}}}]`, flush, manager), "spec: {}")
}

func deployment(name string, replicas, ready int) string {
	return object("apps/v1 Deployment "+name,
		fmt.Sprintf("spec: {replicas: %d, template: {spec: {serviceAccountName: %s}}}, status: {readyReplicas: %d}", replicas, name, ready))
}

func TestController(t *testing.T) {
	role := func(name, group, resources string) string {
		return object(rbac+" ClusterRole /"+name, fmt.Sprintf("rules: [{apiGroups: [%s], resources: [%s], verbs: [update]}]", group, resources))
	}
	bind := func(account, role string) string {
		return object(rbac+" ClusterRoleBinding /"+account, fmt.Sprintf(
			"roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: ServiceAccount, namespace: shop, name: %s}]", role, account))
	}
	lease := func(holder string) string {
		return object("coordination.k8s.io/v1 Lease leader managedFields: [{manager: memod}]", "spec: {holderIdentity: "+holder+"_1}")
	}
	common := []string{
		role("caches", "memo.example.com", "caches"), role("all", "'*'", "'*'"), role("status", "memo.example.com", "caches, caches/status"),
		object("v1 ServiceAccount keeper", ""), deployment("admin", 1, 1), bind("admin", "all"),
	}
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"by its rights":        {[]string{cache("manager"), deployment("keeper", 1, 1), bind("keeper", "caches")}, "keeper running"},
		"not ready":            {[]string{cache("manager"), deployment("keeper", 1, 0), bind("keeper", "caches")}, "keeper not-ready"},
		"scaled to zero":       {[]string{cache("keeper"), deployment("keeper", 0, 0), bind("keeper", "all")}, "keeper scaled-to-zero"},
		"only rights are left": {[]string{cache("manager"), bind("keeper", "caches")}, "keeper gone"},
		"only a Lease is left": {[]string{cache("memod"), lease("keeper-5d9c7b-x2x8f")}, "keeper gone"},
		"outside the cluster":  {[]string{cache("memod"), lease("laptop")}, "memod unidentified"},
		"by its Lease":         {[]string{cache("memod"), lease("keeper-5d9c7b-x2x8f"), deployment("keeper", 1, 1)}, "keeper running without rights"},
		"nothing points":       {[]string{cache("kubectl-create"), deployment("keeper", 1, 1)}, " unidentified"},
		"not another writer": {[]string{cache("manager"), deployment("keeper", 0, 0), bind("keeper", "status"),
			deployment("dashboard", 1, 1), bind("dashboard", "caches")}, "keeper scaled-to-zero"},
		"not an idle account": {[]string{cache("manager"), deployment("keeper", 1, 1), bind("keeper", "caches"),
			bind("ci", "caches")}, "keeper running"},
	} {
		inv := dumptest.Read(t, append(c.objects, common...)...)
		found := New(inv).Controller(t.Context(), inventory.IDOf(inventorytest.Named(inv, "user")), flush)
		got := fmt.Sprint(found.Name, " ", found.State)
		if found.LacksRights {
			got += " without rights"
		}
		assert.Equal(t, c.want, got, name)
	}
}
