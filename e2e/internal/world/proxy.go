package world

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Proxy stands on loopback between a collector and the API server, to count
// requests and to inject faults. It is safe for concurrent use.
type Proxy struct {
	// Config and Kubeconfig lead to the proxy.
	Config     *rest.Config
	Kubeconfig string

	server   *httptest.Server
	upstream http.Handler
	down     atomic.Bool

	mu       sync.Mutex
	rules    []*rule
	lags     []*lag
	seen     []Request
	inFlight map[*Request]context.CancelFunc
}

// A Fault handles a request in the proxy's place. It may pass it on to server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

type rule struct {
	match Match
	fault Fault
}

type lag struct {
	match Match
	over  chan struct{}
}

// NewProxy starts a proxy that logs in with upstream, usually Plane.Config.
func NewProxy(t *testing.T, upstream *rest.Config) *Proxy {
	t.Helper()
	upstream = rest.CopyConfig(upstream)
	upstream.Dial = (&net.Dialer{}).DialContext // for a connection of its own, which a lag cannot clog for others
	transport, err := rest.TransportFor(upstream)
	require.NoError(t, err)
	target, err := url.Parse(upstream.Host)
	require.NoError(t, err)

	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{inFlight: map[*Request]context.CancelFunc{}}
	p.upstream = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet, ModifyResponse: p.makeLaggable,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.Listener = doorman{p.server.Listener, &p.down}
	p.server.StartTLS()
	t.Cleanup(func() {
		p.GoDown()
		p.server.Close()
		utilnet.CloseIdleConnectionsFor(transport)
	})

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	p.Config = &rest.Config{Host: p.server.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
	p.Kubeconfig = WriteKubeconfig(t, p.Config)
	return p
}

// WriteKubeconfig stores the configuration's server and login in a file of the test's.
func WriteKubeconfig(t *testing.T, config *rest.Config) (path string) {
	t.Helper()
	const name = "test"
	login := &clientcmdapi.AuthInfo{ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}
	login.Impersonate = config.Impersonate.UserName
	path = filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: login},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path))
	return path
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := parseRequest(r)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()

	var fault Fault
	p.locked(func() {
		p.seen, p.inFlight[&request] = append(p.seen, request), cancel
		for _, rule := range p.rules {
			if rule.match(request) {
				fault = rule.fault
			}
		}
	})
	defer p.locked(func() { delete(p.inFlight, &request) })
	if fault != nil {
		fault(w, r.WithContext(ctx), p.upstream)
	} else {
		p.upstream.ServeHTTP(w, r.WithContext(ctx))
	}
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Requests returns the matching requests so far, faulted or not, in order of arrival.
func (p *Proxy) Requests(match Match) (requests []Request) {
	p.locked(func() { requests = slices.Clone(p.seen) })
	return slices.DeleteFunc(requests, func(r Request) bool { return !match(r) })
}

// Count is the number of matching requests so far.
func (p *Proxy) Count(match Match) int { return len(p.Requests(match)) }

// Inject hands new matching requests to the fault until mend is called. The latest match wins.
func (p *Proxy) Inject(match Match, fault Fault) (mend func()) {
	added := &rule{match, fault}
	p.locked(func() { p.rules = append(p.rules, added) })
	return func() {
		p.locked(func() { p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool { return r == added }) })
	}
}

// Stall keeps new matching requests from the server until resume is called.
func (p *Proxy) Stall(match Match) (resume func()) {
	over := make(chan struct{})
	mend := p.Inject(match, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-over:
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	})
	return sync.OnceFunc(func() { mend(); close(over) })
}

// Lag holds back the events of the kind's watches, open or new, until catchUp is called.
func (p *Proxy) Lag(kind Kind) (catchUp func()) { return p.LagWatches(Any().Of(kind)) }

// LagWatches is Lag for the matching watches.
func (p *Proxy) LagWatches(match Match) (catchUp func()) {
	added := &lag{match, make(chan struct{})}
	p.locked(func() { p.lags = append(p.lags, added) })
	return sync.OnceFunc(func() { close(added.over) })
}

// Cut breaks off the matching requests that are in flight, such as watches.
func (p *Proxy) Cut(match Match) {
	p.locked(func() {
		for request, cancel := range p.inFlight {
			if match(*request) {
				cancel()
			}
		}
	})
}

// GoDown drops every connection, and each new one until comeBack is called.
func (p *Proxy) GoDown() (comeBack func()) {
	p.down.Store(true)
	p.server.CloseClientConnections()
	return func() { p.down.Store(false) }
}

// doorman keeps the port while the proxy is down, so that nothing else can take it.
type doorman struct {
	net.Listener
	down *atomic.Bool
}

func (d doorman) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil || !d.down.Load() {
			return conn, err
		}
		conn.Close()
	}
}

func (p *Proxy) makeLaggable(response *http.Response) error {
	if request := parseRequest(response.Request); request.Verb == Watch {
		response.Body = laggable{response.Body, p, request, response.Request.Context()}
	}
	return nil
}

type laggable struct {
	io.ReadCloser
	proxy   *Proxy
	request Request
	ctx     context.Context
}

// Read waits after reading, since a lag may begin while it waits for the server.
func (l laggable) Read(data []byte) (int, error) {
	n, err := l.ReadCloser.Read(data)
	var lags []*lag
	l.proxy.locked(func() { lags = l.proxy.lags })
	for _, lag := range lags {
		if lag.match(l.request) {
			select {
			case <-lag.over:
			case <-l.ctx.Done():
				return 0, l.ctx.Err()
			}
		}
	}
	return n, err
}
