package gitops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
)

const (
	argoFinalizer    = "resources-finalizer.argocd.argoproj.io"
	argoInBackground = argoFinalizer + "/background"
)

var applications = inventory.NewDetail[application](inventory.DetailSpec{
	Name: "application", Kinds: []schema.GroupKind{Application},
})

type application struct {
	Spec struct {
		Destination struct {
			Server string `json:"server"`
			Name   string `json:"name"`
		} `json:"destination"`
		SyncPolicy struct {
			Automated struct {
				Enabled  *bool `json:"enabled"`
				SelfHeal bool  `json:"selfHeal"`
			} `json:"automated"`
		} `json:"syncPolicy"`
	} `json:"spec"`
	Status struct {
		Resources []resource `json:"resources"`
	} `json:"status"`
}

type resource struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Hook      bool   `json:"hook"`
	Obsolete  bool   `json:"requiresPruning"`
}

func (r resource) id() inventory.ID {
	return inventory.ID{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// cluster is empty for Argo CD's own.
func (a application) cluster() string {
	destination := cmp.Or(a.Spec.Destination.Server, a.Spec.Destination.Name)
	host := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(destination, "/"), ":443"), ".cluster.local")
	if destination == "in-cluster" || host == "https://kubernetes.default.svc" {
		return ""
	}
	return destination
}

func (a application) heals() bool {
	automated := a.Spec.SyncPolicy.Automated
	return automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled)
}

func hasOption(list, option string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(s string) bool { return strings.TrimSpace(s) == option })
}

// trackedByOther reads an annotation of the form [NAMESPACE_]APPLICATION:GROUP/KIND:NAMESPACE/NAME.
func (m marks) trackedByOther(app inventory.ID) (string, bool) {
	tracker, _, _ := strings.Cut(m.Annotations.TrackingID, ":")
	return tracker, tracker != "" && tracker != app.Name && tracker != app.Namespace+"_"+app.Name
}

func (x *Index) readApplication(ctx context.Context, app *App) {
	a, presence := applications.Get(ctx, x.inv, inventory.IDOf(app.Node))
	if presence != inventory.Present {
		app.SettingsUnread = true
		return
	}
	app.spareAll("")
	app.Waits = true
	if app.Finalizer != argoInBackground {
		app.Policy = metav1.DeletePropagationForeground
	}
	app.Cluster = a.Value.cluster()
	if app.Cluster != "" {
		return
	}
	for _, r := range a.Value.Status.Resources {
		x.add(app, r.id(), func(n graph.Node) string {
			m, _ := x.marksOf(ctx, n)
			switch tracker, other := m.trackedByOther(a.ID); {
			case n == app.Node:
				return "it is the Application itself"
			case n.Kind() == inventory.CRD:
				return "it is a CRD"
			case hasOption(m.Annotations.SyncOptions, "Delete=false"):
				return "it has the sync option Delete=false"
			case hasOption(m.Annotations.HelmPolicy, "keep"):
				return "it has helm.sh/resource-policy: keep"
			case other:
				return "it is tracked by the Application " + tracker
			}
			return ""
		})
	}
}
