package collectors

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// The ServiceAccounts in kube-system as which stock writes, if its controller manager gives each controller one.
const (
	CollectorAccount  = "generic-garbage-collector"
	NamespacesAccount = "namespace-controller"
)

// State is what the stock collector can do.
type State string

// The states.
const (
	Off     State = "off"
	Fenced  State = "fenced"
	Active  State = "active"
	Unknown State = "unknown"
)

// Stock is the state of the stock collector in some part of a cluster.
type Stock struct {
	State State `json:"state"`
	// Proven means that a canary shows it. Otherwise it follows from what is installed.
	Proven   bool   `json:"proven"`
	Evidence string `json:"evidence"`
}

// Stopped reports whether stock is proven not to collect.
func (s Stock) Stopped() bool { return s.Proven && s.State != Active }

// manager is the traces of kube-controller-manager.
type manager struct {
	unknown  string // why its accounts could not be read
	accounts []string
	leads    bool
}

func readManager(ctx context.Context, cluster *live.Cluster, now time.Time) (m manager) {
	accounts := cluster.Metadata().Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts"))
	for _, name := range []string{CollectorAccount, NamespacesAccount} {
		_, err := accounts.Namespace(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil:
			m.accounts = append(m.accounts, name)
		case !apierrors.IsNotFound(err):
			return manager{unknown: Denied(err, "get serviceaccounts in kube-system")}
		}
	}
	lease, err := get[coordinationv1.Lease](
		ctx, cluster, kube.Leases.GroupVersionResource, metav1.NamespaceSystem, "kube-controller-manager")
	m.leads = err == nil && electionOf(lease, now).Held
	return m
}

// NoManager reports whether the caller would see a controller manager's accounts or Lease, and sees none.
func (f *Facts) NoManager() bool {
	return f.manager.unknown == "" && len(f.manager.accounts) == 0 && !f.manager.leads
}

// Nameless reports whether stock seems to collect under a name that no policy of deploy/ refuses.
func (f *Facts) Nameless() bool {
	if f.manager.unknown != "" || slices.Contains(f.manager.accounts, CollectorAccount) {
		return false
	}
	evidence := f.evidence("")
	return evidence == annotations.Writing || evidence == annotations.NoEvidence && f.manager.leads && len(f.manager.accounts) == 0
}

// Breached reports whether stock writes through a fence that is up.
func (f *Facts) Breached() bool {
	return f.Policies.Fence.Up() && f.evidence("") == annotations.Writing
}

// evidence is what a living collector's canary shows of a namespace, or with "" of the cluster.
func (f *Facts) evidence(namespace string) (found annotations.Evidence) {
	fence := f.Policies.Fence
	for _, r := range f.Records {
		if !r.Alive || !r.Covers(namespace) || r.Canary.Stock == annotations.NoEvidence {
			continue
		}
		// A canary from before the fence was installed or removed is out of date.
		if r.wholeCluster() && (fence != nil) != (r.Canary.Fence != annotations.NoFence) {
			continue
		}
		if r.Canary.Stock == annotations.Writing {
			return annotations.Writing
		}
		// The cluster's canary is inside the fence, and so says nothing of what lies outside.
		if !r.wholeCluster() || !fence.Up() || fence.Covers(namespace) {
			found = annotations.Silent
		}
	}
	return found
}

// StockIn judges a namespace, or with "" the whole cluster.
func (f *Facts) StockIn(namespace string) Stock {
	evidence, fenced := f.evidence(namespace), f.Policies.Fence.Covers(namespace)
	switch {
	case evidence == annotations.Writing:
		return Stock{Active, true, "it has edited the collector's canary"}
	case evidence == annotations.Silent && fenced:
		return Stock{Fenced, true, "the fence is up, and stock has left the collector's canary alone"}
	case evidence == annotations.Silent:
		return Stock{Off, true, "it has left the collector's canary alone, so it is switched off, down or refused"}
	case f.Nameless():
		return Stock{Active, false, "kube-controller-manager holds its Lease, and has no account for each controller"}
	case fenced:
		return Stock{Fenced, false, "the fence is up, but no running collector has tried it yet"}
	case slices.Contains(f.manager.accounts, CollectorAccount):
		return Stock{Active, false, "its account exists, and nothing shows that it is off or fenced here"}
	case f.Policies.Fence.Up():
		return Stock{Unknown, false, "the fence does not cover this, so the collector's canary says nothing of it"}
	case f.manager.unknown != "":
		return Stock{Unknown, false, "no running collector has a canary to show, and " + f.manager.unknown}
	}
	return Stock{Unknown, false, "it has no account in kube-system, and no running collector has a canary to show"}
}

// StockEmpties reports whether the stock namespace controller may act on a namespace, or with "" on any.
// No canary tries that controller, which is switched off apart from the collector.
func (f *Facts) StockEmpties(namespace string) bool {
	stock := f.StockIn(namespace)
	return !stock.Stopped() || stock.State == Off && !f.NoManager()
}

// PoliciesBind reports whether nothing shows that stock escapes the policies that name its accounts.
func (f *Facts) PoliciesBind() bool { return !f.Nameless() && !f.Breached() }
