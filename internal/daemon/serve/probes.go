package serve

import (
	"fmt"
	"net/http"

	"github.com/cascadegc/cascadegc/collector"
)

// Health answers unless the collector is wedged. It asks nothing of the API
// server, whose outage a restart would not mend.
func Health(c *collector.Collector) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.Status() // takes the graph's lock
		fmt.Fprintln(w, "ok")
	})
}

// Readiness fails until ready is closed.
func Readiness(ready <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-ready:
			fmt.Fprintln(w, "ok")
		default:
			http.Error(w, "the first lists have not ended", http.StatusServiceUnavailable)
		}
	})
}
