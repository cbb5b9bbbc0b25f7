package world

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Verb is what a request asks of the API server.
type Verb string

// The verbs. Discover stands for every path that names no resource.
const (
	Discover Verb = "discover"
	Get      Verb = "get"
	List     Verb = "list"
	Watch    Verb = "watch"
	Create   Verb = "post"
	Update   Verb = "put"
	Patch    Verb = "patch"
	Delete   Verb = "delete"
)

// Request is one request that reached a Proxy.
type Request struct {
	Verb            Verb
	Resource        schema.GroupResource
	Namespace, Name string
	Query           url.Values
}

func parseRequest(r *http.Request) Request {
	request := Request{Verb: Discover, Query: r.URL.Query()}
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case path[0] == "api" && len(path) > 2:
		path = path[2:]
	case path[0] == "apis" && len(path) > 3:
		request.Resource.Group, path = path[1], path[3:]
	default:
		return request
	}
	if path[0] == "namespaces" && len(path) > 2 && path[2] != "finalize" && path[2] != "status" {
		request.Namespace, path = path[1], path[2:]
	}
	if request.Resource.Resource = path[0]; len(path) > 1 {
		request.Name = path[1]
	}
	switch request.Verb = Verb(strings.ToLower(r.Method)); {
	case request.Query.Get("watch") == "true":
		request.Verb = Watch
	case request.Verb == Get && request.Name == "":
		request.Verb = List
	}
	return request
}

// Match selects requests.
type Match func(Request) bool

// Any matches the requests with one of the verbs, or all if none is given.
func Any(verbs ...Verb) Match {
	return func(r Request) bool { return len(verbs) == 0 || slices.Contains(verbs, r.Verb) }
}

// Writes matches every request that can change the cluster.
func Writes() Match { return Any(Create, Update, Patch, Delete) }

// Of narrows the match to one kind.
func (m Match) Of(kind Kind) Match {
	return func(r Request) bool { return m(r) && r.Resource == kind.GroupResource() }
}

// For narrows the match to one object.
func (m Match) For(o Object) Match {
	return func(r Request) bool { return m.Of(o.Of)(r) && r.Namespace == o.GetNamespace() && r.Name == o.GetName() }
}
