package collectors

import (
	"cmp"
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Record is what a collector has said of itself, in one place.
type Record struct {
	annotations.Collector
	Lease types.NamespacedName
	Alive bool
}

// wholeCluster believes that only of a place that no tenant can write.
func (r Record) wholeCluster() bool {
	return len(r.Namespaces) == 0 && (r.Lease.Namespace == annotations.ClusterRecords || r.IsNotice())
}

// IsNotice reports whether the record is the one that leaves out what not everyone may know.
func (r Record) IsNotice() bool {
	return r.Lease == types.NamespacedName{Namespace: annotations.NoticeNamespace, Name: annotations.NoticeName}
}

// Scope is the one namespace that the record can speak for, or empty for the whole cluster.
func (r Record) Scope() string {
	if r.wholeCluster() {
		return ""
	}
	return r.Lease.Namespace
}

// Covers reports whether the collector works in a namespace, or with "" everywhere.
func (r Record) Covers(namespace string) bool {
	return r.wholeCluster() || r.Lease.Namespace == namespace
}

// Serving is the collector that is alive in a namespace, or with "" in the whole cluster. It is nil if none is known.
func (f *Facts) Serving(namespace string) *Record {
	var serving *Record
	for i, r := range f.Records {
		if r.Alive && r.Covers(namespace) && (serving == nil || r.wholeCluster() && !serving.wholeCluster()) {
			serving = &f.Records[i]
		}
	}
	return serving
}

// Election is the state of a leader election's Lease.
type Election struct {
	Holder string
	Held   bool // it has not run out
}

func electionOf(lease coordinationv1.Lease, now time.Time) Election {
	const slack = 2 * time.Second // the server's clock is known only to the second
	holder, lasts := ptr.Deref(lease.Spec.HolderIdentity, ""), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))
	renewed := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{})
	return Election{holder, holder != "" && now.Sub(renewed.Time) < lasts*time.Second+slack}
}

// Labelled is the Leases with some label.
type Labelled struct {
	Leases []metav1.PartialObjectMetadata
	// CentralUnknown and RestUnknown, unless empty, say why those in kube-system and the others are missing.
	CentralUnknown, RestUnknown string
}

// Leases lists those with a label, in kube-system and a namespace, or with "" in the whole cluster.
func Leases(ctx context.Context, cluster *live.Cluster, label, namespace string) (l Labelled) {
	client := cluster.Metadata().Resource(kube.Leases.GroupVersionResource)
	list := func(namespace string) (unknown string) {
		found, err := client.Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: label})
		if err != nil {
			return Denied(err, "list "+kube.Leases.String()+" in "+cmp.Or(namespace, "the whole cluster"))
		}
		l.Leases = append(l.Leases, found.Items...)
		return ""
	}
	if namespace != annotations.ClusterRecords {
		l.RestUnknown = list(namespace)
	}
	if namespace != "" || l.RestUnknown != "" {
		l.CentralUnknown = list(annotations.ClusterRecords)
	}
	return l
}

func (f *Facts) readRecords(ctx context.Context, cluster *live.Cluster, namespace string) {
	lease, err := get[coordinationv1.Lease](
		ctx, cluster, kube.Leases.GroupVersionResource, annotations.HomeNamespace, annotations.HomeName)
	if err == nil {
		f.Election = electionOf(lease, f.Now)
	}
	found := Leases(ctx, cluster, annotations.CollectorKey, namespace)
	leases := found.Leases
	f.RecordsUnknown = found.CentralUnknown
	for i := range leases {
		record := Record{Lease: types.NamespacedName{Namespace: leases[i].Namespace, Name: leases[i].Name}}
		record.Collector, err = annotations.ReadCollector(&leases[i])
		switch {
		case err == nil && !record.IsNotice():
			f.add(record)
		case err != nil && record.Lease.Namespace == annotations.ClusterRecords:
			f.RecordsUnknown = "the Lease " + record.Lease.String() + " cannot be read: " + err.Error()
		}
	}
	if !slices.ContainsFunc(f.Records, Record.wholeCluster) {
		f.readNotice(ctx, cluster)
	}
	slices.SortStableFunc(f.Records, func(a, b Record) int { return b.Renewed.Compare(a.Renewed) })
}

func (f *Facts) readNotice(ctx context.Context, cluster *live.Cluster) {
	notice, err := cluster.Notice(ctx)
	switch {
	case err == nil:
		f.add(Record{Collector: notice, Lease: types.NamespacedName{
			Namespace: annotations.NoticeNamespace, Name: annotations.NoticeName,
		}})
		f.RecordsUnknown = ""
	case f.RecordsUnknown == "":
	case apierrors.IsNotFound(err): // the right to read it comes with the collector's to write it
		f.RecordsUnknown = ""
	default:
		f.RecordsUnknown = Denied(err, "get the Lease "+annotations.NoticeNamespace+"/"+annotations.NoticeName) +
			", and " + f.RecordsUnknown
	}
}

// add lets the election's Lease, which runs out sooner, speak against a record.
func (f *Facts) add(r Record) {
	deposed := r.Election == annotations.HomeNamespace+"/"+annotations.HomeName && f.Election.Holder != "" && !f.Election.Held
	r.Alive = r.AliveAt(f.Now) && !deposed
	f.Records = append(f.Records, r)
}
