package kube

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/cascadegc/cascadegc/graph"
)

const (
	requestTimeout   = 35 * time.Second // just over the longest that an admission webhook may take
	discoveryTimeout = 10 * time.Second
)

// restClient takes its transport, and so all of authentication, from client-go.
// It builds requests itself because client-go's sleep through Retry-After and
// decode every field of an object.
type restClient struct {
	config   *rest.Config
	http     *http.Client
	base     url.URL
	closeAll func()

	requestTimeout, discoveryTimeout time.Duration
}

func newREST(config *rest.Config) (*restClient, error) {
	config, closeAll := WithOwnConnections(config)
	config.UserAgent = cmp.Or(config.UserAgent, "cascadegc")
	config.Timeout, config.QPS, config.RateLimiter = 0, -1, nil
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, nil

	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	client.CheckRedirect = keepMethod
	return &restClient{
		config: config, http: client, base: *base, closeAll: closeAll,
		requestTimeout: requestTimeout, discoveryTimeout: discoveryTimeout,
	}, nil
}

func (c *restClient) Close() { c.closeAll() }

// WithOwnConnections returns a copy of config, and a function that closes the connections made
// with it so far. A dialer of its own also keeps the transport out of client-go's global cache.
func WithOwnConnections(config *rest.Config) (_ *rest.Config, closeAll func()) {
	config = rest.CopyConfig(config)
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	dialer := connrotation.NewDialer(config.Dial)
	config.Dial = dialer.DialContext
	return config, dialer.CloseAll
}

// Connection is a Client and, on its transport, client-go's clients, for what needs more of an object than collection.
type Connection struct {
	Client
	Metadata metadata.Interface
	Dynamic  dynamic.Interface
	REST     rest.Interface // for JSON that the caller decodes

	own *restClient
}

// Connect is [New] for a command: config.Timeout, if it is set, limits each request. It sends nothing.
func Connect(config *rest.Config) (*Connection, error) {
	c, err := newREST(config)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(config.Timeout, requestTimeout)
	c.requestTimeout, c.discoveryTimeout = timeout, timeout
	client := &http.Client{Transport: noRetryAfter{c.http.Transport}, CheckRedirect: keepMethod, Timeout: timeout}
	metadataClient, err := metadata.NewForConfigAndClient(c.config, client)
	if err != nil {
		return nil, err
	}
	dynamicClient, err := dynamic.NewForConfigAndClient(c.config, client)
	if err != nil {
		return nil, err
	}
	plain, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(c.config), client)
	return &Connection{c, metadataClient, dynamicClient, plain, c}, err
}

// CreateWhole creates an object. It reads only the metadata of the reply, and so costs less than Dynamic's Create.
func (c *Connection) CreateWhole(
	ctx context.Context, r Resource, o *unstructured.Unstructured, fieldManager string,
) (graph.Object, error) {
	query := url.Values{"fieldManager": {fieldManager}}
	create, err := withJSON(request{method: http.MethodPost, resource: r, namespace: o.GetNamespace(), query: query}, o.Object)
	if err != nil {
		return graph.Object{}, err
	}
	return c.own.object(ctx, create)
}

// keepMethod does not follow a redirect that turns a write into a GET, whose success would pass for the write's.
func keepMethod(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	if next.Method != via[0].Method || len(via) >= mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// discoveryClient keeps client-go's discovery from sleeping through ten dropped connections or Retry-After
// replies, and then reporting only a timeout. It also gives it a context, which it does not take before 0.37.
func (c *restClient) discoveryClient(ctx context.Context) (*discovery.DiscoveryClient, error) {
	client := &http.Client{Transport: withContext{ctx, c.http.Transport}, CheckRedirect: keepMethod}
	retrying, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, client)
	if err != nil {
		return nil, err
	}
	return discovery.NewDiscoveryClient(noRetries{retrying.RESTClient()}), nil
}

type noRetries struct{ rest.Interface }

func (c noRetries) Get() *rest.Request { return c.Interface.Get().MaxRetries(0) }

type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t withContext) RoundTrip(r *http.Request) (*http.Response, error) {
	return cmp.Or(t.next, http.DefaultTransport).RoundTrip(r.WithContext(t.ctx))
}

// noRetryAfter keeps client-go's other clients from sleeping through ten Retry-After
// replies, which is how a dead conversion webhook answers for as long as it is dead.
type noRetryAfter struct{ next http.RoundTripper }

func (t noRetryAfter) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err == nil {
		response.Header.Del("Retry-After")
	}
	return response, err
}
