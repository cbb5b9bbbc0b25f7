package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/transport"
)

// remoteFlags says how to reach a collector that serves a record. The
// kubeconfig's credentials are for the API server, and never go to a collector.
type remoteFlags struct {
	flag      string // that names the record
	prefix    string // keeps the others apart from kubectl's
	tokenFile string
	tls       transport.TLSConfig
}

func (r *remoteFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.tokenFile, r.prefix+"token-file", "", "for an https URL: a file with a bearer token that the cluster accepts")
	flags.StringVar(&r.tls.CAFile, r.prefix+"certificate-authority", "",
		"for an https URL: the certificate that signed the collector's")
	flags.StringVar(&r.tls.ServerName, r.prefix+"tls-server-name", "",
		"for an https URL: the name in the collector's certificate, as behind a port-forward")
}

// address returns nil for a path on this machine.
func (r *remoteFlags) address(location string) (*url.URL, error) {
	if !strings.HasPrefix(location, "https://") && r.tokenFile+r.tls.CAFile+r.tls.ServerName != "" {
		const needHTTPS = "--%[1]stoken-file, --%[1]scertificate-authority and --%[1]stls-server-name need an https URL in --%[2]s"
		return nil, fmt.Errorf(needHTTPS, r.prefix, r.flag)
	}
	if !strings.Contains(location, "://") {
		return nil, nil
	}
	address, err := url.Parse(location)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, fmt.Errorf("--%s is %q, which is neither a folder nor an http or https URL", r.flag, location)
	}
	return address, nil
}

func (r *remoteFlags) client() (*http.Client, error) {
	config := &transport.Config{TLS: r.tls}
	if r.tokenFile != "" {
		token, err := os.ReadFile(r.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("read --%stoken-file: %w", r.prefix, err)
		}
		config.BearerToken = strings.TrimSpace(string(token))
		if config.BearerToken == "" {
			return nil, fmt.Errorf("--%stoken-file %s is empty", r.prefix, r.tokenFile)
		}
	}
	roundTripper, err := transport.New(config)
	if err != nil {
		return nil, fmt.Errorf("read --%scertificate-authority: %w", r.prefix, err)
	}
	return &http.Client{
		Transport: roundTripper, Timeout: 2 * time.Minute,
		// The token would follow a redirect anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
