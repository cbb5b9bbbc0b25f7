package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/annotations"
	"github.com/cascadegc/cascadegc/internal/daemon/election"
	"github.com/cascadegc/cascadegc/internal/daemon/presence"
	"github.com/cascadegc/cascadegc/internal/daemon/version"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// publisher describes this process. The candidate may be nil. Call done when the publisher has run.
func (o Options) publisher(
	config *rest.Config, c *collector.Collector, candidate *election.Candidate, log *slog.Logger,
) (_ *presence.Publisher, done func(), _ error) {
	connection, err := kube.Connect(config)
	if err != nil {
		return nil, nil, err
	}
	host, _ := os.Hostname() // only for people
	flags := o.Collector
	options := presence.Options{
		Client: connection, Source: c, Log: log, User: connection.User, Name: cmp.Or(o.Lease.Name, annotations.HomeName),
		Self: annotations.Collector{
			Release: version.Current().Version, Identity: host, Started: time.Now().UTC().Truncate(time.Second),
			Namespaces: flags.Namespaces, IgnoreResources: flags.IgnoreResources, IgnoreForbidden: flags.IgnoreForbidden,
			KeepNamespaces: flags.KeepNamespaces, HoldsDangling: flags.MaxDangling > 0 || flags.RestoreHold > 0,
			Features: graph.Features{CrossNamespaceOwners: flags.CrossNamespaceOwners, ConfigDependsOn: flags.ConfigDependsOn},
		},
	}
	if candidate != nil {
		options.LeadsUntil = candidate.LeadsUntil
		options.Self.Identity, options.Self.Election = candidate.Identity(), o.Lease.Namespace+"/"+o.Lease.Name
	}
	return presence.New(options), connection.Close, nil
}

// beside runs work and its companion, and returns when both have. The companion ends with the work.
func beside(ctx context.Context, companion func(context.Context), work func(context.Context)) {
	var running wait.Group
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Start(func() { companion(ctx) })
	work(ctx)
}
