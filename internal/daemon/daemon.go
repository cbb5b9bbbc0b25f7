// Package daemon runs the collector with what surrounds it: election, metrics, routes, the journal and the trash.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/daemon/election"
	"github.com/cascadegc/cascadegc/internal/daemon/metrics"
	"github.com/cascadegc/cascadegc/internal/daemon/serve"
	"github.com/cascadegc/cascadegc/internal/daemon/trial"
	"github.com/cascadegc/cascadegc/internal/daemon/version"
	"github.com/cascadegc/cascadegc/internal/record/journal"
	"github.com/cascadegc/cascadegc/internal/record/trash"
)

// Options is the flags of gc run.
type Options struct {
	Collector collector.Options
	Journal   journal.Options
	Trash     TrashOptions
	Elect     bool
	Lease     election.Options
	HTTP      serve.Options // with no address, nothing is served
	Serve     []string      // the private routes
	Draw      serve.Draw    // for the route of the graph
}

// The private routes.
const (
	serveGraph   = "graph"
	serveJournal = "journal"
	servePprof   = "pprof"
	serveTrash   = "trash"
	serveVerdict = "verdict"
)

// Validate finds the mistakes that need no cluster.
func (o Options) Validate() error {
	if c := o.Collector; c.Workers == 0 || c.BarrierTimeout == 0 || c.MaxGrace == 0 {
		return errors.New("--workers, --barrier-timeout and --max-grace must be above zero")
	}
	for _, name := range o.Serve {
		if !slices.Contains([]string{serveGraph, serveJournal, servePprof, serveTrash, serveVerdict}, name) {
			return fmt.Errorf("--serve has %q, and takes graph, journal, pprof, trash and verdict", name)
		}
	}
	if slices.Contains(o.Serve, serveJournal) && o.Journal.Dir == "" {
		return errors.New("--serve=journal needs --journal")
	}
	if slices.Contains(o.Serve, serveVerdict) && !o.Collector.Observe {
		return errors.New("--serve=verdict needs --observe")
	}
	if o.HTTP.Address == "" && (len(o.Serve) > 0 || o.HTTP.CertFile != "" || o.HTTP.KeyFile != "") {
		return errors.New("--serve and the TLS flags need an address in --listen")
	}
	return o.validateTrash()
}

// Run collects until ctx ends.
func (o Options) Run(ctx context.Context, config *rest.Config, log *slog.Logger) error {
	candidate, err := o.candidate(config, log)
	if err != nil {
		return err
	}

	// The records are opened last, so that bad input leaves no folder behind.
	var writer *journal.Writer
	var recorder *trash.Recorder
	counts := metrics.New()
	options := o.Collector
	options.Logger = log
	if candidate != nil {
		options.Standby, options.LeadsUntil = true, candidate.LeadsUntil
	}
	if o.Trash.Required {
		options.LeadsUntil = onlyWhile(func() error { return recorder.Failure() }, options.LeadsUntil)
	}
	comparison := trial.New(log)
	if options.Observe {
		options.OnGone = comparison.Gone
	}
	options.OnRecord = func(record collector.Record) {
		counts.Record(record)
		comparison.Record(record)
		if writer != nil {
			writer.Record(record)
		}
	}
	c, err := collector.New(config, options)
	if err != nil {
		return err
	}
	publisher, done, err := o.publisher(config, c, candidate, log)
	if err != nil {
		return err
	}
	defer done()
	counts.DescribeStock(publisher.Found)
	companion := publisher.Run
	if options.Observe {
		companion = func(ctx context.Context) { comparison.Run(ctx, c.View) }
	}
	var server *serve.Server
	if o.HTTP.Address != "" {
		o.HTTP.Private = len(o.Serve) > 0
		server, err = serve.Listen(config, o.HTTP, log)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	if o.Trash.Dir != "" {
		recorder, err = o.openTrash(config, log)
		if err != nil {
			return err
		}
		counts.DescribeTrash(recorder.Status)
	}
	if o.Journal.Dir != "" {
		writer, err = journal.Open(o.Journal, log)
		if err != nil {
			return err
		}
		counts.CountLostEntries(writer.Lost)
	}

	log.Info("starting", "server", config.Host, "version", version.Current().Version)
	parts, ctx := errgroup.WithContext(ctx)
	if recorder != nil {
		parts.Go(func() error { recorder.Run(ctx); return nil })
	}
	if slices.Contains(o.Serve, serveTrash) {
		server.Private(trash.Route, recorder.Handler(serve.MayList))
	}
	if server != nil {
		o.addRoutes(server, c, counts, comparison)
		log.Info("listening", "url", server.URL())
		parts.Go(func() error { return server.Run(ctx) })
	}
	parts.Go(func() error { return runAsElected(ctx, c, candidate, companion) })
	err = parts.Wait()
	if err == nil && options.Observe {
		comparison.Verdict(c.View).Log(log)
	}
	if writer != nil {
		if err := writer.Close(); err != nil {
			log.Warn("the journal is incomplete", "error", err)
		}
	}
	if err == nil {
		log.Info("stopped")
	}
	return err
}

// candidate returns nil if there is to be no election.
func (o Options) candidate(config *rest.Config, log *slog.Logger) (*election.Candidate, error) {
	if !o.Elect {
		return nil, nil
	}
	candidate, err := election.New(config, o.Lease, log)
	if err == nil && o.Collector.Observe {
		log.Info("--observe takes no Lease: that would be a write, and would stop the collector that acts")
		return nil, nil
	}
	return candidate, err
}

// runAsElected stops the leader's writes before the rest of the collector, so that the last are still reported.
// The companion runs for as long as the process leads.
func runAsElected(
	ctx context.Context, c *collector.Collector, candidate *election.Candidate, companion func(context.Context),
) (err error) {
	if candidate == nil {
		beside(ctx, companion, func(ctx context.Context) { err = c.Run(ctx) })
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { return c.Run(following) })
	parts.Go(func() error {
		defer stopFollowing()
		return candidate.Run(ctx, func(term context.Context) { beside(term, companion, c.Lead) })
	})
	return parts.Wait()
}

func (o Options) addRoutes(server *serve.Server, c *collector.Collector, counts *metrics.Metrics, comparison *trial.Trial) {
	server.Open("/healthz", serve.Health(c))
	server.Open("/readyz", serve.Readiness(c.Ready()))
	server.Open("/metrics", counts.Handler(c))
	if slices.Contains(o.Serve, serveGraph) {
		server.Private("/graph", serve.Graph(c.View, o.Draw))
	}
	if slices.Contains(o.Serve, serveJournal) {
		server.Private(journal.Route, journal.Handler(o.Journal.Dir))
	}
	if slices.Contains(o.Serve, serveVerdict) {
		server.Private("/verdict", comparison.Handler(c.View))
	}
	if slices.Contains(o.Serve, servePprof) {
		// Not pprof.Cmdline: the arguments may hold a token.
		server.Private("/debug/pprof/", http.HandlerFunc(pprof.Index))
		server.Private("/debug/pprof/profile", http.HandlerFunc(pprof.Profile))
		server.Private("/debug/pprof/trace", http.HandlerFunc(pprof.Trace))
	}
}
