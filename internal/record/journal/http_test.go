package journal

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fetch(t *testing.T, handler http.Handler, q Query) (History, error) {
	mux := http.NewServeMux()
	mux.Handle(Route, handler)
	server := httptest.NewServer(mux)
	defer server.Close()
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	return Fetch(t.Context(), server.Client(), *address, q)
}

func TestTheRouteAnswersAsTheFolderDoes(t *testing.T) {
	for q := range queries {
		h, err := fetch(t, Handler(versionOne), q)
		require.NoError(t, err)
		assert.Equal(t, read(t, versionOne, q), h)
	}
}

func TestTheRouteRefusesWhatItDoesNotUnderstand(t *testing.T) {
	answer := func(method, query string) int {
		recorder := httptest.NewRecorder()
		Handler(versionOne).ServeHTTP(recorder, httptest.NewRequest(method, Route+"?"+query, nil))
		return recorder.Code
	}
	for _, query := range []string{"since=1h", "limit=-1", "limit=many", "dependents=maybe", "file=other", "uid=%zz"} {
		assert.Equal(t, http.StatusBadRequest, answer(http.MethodGet, query), query)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, answer(http.MethodDelete, ""))
}

func TestFetchSaysWhatAnsweredInstead(t *testing.T) {
	text := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"--serve=journal":                text(http.StatusNotFound, ""),
		"403 Forbidden: no":              text(http.StatusForbidden, "no\n"),
		"with a journal: invalid":        text(http.StatusOK, "<html>"),
		"did not answer with a journal":  text(http.StatusOK, "{}"),
		"version 2, which needs a later": text(http.StatusOK, `{"version":2,"entries":{}}`),
	} {
		_, err := fetch(t, handler, Query{})
		assert.ErrorContains(t, err, want)
	}
}
