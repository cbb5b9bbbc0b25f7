package trash

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/internal/record/deleted"
	"github.com/cascadegc/cascadegc/internal/record/served"
)

// Route is where `gc run` serves the trash.
const Route = "/trash"

// A line is one JSON object of an answer. The last has the summary or an error, so an answer that was cut off shows.
type line struct {
	Version int      `json:"version"`
	Entry   *entry   `json:"entry,omitempty"`
	Body    []byte   `json:"body,omitempty"`
	Summary *summary `json:"summary,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// Handler serves to each caller the part of the trash that the cluster would have let them list.
func (r *Recorder) Handler(mayList MayList) http.Handler {
	turns := make(chan struct{}, 4)
	return http.HandlerFunc(func(w http.ResponseWriter, asked *http.Request) {
		ctx := asked.Context()
		q, err := parseRequest(asked.URL.RawQuery)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return
		}
		w.Header().Set("Content-Type", "application/jsonl")
		w.Header().Set("Cache-Control", "no-store")
		out, rights := json.NewEncoder(w), newRights(mayList, r.namespaceCreated)
		end, err := r.store.scan(ctx, q, func(e *entry) error {
			allowed, err := rights.allow(ctx, e)
			if !allowed {
				return err
			}
			return out.Encode(line{Version: formatVersion, Entry: e, Body: e.body})
		})
		last := line{Version: formatVersion}
		if err != nil {
			r.log.Warn("cannot serve the trash", "error", err)
			last.Error = "the trash cannot be read, or the caller cannot be checked: see the collector's log"
		} else {
			end.Denied = rights.denied
			last.Summary = &end
		}
		_ = out.Encode(last) // it fails only if the caller has left
	})
}

func parseRequest(raw string) (q request, _ error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, err
	}
	for key := range values {
		switch value := values.Get(key); key {
		case "namespace":
			q.Namespace = value
		case "clusterScoped":
			q.ClusterScoped, err = strconv.ParseBool(value)
		case "kind":
			q.Kind = schema.ParseGroupKind(value)
		case "name":
			q.Name = value
		case "since":
			var since uint64
			since, err = strconv.ParseUint(value, 10, 64)
			q.Since = deleted.Version(since)
		case "namesOnly":
			q.namesOnly, err = strconv.ParseBool(value)
		default:
			err = errors.New("the parameters are namespace, clusterScoped, kind, name, since and namesOnly")
		}
		if err != nil {
			return q, fmt.Errorf("bad parameter %q: %w", key, err)
		}
	}
	return q, nil
}

func (q request) encode() string {
	return url.Values{
		"namespace": {q.Namespace}, "clusterScoped": {strconv.FormatBool(q.ClusterScoped)}, "kind": {q.Kind.String()},
		"name": {q.Name}, "since": {format(q.Since)}, "namesOnly": {strconv.FormatBool(q.namesOnly)},
	}.Encode()
}

type remote struct {
	client  *http.Client
	address url.URL
}

// Remote is the trash of a running collector. The address need not end in Route.
func Remote(client *http.Client, address url.URL) Location {
	return remote{client, address}
}

func (r remote) scan(ctx context.Context, q request, visit func(*entry) error) (none summary, _ error) {
	body, shown, err := served.Get(ctx, r.client, r.address, Route, q.encode())
	if err != nil {
		return none, err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var l line
		switch err := lines.Decode(&l); {
		case l.Version > formatVersion:
			return none, fmt.Errorf("%s answered in version %d, which needs a later release of gc", shown, l.Version)
		case err != nil:
			return none, fmt.Errorf("%s did not answer with a whole trash: %w", shown, err)
		case l.Error != "":
			return none, fmt.Errorf("%s answered: %s", shown, l.Error)
		case l.Summary != nil:
			return *l.Summary, nil
		case l.Entry == nil:
			return none, fmt.Errorf("%s did not answer with a trash", shown)
		}
		l.Entry.body = l.Body
		if err := visit(l.Entry); err != nil {
			return none, err
		}
	}
}
