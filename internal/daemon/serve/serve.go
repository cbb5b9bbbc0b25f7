// Package serve is the collector's one HTTP address.
//
// A route is open, or it is private because it shows the names of objects. A
// private route is served over TLS to callers whom Kubernetes authorises, or in
// the clear on loopback, and in no other way: a bearer token must not cross a
// network unencrypted.
package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// Options says where to listen.
type Options struct {
	Address           string
	CertFile, KeyFile string
	// Private says that there will be private routes.
	Private bool
}

// Server is an address that is listened on. Add its routes, then call Run.
type Server struct {
	listener net.Listener
	scheme   string
	routes   *http.ServeMux
	guard    func(http.Handler) http.Handler
	log      *slog.Logger
}

// Listen takes the address. Callers are checked with the cluster that config names.
func Listen(config *rest.Config, options Options, log *slog.Logger) (*Server, error) {
	address, err := options.resolve()
	if err != nil {
		return nil, err
	}
	s := &Server{scheme: "http", routes: http.NewServeMux(), guard: onlyLocalNames, log: log}
	var secure *tls.Config
	if options.CertFile != "" {
		pair := &keyPair{certFile: options.CertFile, keyFile: options.KeyFile}
		if _, err := pair.current(nil); err != nil {
			return nil, err
		}
		reviews, err := newReviewer(config, log)
		if err != nil {
			return nil, err
		}
		s.scheme, s.guard, secure = "https", reviews.guard, &tls.Config{GetCertificate: pair.current, MinVersion: tls.VersionTLS12}
	}
	s.listener, err = net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	if secure != nil {
		s.listener = tls.NewListener(s.listener, secure)
	}
	return s, nil
}

// resolve gives the address that will be bound, so that the check cannot be about another.
func (o Options) resolve() (*net.TCPAddr, error) {
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("--tls-cert-file and --tls-key-file go together")
	}
	address, err := net.ResolveTCPAddr("tcp", o.Address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT: %w", err)
	}
	if o.Private && o.CertFile == "" && !address.IP.IsLoopback() {
		return nil, fmt.Errorf("%q is not on loopback, so callers of --serve must send a token, "+
			"and that needs --tls-cert-file and --tls-key-file", o.Address)
	}
	return address, nil
}

// URL has the port that was chosen, if the address left it open.
func (s *Server) URL() string { return s.scheme + "://" + s.listener.Addr().String() }

// Open adds a route for anyone.
func (s *Server) Open(path string, handler http.Handler) { s.routes.Handle("GET "+path, handler) }

// Private adds a route that shows the names of objects. It needs Options.Private.
func (s *Server) Private(path string, handler http.Handler) { s.Open(path, s.guard(handler)) }

// Close gives up the address, whether or not the server has run.
func (s *Server) Close() { _ = s.listener.Close() }

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			s.routes.ServeHTTP(w, r)
		}),
		ReadTimeout: 10 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", s.URL(), err)
	}
	return nil
}
