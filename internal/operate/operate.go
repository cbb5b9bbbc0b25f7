// Package operate has what the packages below it share. They change a cluster for a user.
package operate

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/cascadegc/cascadegc/internal/inspect/kubectl"
)

// Session is a user and their cluster.
type Session struct {
	Config  *rest.Config
	Speller kubectl.Speller
	// Say writes one line of the result, and Note one line beside it.
	Say, Note func(format string, args ...any)
}

// ErrNo ends an operation that did not do what was asked, and has told the user why.
var ErrNo = errors.New("not done")

// ClockOffset is what to add to this machine's time to get the API server's.
// A collector reads our deadlines by the cluster's clock, so a laptop that is an
// hour behind would have a tree killed at once. It is zero if the server does not say.
func (s Session) ClockOffset(ctx context.Context) time.Duration {
	before := time.Now()
	date, err := s.serverDate(ctx)
	// The date is rounded down, and is that of some moment during the request.
	switch after, latest := time.Now(), date.Add(time.Second); {
	case err != nil:
	case after.Before(date):
		return date.Sub(after)
	case before.After(latest):
		return latest.Sub(before)
	}
	return 0
}

func (s Session) serverDate(ctx context.Context) (none time.Time, _ error) {
	server, _, err := rest.DefaultServerUrlFor(s.Config)
	if err != nil {
		return none, err
	}
	client, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.JoinPath("version").String(), nil)
	if err != nil {
		return none, err
	}
	response, err := client.Do(request)
	if err != nil {
		return none, err
	}
	defer response.Body.Close()
	return http.ParseTime(response.Header.Get("Date"))
}
