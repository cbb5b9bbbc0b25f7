package kube

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// ClockOffset is what to add to this machine's time to get the API server's. It is zero if the server does not say.
func ClockOffset(ctx context.Context, config *rest.Config) time.Duration {
	before := time.Now()
	date, err := serverDate(ctx, config)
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

func serverDate(ctx context.Context, config *rest.Config) (none time.Time, _ error) {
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
