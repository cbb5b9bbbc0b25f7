package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/cascadegc/cascadegc/internal/record/served"
)

// Route is where `gc run` serves the journal.
const Route = "/journal"

// mostServed keeps an answer from taking the collector's memory.
const mostServed = 10_000

// Handler answers queries from the journal in a folder, one at a time. It shows
// the names of objects in every namespace, and leaves authorisation to its caller.
func Handler(dir string) http.Handler {
	turn := make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "the journal can only be read", http.StatusMethodNotAllowed)
			return
		}
		q, err := parseQuery(r.URL.RawQuery)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if q.Limit == 0 || q.Limit > mostServed {
			q.Limit = mostServed
		}
		select {
		case turn <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		history, err := Read(r.Context(), dir, q)
		if <-turn; err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = json.NewEncoder(w).Encode(history) // it fails only if the caller has left
	})
}

func parseQuery(raw string) (q Query, _ error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, err
	}
	for key := range values {
		switch value := values.Get(key); key {
		case "uid":
			q.UID = types.UID(value)
		case "type":
			q.Type = value
		case "name":
			q.Name = value
		case "namespace":
			q.Namespace = value
		case "dependents":
			q.Dependents, err = strconv.ParseBool(value)
		case "since":
			q.Since, err = time.Parse(time.RFC3339, value)
		case "limit":
			q.Limit, err = strconv.Atoi(value)
			if q.Limit < 0 {
				err = errors.New("it is negative")
			}
		default:
			err = errors.New("the parameters are uid, type, name, namespace, dependents, since and limit")
		}
		if err != nil {
			return q, fmt.Errorf("bad parameter %q: %w", key, err)
		}
	}
	return q, nil
}

func (q Query) encode() string {
	values := url.Values{}
	set := func(key, value string, given bool) {
		if given {
			values.Set(key, value)
		}
	}
	set("uid", string(q.UID), q.UID != "")
	set("type", q.Type, q.Type != "")
	set("name", q.Name, q.Name != "")
	set("namespace", q.Namespace, q.Namespace != "")
	set("dependents", "true", q.Dependents)
	set("since", q.Since.UTC().Format(time.RFC3339Nano), !q.Since.IsZero())
	set("limit", strconv.Itoa(q.Limit), q.Limit > 0)
	return values.Encode()
}

// Fetch answers a query from a running collector. The address need not end in Route.
func Fetch(ctx context.Context, client *http.Client, address url.URL, q Query) (h History, _ error) {
	body, shown, err := served.Get(ctx, client, address, Route, q.encode())
	if err != nil {
		return h, err
	}
	defer body.Close()
	switch err := json.NewDecoder(body).Decode(&h); {
	case h.Version > Version:
		return History{}, fmt.Errorf("%s answered in version %d, which needs a later release of gc", shown, h.Version)
	case err != nil:
		return History{}, fmt.Errorf("%s did not answer with a journal: %w", shown, err)
	case h.Version < 1:
		return History{}, fmt.Errorf("%s did not answer with a journal", shown)
	}
	return h, nil
}
