package cli

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// clockOffset is what to add to this machine's time to get the API server's.
// A collector reads our deadlines by the cluster's clock, so a laptop that is an
// hour behind would have a tree killed at once. It is zero if the server does not say.
func (s *source) clockOffset(ctx context.Context) time.Duration {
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

func (s *source) serverDate(ctx context.Context) (none time.Time, _ error) {
	config, err := s.connection.config()
	if err != nil {
		return none, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return none, err
	}
	client, err := rest.HTTPClientFor(config)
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
