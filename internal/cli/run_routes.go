package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/collector"
	"github.com/cascadegc/cascadegc/internal/daemon/metrics"
	"github.com/cascadegc/cascadegc/internal/daemon/serve"
	"github.com/cascadegc/cascadegc/internal/record/journal"
)

// runRoutes is what gc run serves over HTTP.
type runRoutes struct {
	serve.Options
	private []string
}

// The values of --serve.
const (
	serveGraph   = "graph"
	serveJournal = "journal"
	servePprof   = "pprof"
)

func (r *runRoutes) addFlags(flags *pflag.FlagSet) {
	// A fixed port would make collectors on one machine fight over it.
	flags.StringVar(&r.Address, "listen", "127.0.0.1:0", "Where to serve /healthz, /readyz and /metrics. Port 0 is a free one, which the log names. Empty is nowhere.")
	flags.StringSliceVar(&r.private, "serve", nil, "Also serve graph, journal or pprof. Off loopback they need TLS. Repeatable.")
	flags.StringVar(&r.CertFile, "tls-cert-file", "", "Serve HTTPS with this certificate. Callers of --serve then need Kubernetes authorisation.")
	flags.StringVar(&r.KeyFile, "tls-key-file", "", "The key of --tls-cert-file.")
}

func (r *runRoutes) validate(hasJournal bool) error {
	for _, name := range r.private {
		if name != serveGraph && name != serveJournal && name != servePprof {
			return fmt.Errorf("--serve has %q, and takes graph, journal and pprof", name)
		}
	}
	if slices.Contains(r.private, serveJournal) && !hasJournal {
		return errors.New("--serve=journal needs --journal")
	}
	if r.Address == "" && (len(r.private) > 0 || r.CertFile != "" || r.KeyFile != "") {
		return errors.New("--serve and the TLS flags need an address in --listen")
	}
	return nil
}

// listen returns nil if there is no address.
func (r *runRoutes) listen(config *rest.Config, log *slog.Logger) (*serve.Server, error) {
	if r.Address == "" {
		return nil, nil
	}
	r.Private = len(r.private) > 0
	return serve.Listen(config, r.Options, log)
}

func (r *runRoutes) add(server *serve.Server, c *collector.Collector, counts *metrics.Metrics, journalDir string) {
	server.Open("/healthz", serve.Health(c))
	server.Open("/readyz", serve.Readiness(c.Ready()))
	server.Open("/metrics", counts.Handler(c))
	if slices.Contains(r.private, serveGraph) {
		server.Private("/graph", serve.Graph(c.View))
	}
	if slices.Contains(r.private, serveJournal) {
		server.Private(journal.Route, journal.Handler(journalDir))
	}
	if slices.Contains(r.private, servePprof) {
		// Not pprof.Cmdline: the arguments may hold a token.
		server.Private("/debug/pprof/", http.HandlerFunc(pprof.Index))
		server.Private("/debug/pprof/profile", http.HandlerFunc(pprof.Profile))
		server.Private("/debug/pprof/trace", http.HandlerFunc(pprof.Trace))
	}
}
