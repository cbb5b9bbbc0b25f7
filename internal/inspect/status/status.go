// Package status says what is true of collection in a cluster, and what is wrong with it.
// A new problem gets a ProblemType and its rule in problems.go.
package status

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/collectors"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Report is the status of a cluster, or of one namespace.
type Report struct {
	Namespace  string            `json:"namespace,omitempty"`
	Time       time.Time         `json:"time"`
	Collector  Collection        `json:"collector"`
	Stock      collectors.Stock  `json:"stock"`
	Fence      *collectors.Fence `json:"fence,omitempty"`
	Guards     Guards            `json:"guards"`
	Promises   []Promise         `json:"promises"`
	Unreadable []Unreadable      `json:"unreadable"`
	Holds      []Hold            `json:"holds"`
	Exemptions []Exemption       `json:"exemptions"`
	// Unfenceable is the API groups of aggregated servers, which may skip admission.
	Unfenceable []string  `json:"unfenceable,omitempty"`
	Unknown     Unknown   `json:"unknown"`
	Problems    []Problem `json:"problems"`
}

// Unknown has, for each part that is missing or incomplete, the reason. Most name a right that the caller lacks.
type Unknown struct {
	Collector  string `json:"collector,omitempty"`
	Policies   string `json:"policies,omitempty"` // the fence and the guards
	Unreadable string `json:"unreadable,omitempty"`
	Holds      string `json:"holds,omitempty"`
	Exemptions string `json:"exemptions,omitempty"`
}

// Collection is whether cascadegc collects, and which processes say so.
type Collection struct {
	State   CollectorState `json:"state"`
	Leaders []Leader       `json:"leaders"`
}

// CollectorState is whether a collector covers what was asked about.
type CollectorState string

// The states of the collector.
const (
	Running CollectorState = "running"
	Partial CollectorState = "partial" // in some namespaces only
	Stopped CollectorState = "stopped" // its record has run out
	Absent  CollectorState = "absent"
	Hidden  CollectorState = "unknown"
)

// Leader is a process that leads, or led. One of an earlier release has only an identity.
type Leader struct {
	Alive     bool      `json:"alive"`
	Version   string    `json:"version,omitempty"`
	Identity  string    `json:"identity,omitempty"`
	Namespace string    `json:"namespace,omitempty"` // empty for the whole cluster
	Election  string    `json:"election,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Renewed   time.Time `json:"renewed,omitzero"`
	// Narrowed is the flags with which it leaves a part of its scope out.
	Narrowed []string `json:"narrowed,omitempty"`
}

// Guards says what the policies of deploy/guards refuse stock.
type Guards struct {
	Protection bool `json:"protection"`
	Holds      bool `json:"holds"`
}

// reading is one call of Read.
type reading struct {
	Report
	cluster *live.Cluster
	speller kubectl.Speller
	facts   *collectors.Facts
	serving *collectors.Record // nil if no record of a living collector covers the namespace
}

// Read reports on a namespace, or with "" on the whole cluster. It writes nothing, and what it cannot read is unknown.
func Read(ctx context.Context, cluster *live.Cluster, namespace string, speller kubectl.Speller) (*Report, error) {
	if namespace != "" {
		_, err := cluster.Metadata().Resource(kube.Namespaces.GroupVersionResource).Get(ctx, namespace, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, &live.NoNamespaceError{Name: namespace}
		}
	}
	facts := collectors.Read(ctx, cluster, namespace)
	r := &reading{cluster: cluster, speller: speller, facts: facts, serving: facts.Serving(namespace)}
	r.Report = Report{
		Namespace: namespace, Time: facts.Now.UTC().Truncate(time.Second), Stock: facts.StockIn(namespace),
		Fence: facts.Policies.Fence, Guards: Guards{facts.Policies.GuardProtected, facts.Policies.GuardHolds},
		Unreadable: []Unreadable{}, Holds: []Hold{}, Exemptions: []Exemption{}, Problems: []Problem{},
		Unknown: Unknown{Policies: facts.Policies.Unknown},
	}
	r.describeCollectors()

	var reads wait.Group // each fills fields of its own
	for _, read := range []func(context.Context){r.readKinds, r.readHolds, r.readExemptions, r.readAggregated} {
		reads.StartWithContext(ctx, read)
	}
	reads.Wait()
	r.judgePromises()
	r.findProblems()
	return &r.Report, nil
}

// MayAskAboutCluster reports whether the caller can learn more than a namespace's tenant does.
func MayAskAboutCluster(ctx context.Context, cluster *live.Cluster) bool {
	return collectors.Leases(ctx, cluster, annotations.CollectorKey, annotations.ClusterRecords).CentralUnknown == ""
}

func (r *reading) describeCollectors() {
	leaders := []Leader{}
	for _, record := range r.facts.Records {
		leaders = append(leaders, Leader{
			Alive: record.Alive, Version: record.Release, Identity: record.Identity, Namespace: record.Scope(),
			Election: record.Election, Started: record.Started, Renewed: record.Renewed, Narrowed: narrowing(record.Collector),
		})
	}
	state := Absent
	switch election := r.facts.Election; {
	case r.serving != nil:
		state = Running
	case election.Held: // it is starting, or of a release that publishes no record
		state = Running
		leaders = append(leaders, Leader{
			Alive: true, Identity: election.Holder, Election: annotations.HomeNamespace + "/" + annotations.HomeName,
		})
	case r.facts.RecordsUnknown != "":
		state, r.Unknown.Collector = Hidden, r.facts.RecordsUnknown
	case slices.ContainsFunc(leaders, func(l Leader) bool { return l.Alive }):
		state = Partial
	case len(leaders) > 0:
		state = Stopped
	}
	r.Collector = Collection{state, leaders}
}

func narrowing(c annotations.Collector) (flags []string) {
	for _, resource := range c.IgnoreResources {
		flags = append(flags, "--ignore-resource="+resource)
	}
	if c.IgnoreForbidden {
		flags = append(flags, "--ignore-forbidden")
	}
	if c.KeepNamespaces {
		flags = append(flags, "--keep-namespaces")
	}
	return flags
}

// scope is the flags with which another command looks where this one did.
func (r *reading) scope() []string {
	if r.Namespace == "" {
		return []string{"-A"}
	}
	return []string{"-n", r.Namespace}
}

func leaseID(namespace, name string) inventory.ID {
	return inventory.NameID(annotations.RecordKind, namespace, name)
}
