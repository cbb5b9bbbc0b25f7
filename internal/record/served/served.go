// Package served asks a running collector for a record that it serves.
package served

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Get returns the body of the answer to a query, and the address as a message may show it. The address
// need not end in the route, which has the name of the record and of its flag.
func Get(ctx context.Context, client *http.Client, address url.URL, route, query string) (io.ReadCloser, string, error) {
	if !strings.HasSuffix(address.Path, route) {
		address = *address.JoinPath(route)
	}
	record, shown := path.Base(route), address.Redacted()
	address.RawQuery = query
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, shown, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, shown, fmt.Errorf("read the %s: %w", record, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, shown, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, shown, fmt.Errorf("%s serves no %s: the collector needs --%[2]s and --serve=%[2]s", shown, record)
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // the status says enough without it
	return nil, shown, fmt.Errorf("%s answered %s: %s", shown, response.Status, strings.TrimSpace(string(text)))
}
