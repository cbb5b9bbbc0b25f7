package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The variants that these histories use.
const (
	orphaned, inBackground              = 1, 2
	allInForeground                     = 2
	withOrphanFinalizer                 = 7
	theObject, theNamespace, everything = 18, 10, 2
)

// Each of these is the core of a history that once broke a promise.
var onceFailed = map[string]history{
	"a tenant's collector asks about an owner while its kind is away": {
		Setup: setup{Namespaces: []string{"main"}, Tenant: true, RestoreHold: 3 * time.Minute}, Ops: []op{
			{Verb: define},
			{Verb: create, Kind: aWidget},
			{Verb: create, Kind: aJob, Object: 1, Owners: []owner{{}}, Then: 3 * time.Second},
			{Verb: undefine, Then: 15 * time.Millisecond},
			{Verb: define, Then: 6 * time.Millisecond},
			{Verb: create, Kind: aJob, Object: 2, Owners: []owner{{Object: 1}}},
		},
	},
	"an annotation gives a cluster-scoped owner a namespace that is suspended": {
		Setup: setup{CrossNamespace: true, Allows: true}, Ops: []op{
			{Verb: define},
			{Verb: create, Kind: aWidget},
			{Verb: createAcross, Kind: aClusterRole, Owners: []owner{{Flaw: wrongKind}}, Then: 40 * time.Second},
			{Verb: suspend, Variant: theNamespace},
			{Verb: createAcross, Kind: aWidget, Variant: 118, Owners: []owner{{}}},
		},
	},
	"an orphan has a dead second owner that a lagging watch hides": {Ops: []op{
		{Verb: create, Kind: aJob},
		{Verb: create, Kind: aConfigMap, Owners: []owner{{Object: 0}}, Then: time.Second},
		{Verb: lag, Kind: aConfigMap},
		{Verb: adopt, Object: 0, Owners: []owner{{Object: 1, Flaw: wrongUID}}},
		{Verb: remove, Object: 1, Variant: orphaned, Then: time.Second},
	}},
	"an orphan's dead second owner has to be proven absent again": {Ops: []op{
		{Verb: create, Kind: aJob},
		{Verb: suspend, Variant: everything, Then: 2 * time.Second},
		{Verb: create, Kind: aJob, Object: 1, Owners: []owner{{Object: 0}, {Object: 0, Flaw: wrongUID}}, Then: time.Minute},
		{Verb: remove, Object: 1, Variant: orphaned, Then: time.Second},
		{Verb: breakKind, Kind: aConfigMap, Variant: int(hanging), Then: time.Second},
	}},
	"a terminating namespace has an object whose only finalizer is a policy's": {Ops: []op{
		{Verb: create, Kind: aConfigMap, Variant: withOrphanFinalizer},
		{Verb: deleteNamespace},
	}},
	"Leases are forbidden for a while under a suspension": {Setup: setup{IgnoreForbidden: true}, Ops: []op{
		{Verb: createBrood, Count: 3},
		{Verb: suspend, Variant: theNamespace, Then: 3 * time.Second},
		{Verb: remove, Variant: inBackground, Then: time.Second},
		{Verb: forbid, Kind: leases, Then: 10 * time.Second},
	}},
	"dependents are restored soon after their owner was seen to go": {Setup: setup{MaxDangling: 10}, Ops: []op{
		{Verb: createBrood, Count: 15, Then: time.Second},
		{Verb: remove, Variant: inBackground, Then: 10 * time.Second},
		{Verb: restore, Then: 3 * time.Minute},
	}},
	"a cascade under a rate limit is suspended": {Setup: setup{MaxQPS: 5}, Ops: []op{
		{Verb: createBrood, Count: 40, Then: 10 * time.Second},
		{Verb: remove, Variant: inBackground, Then: 2 * time.Second},
		{Verb: suspend, Variant: theNamespace, Then: 20 * time.Second},
	}},
	"the namespace of a protected owner is deleted": {Ops: []op{
		{Verb: create, Kind: aJob},
		{Verb: protect},
		{Verb: create, Kind: aConfigMap, Owners: []owner{{Object: 0}}},
		{Verb: create, Kind: aConfigMap, Object: 1, Owners: []owner{{Object: 0}}, Then: time.Second},
		{Verb: deleteNamespace, Then: 10 * time.Second},
	}},
	"a paused leader wakes after the standby has taken over": {Setup: setup{TwoCollectors: true, Election: true}, Ops: []op{
		{Verb: createBrood, Count: 5, Then: time.Second},
		{Verb: pause, Count: 20, Then: 20 * time.Second},
		{Verb: remove, Variant: inBackground, Then: 10 * time.Second},
	}},
	"many owners are deleted in the foreground under a rate limit": {Setup: setup{MaxQPS: 20}, Ops: []op{
		{Verb: createShared, Count: 60, Variant: allInForeground},
	}},
	"a suspension is made while there is no leader": {Setup: setup{Election: true}, Ops: []op{
		{Verb: create, Then: time.Second},
		{Verb: crash},
		{Verb: suspend, Variant: everything},
	}},
	"an object is restored after a release that a lagging watch hides": {Setup: setup{MaxDangling: 1}, Ops: []op{
		{Verb: createBrood, Count: 2, Then: time.Second},
		{Verb: restore, Then: 5 * time.Second},
		{Verb: lag, Kind: leases},
		{Verb: releaseBreaker, Then: time.Second},
		{Verb: create, Owners: []owner{{Flaw: wrongUID}}, Then: time.Second},
	}},
	"a namespace is emptied while a lagging watch hides a suspended object's dependent": {Ops: []op{
		{Verb: create, Kind: aJob, Then: time.Second},
		{Verb: lag, Kind: aConfigMap},
		{Verb: create, Kind: aConfigMap, Owners: []owner{{Object: 0}}},
		{Verb: suspend, Object: 1, Variant: theObject, Then: 3 * time.Second},
		{Verb: deleteNamespace, Then: 10 * time.Second},
	}},
	"a tenant's breaker trips in a terminating namespace": {Setup: setup{Namespaces: namespaces, MaxDangling: 1}, Ops: []op{
		{Verb: create, Kind: aJob},
		{Verb: create, Kind: aConfigMap, Object: 1, Owners: []owner{{Flaw: wrongUID}}},
		{Verb: create, Kind: aConfigMap, Object: 2, Owners: []owner{{Flaw: wrongUID}}},
		{Verb: deleteNamespace},
	}},
	"an object gets a suspended owner while its namespace is emptied": {Setup: setup{MaxQPS: 5}, Ops: []op{
		{Verb: createBrood, Count: 20},
		{Verb: create, Kind: aConfigMap, Object: 1},
		{Verb: create, Kind: aJob, Then: 5 * time.Second},
		{Verb: suspend, Variant: theObject, Then: 5 * time.Second},
		{Verb: deleteNamespace, Then: time.Second},
		{Verb: adopt, Object: 1, Owners: []owner{{Object: 0}}, Then: 10 * time.Second},
	}},
	"a tenant's custom resource is restored after a release that a lagging watch hides": {
		Setup: setup{Namespaces: namespaces[:1], Tenant: true, MaxDangling: 1}, Ops: []op{
			{Verb: define},
			{Verb: createBrood, Count: 2, Then: time.Second},
			{Verb: restore, Then: 5 * time.Second},
			{Verb: lag, Kind: leases},
			{Verb: releaseBreaker, Then: time.Second},
			{Verb: create, Kind: aWidget, Owners: []owner{{Flaw: wrongUID}}, Then: time.Second},
		},
	},
	"one of many owners orphans": {Ops: []op{
		{Verb: createShared, Count: 100, Variant: orphaned},
	}},
	"a stop waits for an object below what its user needs": {Seed: 1037496, Setup: setup{CrossNamespace: true, Allows: true, ConfigDependsOn: true}, Ops: []op{
		{Verb: create, Kind: 1, Variant: 206, Owners: []owner{{Object: 2, Blocking: true}}},
		{Verb: create, Object: 3, Kind: 4, Variant: 278, Owners: []owner{{Object: 4, Blocking: true}, {Object: 4, Blocking: true}}},
		{Verb: create, Object: 4, Kind: 1, Variant: 279},
		{Verb: create, Kind: 4, Variant: 7, Owners: []owner{{Object: 1}}},
		{Verb: createOrdered, Object: 1, Kind: 1, Variant: 352, Count: 2, Then: 15000000},
		{Verb: createAcross, Object: 8, Kind: 2, Variant: 314, Owners: []owner{{Object: 1, Blocking: true}}},
		{Verb: adoptAcross, Object: 7, Kind: 3, Variant: 23, Owners: []owner{{}}, Then: 300000000},
		{Verb: stop, Object: 1, Kind: 1, Variant: 315, Then: 300000000},
		{Verb: forbid, Object: 3, Kind: 1, Variant: 226, Then: 3000000},
		{Verb: createAcross, Object: 6, Variant: 86, Owners: []owner{{Blocking: true}}},
		{Verb: createAcross, Object: 5, Variant: 191, Owners: []owner{{Object: 2, Blocking: true, Flaw: wrongUID}, {Object: 1}}},
		{Verb: create, Object: 7, Variant: 165, Owners: []owner{{Object: 3}, {Object: 2}}, Then: 1000000000},
		{Verb: forbid, Object: 2, Variant: 360, Then: 70000000000},
		{Verb: create, Object: 4, Kind: 2, Variant: 189, Owners: []owner{{}}, Then: 70000000000},
	}},
	"an annotated owner is suspended, and no watch has shown its dependent": {Seed: 1041166, Setup: setup{CrossNamespace: true}, Ops: []op{
		{Verb: define},
		{Verb: create, Object: 3, Kind: 3, Variant: 297, Owners: []owner{{Object: 2, Blocking: true}, {Object: 3, Blocking: true}}},
		{Verb: suspend, Object: 1, Kind: 4, Variant: 40, Then: 15000000},
		{Verb: lag, Kind: 2, Variant: 348},
		{Verb: create, Object: 5, Kind: 2, Variant: 369, Then: 60000000},
		{Verb: createAcross, Object: 1, Kind: 2, Variant: 292, Owners: []owner{{Object: 1, Blocking: true}}, Then: 3000000},
		{Verb: deleteNamespace, Kind: 3, Variant: 75, Then: 40000000000},
	}},
	"an owner's end overtakes the reply to its look-up": {Seed: 1074220, Setup: setup{IgnoreForbidden: true, Forbidden: "jobs.batch", Allows: true, MaxDangling: 5}, Ops: []op{
		{Verb: create, Kind: 2, Variant: 80, Owners: []owner{{Blocking: true}}},
		{Verb: create, Object: 3, Kind: 4, Variant: 26},
		{Verb: adopt, Object: 11, Kind: 2, Variant: 419, Owners: []owner{{Object: 2, Blocking: true}}, Then: 3000000000},
		{Verb: remove, Object: 1, Kind: 3, Variant: 45, Then: 15000000},
		{Verb: create, Object: 7, Variant: 205, Owners: []owner{{Blocking: true}}},
		{Verb: create, Object: 3, Kind: 2, Variant: 169, Owners: []owner{{Object: 1, Blocking: true}, {Blocking: true}}, Then: 3000000},
		{Verb: deleteNamespace, Object: 5, Kind: 3, Variant: 371, Then: 3000000},
		{Verb: remove, Object: 1, Kind: 4, Variant: 224},
		{Verb: create, Object: 8, Kind: 1, Variant: 365, Owners: []owner{{Object: 6}, {Blocking: true}}, Then: 1000000000},
		{Verb: create, Variant: 60, Owners: []owner{{Object: 2, Blocking: true}}, Then: 1000000000},
	}},
	"a cluster-scoped user has an annotated owner in the namespace that it needs": {Seed: 2046176, Setup: setup{CrossNamespace: true}, Ops: []op{
		{Verb: create, Kind: 2, Variant: 37, Owners: []owner{{Blocking: true}, {Blocking: true}}, Then: 300000000},
		{Verb: createOrdered, Object: 2, Kind: 4, Variant: 269, Count: 2, Then: 300000000},
		{Verb: need, Kind: 2, Variant: 110, Owners: []owner{{}}},
		{Verb: deleteNamespace, Object: 2, Variant: 376, Then: 3000000000},
		{Verb: adoptAcross, Kind: 1, Variant: 129, Owners: []owner{{Object: 1, Blocking: true}}},
	}},
	"an annotated orphan gains a dead owner that no watch has shown": {Seed: 2052339, Setup: setup{CrossNamespace: true, Allows: true}, Ops: []op{
		{Verb: create, Kind: 4, Variant: 68, Owners: []owner{{Object: 1, Blocking: true}}},
		{Verb: createAcross, Object: 10, Kind: 3, Variant: 343, Then: 3000000000},
		{Verb: createAcross, Object: 2, Variant: 318, Owners: []owner{{Blocking: true}}, Then: 40000000000},
		{Verb: remove, Object: 5, Kind: 2, Variant: 278, Then: 3000000},
		{Verb: create, Object: 6, Kind: 4, Variant: 28, Owners: []owner{{Object: 3, Blocking: true}}, Then: 300000000},
		{Verb: protect, Object: 4, Kind: 1, Variant: 170},
		{Verb: release, Object: 2, Kind: 3, Variant: 219, Then: 1000000000},
		{Verb: create, Kind: 1, Variant: 163, Owners: []owner{{Object: 2, Blocking: true}}, Then: 300000000},
		{Verb: remove, Object: 5, Kind: 2, Variant: 119, Then: 70000000000},
		{Verb: createBrood, Kind: 4, Variant: 387, Count: 2, Then: 60000000},
		{Verb: pause, Kind: 4, Variant: 203, Count: 20, Then: 300000000},
		{Verb: suspend, Kind: 4, Variant: 330, Then: 3000000},
		{Verb: createAcross, Object: 3, Kind: 4, Variant: 159, Owners: []owner{{Object: 3, Blocking: true}}},
		{Verb: adopt, Object: 6, Kind: 1, Variant: 320, Owners: []owner{{Object: 5, Blocking: true}}, Then: 3000000},
		{Verb: createAcross, Kind: 2, Variant: 302, Owners: []owner{{Object: 2, Blocking: true}, {Blocking: true}}, Then: 300000000},
		{Verb: remove, Kind: 2, Variant: 102, Then: 1000000000},
		{Verb: createAcross, Kind: 4, Variant: 139, Owners: []owner{{}}, Then: 300000000},
		{Verb: create, Object: 2, Kind: 4, Variant: 16, Then: 15000000},
		{Verb: remove, Object: 7, Kind: 2, Variant: 271, Then: 3000000000},
	}},
	"an orphan's second annotated owner is missing before its deletion is seen": {Seed: 4004107, Setup: setup{IgnoreForbidden: true, Forbidden: "pods", CrossNamespace: true, ConfigDependsOn: true}, Ops: []op{
		{Verb: create, Object: 4, Kind: 4, Variant: 80, Owners: []owner{{Object: 2}, {Blocking: true}, {Object: 3, Blocking: true}}},
		{Verb: create, Object: 5, Kind: 2, Variant: 353, Owners: []owner{{Blocking: true}}},
		{Verb: create, Object: 7, Kind: 1, Variant: 62, Owners: []owner{{Blocking: true}}},
		{Verb: lag, Object: 1, Kind: 1, Variant: 279, Then: 300000000},
		{Verb: create, Object: 5, Kind: 1, Variant: 342, Owners: []owner{{Object: 2, Blocking: true}}, Then: 15000000},
		{Verb: remove, Object: 9, Kind: 4, Variant: 253, Then: 15000000},
		{Verb: create, Object: 6, Kind: 1, Variant: 187, Owners: []owner{{Object: 5}}, Then: 300000000},
		{Verb: create, Object: 5, Kind: 1, Variant: 324, Owners: []owner{{Object: 1, Blocking: true}}, Then: 300000000},
		{Verb: createAcross, Object: 1, Kind: 4, Variant: 33, Owners: []owner{{Blocking: true}, {Object: 1, Blocking: true}}, Then: 1000000000},
	}},
	"a dependent comes between an owner's end and the reply to its look-up": {Seed: 5557981, Setup: setup{Allows: true}, Ops: []op{
		{Verb: create, Kind: 2, Variant: 407, Owners: []owner{{Object: 1, Blocking: true}}},
		{Verb: remove, Object: 3, Kind: 2, Variant: 298, Then: 3000000},
		{Verb: slow, Object: 9, Kind: 2, Variant: 56, Then: 3000000000},
		{Verb: createOrdered, Kind: 4, Variant: 330, Count: 5, Then: 15000000},
		{Verb: remove, Object: 4, Kind: 4, Variant: 259, Then: 15000000},
		{Verb: create, Object: 2, Variant: 244, Owners: []owner{{Object: 4, Blocking: true}}, Then: 40000000000},
	}},
	"a needed object owns a Pod through a cluster-scoped object": {Seed: 5516767, Setup: setup{CrossNamespace: true, Allows: true}, Ops: []op{
		{Verb: createOrdered, Object: 1, Kind: 1, Variant: 213, Count: 5},
		{Verb: need, Object: 2, Variant: 365, Owners: []owner{{Blocking: true}}, Then: 3000000000},
		{Verb: createAcross, Kind: 4, Variant: 345, Owners: []owner{{Blocking: true}}, Then: 12000000000},
		{Verb: create, Kind: 1, Variant: 210, Owners: []owner{{Object: 1}}, Then: 15000000},
		{Verb: create, Kind: 2, Variant: 238, Owners: []owner{{Object: 1, Blocking: true}}, Then: 1000000000},
		{Verb: deleteNamespace, Object: 1, Kind: 1, Variant: 198, Then: 40000000000},
	}},
	"a cluster-scoped user waits for a namespace that nobody empties": {Seed: 5033352, Setup: setup{KeepNamespaces: true, CrossNamespace: true}, Ops: []op{
		{Verb: createBrood, Kind: 1, Variant: 387, Count: 6, Then: 60000000},
		{Verb: restore, Kind: 4, Variant: 116, Then: 15000000},
		{Verb: createAcross, Object: 6, Kind: 4, Variant: 62, Owners: []owner{{Blocking: true}}},
		{Verb: deleteNamespace, Kind: 4, Variant: 138},
		{Verb: need, Kind: 4, Variant: 320, Owners: []owner{{Object: 2, Blocking: true}, {Object: 6, Blocking: true}}, Then: 300000000},
	}},
	"a needed cluster-scoped object owns a Pod in a terminating namespace": {Seed: 5599386, Setup: setup{CrossNamespace: true, Allows: true}, Ops: []op{
		{Verb: create, Object: 8, Kind: 1, Variant: 355, Owners: []owner{{}}},
		{Verb: create, Object: 4, Variant: 230},
		{Verb: create, Object: 2, Kind: 4, Variant: 266, Then: 3000000},
		{Verb: createAcross, Kind: 2, Variant: 167, Owners: []owner{{Blocking: true}}, Then: 3000000000},
		{Verb: createOrdered, Object: 4, Kind: 2, Variant: 107, Count: 2, Then: 3000000},
		{Verb: remove, Object: 2, Variant: 168, Then: 1000000000},
		{Verb: need, Object: 9, Kind: 1, Variant: 418, Owners: []owner{{Object: 4}}, Then: 3000000000},
		{Verb: deleteNamespace, Object: 8, Variant: 31, Then: 3000000000},
	}},
	"a cluster-scoped owner in between is no user": {Seed: 5651724, Setup: setup{CrossNamespace: true, Allows: true, ConfigDependsOn: true}, Ops: []op{
		{Verb: create, Object: 11, Kind: 1, Variant: 152, Owners: []owner{{Blocking: true}}},
		{Verb: create, Object: 2, Kind: 2, Variant: 114, Owners: []owner{{Object: 1, Blocking: true}}},
		{Verb: create, Kind: 2, Variant: 4, Owners: []owner{{}}},
		{Verb: create, Object: 5, Kind: 2, Variant: 389, Owners: []owner{{Blocking: true}}},
		{Verb: remove, Object: 5, Kind: 1, Variant: 231, Then: 300000000},
		{Verb: createAcross, Object: 1, Kind: 4, Variant: 380, Owners: []owner{{Blocking: true}, {Object: 1}}},
		{Verb: define, Object: 1, Kind: 4, Variant: 227, Then: 300000000},
		{Verb: createOrdered, Kind: 1, Variant: 57, Count: 3, Then: 1000000000},
		{Verb: createAcross, Object: 1, Kind: 3, Variant: 216, Owners: []owner{{Object: 4}}},
		{Verb: deleteNamespace, Object: 1, Kind: 3, Variant: 65, Then: 3000000000},
	}},
	"a user names the needed object as an owner that never existed": {Seed: 5146572, Setup: setup{CrossNamespace: true, ConfigDependsOn: true}, Ops: []op{
		{Verb: create, Kind: 1, Variant: 267, Owners: []owner{{Blocking: true}}},
		{Verb: need, Kind: 4, Variant: 182, Owners: []owner{{Blocking: true}, {Blocking: true}}, Then: 3000000},
		{Verb: create, Object: 5, Kind: 1, Variant: 360, Owners: []owner{{Blocking: true}}, Then: 3000000},
		{Verb: createAcross, Object: 5, Kind: 1, Variant: 281, Owners: []owner{{Object: 1, Flaw: wrongUID}}, Then: 12000000000},
		{Verb: need, Variant: 118, Owners: []owner{{Object: 2}, {Blocking: true}}},
		{Verb: deleteNamespace, Kind: 1, Variant: 34, Then: 300000000},
	}},
	"a needed cluster-scoped object owns a Pod through another": {Seed: 5203007, Setup: setup{Allows: true}, Ops: []op{
		{Verb: createOrdered, Object: 7, Kind: 4, Variant: 354, Count: 5, Then: 60000000},
		{Verb: remove, Kind: 1, Variant: 248},
		{Verb: deleteNamespace, Kind: 3, Variant: 61, Then: 40000000000},
	}},
	"two holders of a name are said to be gone, and each is looked up": {Seed: 5767666, Setup: setup{Namespaces: []string{"main"}, Tenant: true, MaxDangling: 2}, Ops: []op{
		{Verb: define},
		{Verb: create, Object: 7, Variant: 383, Owners: []owner{{Blocking: true}}},
		{Verb: create, Kind: 3, Variant: 100, Owners: []owner{{Object: 5, Blocking: true}}},
		{Verb: create, Object: 3, Kind: 4, Variant: 179, Owners: []owner{{Blocking: true, Flaw: wrongName}}},
		{Verb: remove, Object: 2, Variant: 251},
		{Verb: lag, Kind: 3, Variant: 147, Then: 60000000},
		{Verb: releaseBreaker, Kind: 4, Variant: 139, Then: 1000000000},
		{Verb: create, Kind: 1, Variant: 269, Owners: []owner{{Object: 3, Blocking: true}}},
		{Verb: create, Object: 10, Kind: 3, Variant: 47, Owners: []owner{{Object: 6}}, Then: 12000000000},
		{Verb: crash, Object: 1, Kind: 3, Variant: 300, Then: 3000000000},
		{Verb: expire, Kind: 2, Variant: 175, Then: 60000000},
		{Verb: crash, Object: 1, Kind: 2, Variant: 330, Then: 60000000},
		{Verb: create, Object: 1, Kind: 3, Variant: 258, Owners: []owner{{Blocking: true}}, Then: 60000000},
		{Verb: createBrood, Kind: 3, Variant: 63, Count: 3},
		{Verb: remove, Kind: 3, Variant: 197, Then: 3000000000},
		{Verb: restore, Kind: 3, Variant: 296},
		{Verb: restore, Kind: 3, Variant: 290},
		{Verb: suspend, Object: 7, Kind: 2, Variant: 141, Then: 300000000},
		{Verb: create, Object: 1, Kind: 3, Variant: 219, Owners: []owner{{Blocking: true}}, Then: 60000000},
	}},
	"a protection comes and goes while its watch lags": {Seed: 5250355, Setup: setup{ConfigDependsOn: true}, Ops: []op{
		{Verb: createOrdered, Kind: 1, Variant: 335, Count: 3},
		{Verb: adopt, Object: 9, Kind: 1, Variant: 317, Owners: []owner{{}}, Then: 3000000000},
		{Verb: restore, Object: 3, Kind: 2, Variant: 223},
		{Verb: lag, Kind: 1, Variant: 390, Then: 15000000},
		{Verb: protect, Object: 1, Kind: 1, Variant: 290, Then: 3000000000},
		{Verb: deleteNamespace, Kind: 1, Variant: 15, Then: 40000000000},
		{Verb: forbid, Object: 2, Kind: 1, Variant: 106, Then: 300000000},
	}},
	"an object leaves a suspended tree while a write to it is under way": {Seed: 5833546, Setup: setup{TwoCollectors: true, Allows: true}, Ops: []op{
		{Verb: define},
		{Verb: create, Object: 6, Kind: 4, Variant: 73, Owners: []owner{{Blocking: true}}},
		{Verb: create, Object: 1, Kind: 3, Variant: 350, Owners: []owner{{Object: 5}}},
		{Verb: create, Kind: 3, Variant: 315, Owners: []owner{{Blocking: true}}},
		{Verb: create, Kind: 1, Variant: 403, Owners: []owner{{Blocking: true}}, Then: 300000000},
		{Verb: slow, Object: 5, Variant: 78, Then: 15000000},
		{Verb: remove, Object: 3, Kind: 2, Variant: 10},
		{Verb: create, Kind: 1, Variant: 69, Owners: []owner{{}}, Then: 3000000},
		{Verb: remove, Object: 2, Variant: 112, Then: 3000000},
		{Verb: flaky, Object: 2, Kind: 1, Variant: 301, Then: 15000000},
		{Verb: suspend, Object: 4, Kind: 3, Variant: 186, Then: 1000000000},
	}},
	"an owner is made in a namespace that is gone, and so allows nothing": {Seed: 5344062, Setup: setup{CrossNamespace: true, Allows: true}, Ops: []op{
		{Verb: define},
		{Verb: create, Object: 1, Kind: 3, Variant: 31},
		{Verb: create, Kind: 4, Variant: 317},
		{Verb: deleteNamespace, Object: 1, Kind: 4, Variant: 128, Then: 3000000},
		{Verb: create, Object: 3, Variant: 2, Owners: []owner{{Object: 3, Blocking: true}}, Then: 12000000000},
		{Verb: createAcross, Object: 1, Variant: 270, Owners: []owner{{Object: 1, Blocking: true}}},
		{Verb: createAcross, Object: 2, Variant: 32, Owners: []owner{{}}, Then: 3000000000},
		{Verb: create, Kind: 1, Variant: 168, Then: 60000000},
		{Verb: flaky, Kind: 1, Variant: 13},
		{Verb: adoptAcross, Object: 1, Variant: 137, Owners: []owner{{Blocking: true}}, Then: 300000000},
		{Verb: create, Object: 4, Variant: 385, Then: 3000000},
		{Verb: remove, Object: 3, Kind: 3, Variant: 415, Then: 1000000000},
	}},
	"a shared dependent is left to a dying owner just as the policy changes": {Seed: 5975678, Setup: setup{Allows: true, ConfigDependsOn: true, RestoreHold: 90000000000}, Ops: []op{
		{Verb: create, Object: 9, Variant: 371, Owners: []owner{{Object: 1, Blocking: true}, {Object: 1, Blocking: true}, {Object: 3, Blocking: true, Flaw: wrongUID}}},
		{Verb: create, Object: 5, Kind: 2, Variant: 147, Owners: []owner{{Object: 2, Blocking: true, Flaw: wrongKind}}},
		{Verb: adopt, Kind: 4, Variant: 366, Owners: []owner{{Object: 2, Blocking: true}}, Then: 12000000000},
		{Verb: create, Object: 3, Kind: 2, Variant: 185, Owners: []owner{{Object: 2, Flaw: wrongUID}, {Blocking: true}}, Then: 300000000},
		{Verb: remove, Kind: 4, Variant: 398, Then: 15000000},
		{Verb: remove, Object: 2, Kind: 2, Variant: 42, Then: 3000000000},
		{Verb: create, Object: 7, Kind: 4, Variant: 136, Owners: []owner{{Object: 1, Blocking: true}, {Object: 5}}},
		{Verb: create, Object: 1, Kind: 1, Variant: 24, Owners: []owner{{Object: 1, Blocking: true}, {Blocking: true}}},
		{Verb: deleteNamespace, Object: 10, Variant: 253, Then: 60000000},
		{Verb: remove, Object: 1, Kind: 2, Variant: 63, Then: 60000000},
		{Verb: release, Object: 2, Kind: 4, Variant: 62},
		{Verb: createBrood, Object: 1, Kind: 2, Variant: 312, Count: 2, Then: 3000000},
		{Verb: remove, Object: 1, Kind: 1, Variant: 52, Then: 40000000000},
	}},
}

func TestHistoriesThatOnceFailed(t *testing.T) {
	for name, h := range onceFailed {
		t.Run(name, func(t *testing.T) {
			for range 10 {
				require.Empty(t, play(t, h))
				h.Seed++
			}
		})
	}
}
