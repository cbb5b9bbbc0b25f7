package annotations

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/graph"
)

const (
	// CollectorKey holds a Collector as JSON, on a Lease. It is also the label of such Leases.
	CollectorKey = Prefix + "collector"
	// CanaryLabel marks the Lease that only the stock collector would change.
	CanaryLabel = Prefix + "canary"
)

// A collector renews its record this often, and counts as gone when it has not for RecordLasts.
const (
	RecordRenewal = 20 * time.Second
	RecordLasts   = 3 * RecordRenewal
)

// The namespace of deploy/, and the name of the Deployment, the account and the election's Lease there.
const (
	HomeNamespace = "cascadegc-system"
	HomeName      = "cascadegc"
)

// The bindings of deploy/ by which a collector knows that a fence is installed.
const (
	FenceBinding = "cascadegc-fence"
	// CanaryBinding brings the canary inside a fence that covers only labelled namespaces.
	CanaryBinding = "cascadegc-fence-canary"
)

// Collector is what a leading collector says of itself. Its notice has only the part that anyone may know.
type Collector struct {
	Version  int       `json:"version"`
	Release  string    `json:"release"`
	Identity string    `json:"identity,omitempty"`
	User     string    `json:"user,omitempty"`
	Election string    `json:"election,omitempty"` // its Lease, as NAMESPACE/NAME
	Started  time.Time `json:"started"`
	Renewed  time.Time `json:"renewed"`

	Namespaces      []string `json:"namespaces,omitempty"`
	IgnoreResources []string `json:"ignoreResources,omitempty"`
	IgnoreForbidden bool     `json:"ignoreForbidden,omitempty"`
	KeepNamespaces  bool     `json:"keepNamespaces,omitempty"`
	HoldsDangling   bool     `json:"holdsDangling,omitempty"` // the breaker or the restore hold is on

	Features graph.Features `json:"features,omitzero"`

	Unreadable     []Unreadable `json:"unreadable,omitempty"`
	MoreUnreadable int          `json:"moreUnreadable,omitempty"`
	Canary         Canary       `json:"canary,omitzero"`

	// Holds, in a notice, is those that ClusterRecords has, the widest first.
	Holds     []PublicHold `json:"holds,omitempty"`
	MoreHolds int          `json:"moreHolds,omitempty"`
}

// AliveAt reports whether the record was renewed in time.
func (c Collector) AliveAt(now time.Time) bool { return now.Sub(c.Renewed) < RecordLasts }

// Unreadable is a kind or a group that a collector cannot read.
type Unreadable struct {
	Resource string `json:"resource"`
	Error    string `json:"error,omitempty"`
}

// Canary is what became of the canary beside a record. The zero value is no evidence.
type Canary struct {
	Stock   Evidence   `json:"stock"`
	Checked time.Time  `json:"checked"`
	Fence   FenceScope `json:"fence,omitempty"` // the one that the collector saw installed
}

// Evidence is what a canary shows of the stock collector.
type Evidence string

// The values of Evidence.
const (
	NoEvidence Evidence = ""
	Writing    Evidence = "writing"
	Silent     Evidence = "silent" // it is off, down or refused
)

// FenceScope is how much of a cluster a fence is meant for.
type FenceScope string

// The values of FenceScope.
const (
	NoFence       FenceScope = ""
	ClusterFence  FenceScope = "cluster"
	LabelledFence FenceScope = "labelled"
)

// Record gives the metadata of a Lease that holds the record.
func (c Collector) Record(namespace, name string) (metav1.ObjectMeta, error) {
	c.Version = Version
	text, err := json.Marshal(c)
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name,
		Labels:      map[string]string{CollectorKey: "true"},
		Annotations: map[string]string{CollectorKey: string(text)},
	}, err
}

// ReadCollector reads the record on a Lease.
func ReadCollector(lease metav1.Object) (Collector, error) {
	var c Collector
	if err := json.Unmarshal([]byte(lease.GetAnnotations()[CollectorKey]), &c); err != nil {
		return Collector{}, fmt.Errorf("its annotation %s is not a record: %w", CollectorKey, err)
	}
	if c.Version != Version {
		return Collector{}, fmt.Errorf("its record has version %d, and this gc reads version %d", c.Version, Version)
	}
	return c, nil
}
