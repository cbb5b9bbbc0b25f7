package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/dump/dumptest"
	"github.com/cascadegc/cascadegc/internal/inspect/plan"
)

// stagesOf gives an order as in "a b > (c)", with what is only awaited in brackets, and then what still hangs.
func stagesOf(p *plan.Plan) string {
	var stages []string
	for _, stage := range p.Stages {
		var names []string
		for _, o := range stage.Objects {
			if o.Awaited {
				names = append(names, "("+string(o.UID)+")")
			} else {
				names = append(names, string(o.UID))
			}
		}
		slices.Sort(names)
		stages = append(stages, strings.Join(names, " "))
	}
	said := strings.Join(stages, " > ")
	for _, hang := range p.Hangs {
		said += ", hangs " + hang.Name
	}
	return said
}

func TestStages(t *testing.T) {
	const (
		toKeeper    = "{service: {namespace: shop, name: keeper}}"
		terminating = " deletionTimestamp: '2020-01-01T00:00:00Z',"
		crd, guard  = "CustomResourceDefinition/caches.memo.example.com", "ValidatingWebhookConfiguration/guard"
	)
	cache := func(head string) []string {
		return one(object("memo.example.com/v1 Cache "+head+" finalizers: [memo.example.com/flush]", ""))
	}
	definition := func(more string) []string {
		return one(object("apiextensions.k8s.io/v1 CustomResourceDefinition /caches.memo.example.com",
			"spec: {group: memo.example.com, names: {kind: Cache, plural: caches}, "+more+"}"))
	}
	needing := func(head, secret string) string {
		return object("v1 Secret "+head+fmt.Sprintf(" annotations: {cascadegc.io/depends-on: /namespaces/shop/Secret/%s},", secret), "")
	}
	rights := one(shop, object("v1 ServiceAccount keeper", ""),
		object(rbac+" ClusterRoleBinding /access",
			"roleRef: {kind: ClusterRole, name: caches}, subjects: [{kind: ServiceAccount, namespace: shop, name: keeper}]"),
		object(rbac+" ClusterRole /caches", "rules: [{apiGroups: [memo.example.com], resources: ['*'], verbs: ['*']}]"))
	operator := all(rights, deployment("keeper", ""))
	service := one(object("v1 Service keeper", "spec: {selector: {app: keeper}}"))
	hook := one(object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration /guard",
		"webhooks: [{name: w, clientConfig: "+toKeeper+", rules: [{operations: [DELETE], apiGroups: ['*'], resources: ['*']}]}]"))
	top, ofTop := object("v1 ConfigMap top", ""), ownedBy("v1 ConfigMap top")
	mounts := "volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]"

	for name, s := range map[string]situation{
		"a plain namespace": {objects: all(operator, volume("a", "Retain"), one(pod("db", "Running", mounts))), delete: "Namespace/shop",
			want: "Namespace/shop"},
		"a namespace with an operator": {objects: all(operator, cache("pages")), delete: "Namespace/shop", want: "Cache/pages > Namespace/shop"},
		"an operator that is not known": {objects: all(one(shop), cache("pages")), delete: "Namespace/shop",
			want: "Cache/pages > Namespace/shop"},
		"only the top goes first": {objects: all(operator, cache("pages"), cache("index"+ownedBy("memo.example.com/v1 Cache pages"))),
			delete: "Namespace/shop", want: "Cache/pages > Namespace/shop"},
		"a whole installation": {objects: all(operator, service, hook, definition(""), cache("other/pages")),
			delete: crd + " Namespace/shop ClusterRole/caches ClusterRoleBinding/access ServiceAccount/keeper Deployment/keeper Service/keeper " + guard,
			want: "Cache/pages > " + guard + " > Deployment/keeper Service/keeper > ClusterRoleBinding/access ServiceAccount/keeper > " +
				"ClusterRole/caches Namespace/shop > " + crd},
		"a dead webhook": {objects: all(operator, hook, cache("pages")), delete: "Cache/pages " + guard, want: guard + " > Cache/pages"},
		"a webhook that was not named": {objects: all(operator, service, hook), delete: "Namespace/shop",
			want: "Namespace/shop, hangs keeper"},
		"a webhook that was named": {objects: all(operator, service, hook), delete: "Namespace/shop " + guard, want: guard + " > Namespace/shop"},
		"a conversion": {delete: "Namespace/shop", want: "Cache/pages > Namespace/shop", objects: all(operator, service,
			definition("conversion: {webhook: {clientConfig: "+toKeeper+"}}"), one(object("memo.example.com/v1 Cache pages", "")))},
		"an aggregated API": {delete: "Namespace/shop APIService/v1.memo.example.com", want: "Cache/pages > APIService/v1.memo.example.com > Namespace/shop",
			objects: all(operator, service, one(object("memo.example.com/v1 Cache pages", ""),
				object("apiregistration.k8s.io/v1 APIService /v1.memo.example.com", "spec: "+toKeeper)))},
		"an object that was not named": {objects: all(operator, cache("pages")), delete: "Deployment/keeper", want: "Deployment/keeper, hangs pages"},
		"an object of an earlier run": {objects: all(operator, cache("pages"+terminating)), delete: "Deployment/keeper",
			want: "(Cache/pages) > Deployment/keeper"},
		"a Pod of an earlier run": {delete: "ServiceAccount/keeper", want: "(Pod/last) > ServiceAccount/keeper",
			objects: append(rights, pod("last"+terminating, "Running", "serviceAccountName: keeper"))},
		"a target goes with its owner": {objects: all(operator, cache("pages")), delete: "Pod/keeper-1-a Deployment/keeper Cache/pages",
			want: "Cache/pages > Deployment/keeper"},
		"an object that owns its operator": {delete: "Cache/pages", want: "Cache/pages",
			objects: all(rights, cache("pages"), deployment("keeper", ownedBy("memo.example.com/v1 Cache pages")))},
		"a PVC that is named, and its Pod that is not": {objects: all(one(shop, pod("db", "Running", mounts)), volume("a", "Retain")),
			delete: "Namespace/shop PersistentVolumeClaim/a", want: "Pod/db > PersistentVolumeClaim/a > Namespace/shop"},
		"a use gives way to a finalizer": {delete: "Cache/pages Pod/keeper", want: "Cache/pages > Pod/keeper", objects: all(rights, cache("pages"),
			one(object("v1 Secret key"+ownedBy("memo.example.com/v1 Cache pages"), ""),
				pod("keeper", "Running", "serviceAccountName: keeper, volumes: [{name: v, secret: {secretName: key}}]")))},

		"depends-on between siblings": {objects: one(top, object("v1 Secret a"+ofTop, ""), needing("b"+ofTop, "a"), needing("c"+ofTop, "b")),
			delete: "ConfigMap/top", want: "Secret/c > Secret/b > ConfigMap/top"},
		"a user that stays": {objects: one(object("v1 Secret a", ""), needing("b", "a")), delete: "Secret/a", want: "Secret/a"},
		"a cycle goes together": {objects: one(needing("a", "b"), needing("b", "a"), needing("c", "a")), delete: "Secret/a Secret/b Secret/c",
			want: "Secret/c > Secret/a Secret/b"},
		"a cycle of owners": {delete: "Namespace/shop", want: "Secret/a > Namespace/shop", objects: one(shop, object("v1 Secret c", ""),
			needing("a"+ownedBy("v1 Secret b"), "c"), object("v1 Secret b"+ownedBy("v1 Secret a"), ""))},
	} {
		t.Run(name, func(t *testing.T) {
			inv := dumptest.Read(t, s.objects...)
			var targets []graph.Node
			for _, uid := range strings.Fields(s.delete) {
				n, found := inv.Graph.Node(types.UID(uid))
				require.True(t, found, uid)
				targets = append(targets, n)
			}
			ordered, err := plan.NewPlanner(inv).InStages(t.Context(), targets)
			require.NoError(t, err)
			assert.Equal(t, s.want, stagesOf(ordered))
			assert.ElementsMatch(t, uidsOf(s.plan(t).Deleted), uidsOf(ordered.Deleted), "an order takes no more and no less")
		})
	}
}

func uidsOf(items []plan.Item) (uids []types.UID) {
	for _, item := range items {
		uids = append(uids, item.UID)
	}
	return uids
}
