package annotations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

func marksOf(namespace string, annotations map[string]string) *graph.Marks {
	return Read(schema.GroupKind{Kind: "Secret"}, &metav1.ObjectMeta{Namespace: namespace, UID: "self", Annotations: annotations})
}

func TestDependsOnAsPeopleTypeIt(t *testing.T) {
	const operator, login = "apps/namespaces/shop/Deployment/operator", "/namespaces/shop/Secret/login"
	for _, text := range []string{
		operator + "," + login, operator + ", " + login, operator + ",\r\n" + login + "\r\n", operator + "," + login + "," + login + ",",
	} {
		needs := marksOf("shop", map[string]string{DependsOn: text}).Needs
		require.Len(t, needs.Names, 2, text)
		assert.Empty(t, needs.Faults, text)
		assert.Equal(t, []string{operator, login}, []string{SpellNeed(needs.Names[0]), SpellNeed(needs.Names[1])})
	}
	assert.Nil(t, marksOf("shop", map[string]string{DependsOn: " "}))
}

func TestABadEntryOfDependsOnLeavesTheOthers(t *testing.T) {
	for entry, fault := range map[string]string{
		"secret/login":                    "is neither",
		"/namespaces/shop/Secret/":        "is neither",
		"/namespace/shop/Secret/login":    "is neither",
		"/namespaces/bank/Secret/login":   "outside the namespace shop",
		"storage.k8s.io/StorageClass/ssd": "outside the namespace shop",
	} {
		needs := marksOf("shop", map[string]string{DependsOn: entry + ",/namespaces/shop/Secret/key"}).Needs
		assert.Len(t, needs.Names, 1, entry)
		require.Len(t, needs.Faults, 1, entry)
		assert.Contains(t, needs.Faults[0], fault)
	}
	assert.Len(t, marksOf("", map[string]string{DependsOn: "/namespaces/bank/Secret/login"}).Needs.Names, 1)
}

func TestOwnersCountOnlyOnTheObjectThatTheyWereSeenOn(t *testing.T) {
	const owners = `[{"apiVersion":"v1","kind":"Secret","namespace":"bank","name":"key","uid":"key"}]`
	read := func(seen string) *graph.AnnotatedOwners {
		return marksOf("shop", map[string]string{OwnersKey: owners, OwnersSeenKey: seen}).Owners
	}
	key := graph.Identity{Kind: schema.GroupKind{Kind: "Secret"}, Namespace: "bank", Name: "key", UID: "key"}
	assert.Equal(t, []graph.AnnotatedOwner{{Identity: key, Seen: true}}, read(`{"version":1,"uid":"self","owners":["key"]}`).Entries)
	assert.Equal(t, &graph.AnnotatedOwners{Text: owners, Copied: true}, read(`{"version":1,"uid":"original","owners":["key"]}`))
	assert.Contains(t, read(`{"version":2}`).Fault, "cannot be read by this version")
	assert.Empty(t, WithoutOwners(owners, []graph.Identity{key}))
}

func TestOwnersThatCannotBeReadSayWhy(t *testing.T) {
	for text, fault := range map[string]string{
		`[{`:            "is not JSON",
		`{"version":2}`: "is not a list of references",
		`[{"kind":"Secret","name":"a","uid":"a"}]`:         `entry 1 of cascadegc.io/owners has the apiVersion ""`,
		`[{"apiVersion":"v1","kind":"Secret","name":"a"}]`: "lacks a kind, a name or a uid",
	} {
		owners := marksOf("shop", map[string]string{OwnersKey: text}).Owners
		assert.Contains(t, owners.Fault, fault)
		assert.Empty(t, owners.Entries)
	}
	assert.Nil(t, marksOf("shop", map[string]string{OwnersKey: "[]"}))
}
