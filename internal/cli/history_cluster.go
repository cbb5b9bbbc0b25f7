package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/helm"
	"github.com/cascadegc/cascadegc/internal/inspect/live"
	"github.com/cascadegc/cascadegc/internal/printable"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

// clusterPatience is short, since history is for when things are broken.
const clusterPatience = 10 * time.Second

// addClusterFlags takes only two of kubectl's flags, since others name the way to the journal here.
func (h *historyCommand) addClusterFlags() {
	all := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	h.cluster = newConnection(all)
	h.cmd.Flags().AddFlag(all.Lookup(clientcmd.RecommendedConfigPathFlag))
	h.cmd.Flags().AddFlag(all.Lookup(clientcmd.FlagContext))
}

// askCluster answers for a type that the journal does not know. If no cluster can help, the first answer stands.
func (h *historyCommand) askCluster(ctx context.Context, first journal.History) (journal.History, error) {
	limited, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	cluster, err := h.connect(limited)
	if err != nil {
		h.note("No cluster can say what %q is: %s", h.query.Type, err)
		return first, ctx.Err()
	}
	defer cluster.Close()
	if kinds := cluster.Catalog.Match(h.query.Type); len(kinds) > 0 {
		h.query.Type, h.served = kinds[0].GroupKind().String(), true
		return h.from.read(ctx, h.query)
	}
	if h.query.Type != "helm" || h.query.Name == "" {
		return first, nil
	}
	namespace, _, _ := h.cluster.loader().Namespace() // the kubeconfig has loaded before
	namespace = cmp.Or(h.query.Namespace, namespace)
	release, err := helm.Load(limited, cluster.Dynamic(), namespace, h.query.Name)
	if errors.Is(err, helm.ErrNoRecord) {
		h.note("Namespace %s has no record of an installed release %q.", namespace, h.query.Name)
		return first, nil
	} else if err != nil {
		return first, fmt.Errorf("helm/%s in namespace %s: %w", h.query.Name, namespace, err)
	}
	if release.ReachesBeyondNamespace(cluster.Catalog) {
		namespace = ""
	}
	return h.readAbout(ctx, namespace, release.Named(cluster.Catalog))
}

func (h *historyCommand) connect(ctx context.Context) (*live.Cluster, error) {
	config, err := h.cluster.config()
	if err != nil {
		return nil, err
	}
	return live.Connect(ctx, config)
}

// readAbout reads the journal once for many objects and their dependents.
func (h *historyCommand) readAbout(ctx context.Context, namespace string, objects []graph.Identity) (journal.History, error) {
	named := map[graph.Identity]bool{}
	for _, id := range objects {
		named[id] = true
	}
	h.query.Dependents = true
	history, err := h.from.read(ctx, journal.Query{Namespace: namespace, Since: h.query.Since})
	return history.About(func(o journal.Object) bool {
		return named[graph.Identity{Kind: schema.GroupKind{Group: o.Group, Kind: o.Kind}, Namespace: o.Namespace, Name: o.Name}]
	}, h.query.Limit), err
}

func (h *historyCommand) note(format string, args ...any) {
	h.cmd.PrintErrln(printable.Text(fmt.Sprintf(format, args...)))
}
