package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/transport"

	"github.com/cascadegc/cascadegc/internal/record/journal"
)

// journalSource is a journal's folder, or a collector that serves it. The
// kubeconfig's credentials are for the API server, and never go to a collector.
type journalSource struct {
	location, tokenFile string
	tls                 transport.TLSConfig
}

func (s *journalSource) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.location, "journal", "",
		"the journal's folder, one of its files, or the URL of a collector that has --serve=journal")
	flags.StringVar(&s.tokenFile, "token-file", "", "for an https URL: a file with a bearer token that the cluster accepts")
	flags.StringVar(&s.tls.CAFile, "certificate-authority", "", "for an https URL: the certificate that signed the collector's")
	flags.StringVar(&s.tls.ServerName, "tls-server-name", "",
		"for an https URL: the name in the collector's certificate, as behind a port-forward")
}

func (s *journalSource) read(ctx context.Context, q journal.Query) (journal.History, error) {
	const needHTTPS = "--token-file, --certificate-authority and --tls-server-name need an https URL in --journal"
	switch {
	case s.location == "":
		return journal.History{}, errors.New("--journal is needed: the folder that 'gc run --journal' writes, or the collector's URL")
	case !strings.HasPrefix(s.location, "https://") && s.tokenFile+s.tls.CAFile+s.tls.ServerName != "":
		return journal.History{}, errors.New(needHTTPS)
	case !strings.Contains(s.location, "://"):
		return journal.Read(ctx, s.location, q)
	}
	address, err := url.Parse(s.location)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return journal.History{}, fmt.Errorf("--journal is %q, which is neither a folder nor an http or https URL", s.location)
	}
	client, err := s.client()
	if err != nil {
		return journal.History{}, err
	}
	return journal.Fetch(ctx, client, *address, q)
}

func (s *journalSource) client() (*http.Client, error) {
	config := &transport.Config{TLS: s.tls}
	if s.tokenFile != "" {
		token, err := os.ReadFile(s.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("read --token-file: %w", err)
		}
		config.BearerToken = strings.TrimSpace(string(token))
		if config.BearerToken == "" {
			return nil, fmt.Errorf("--token-file %s is empty", s.tokenFile)
		}
	}
	roundTripper, err := transport.New(config)
	if err != nil {
		return nil, fmt.Errorf("read --certificate-authority: %w", err)
	}
	return &http.Client{
		Transport: roundTripper, Timeout: 2 * time.Minute,
		// The token would follow a redirect anywhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
