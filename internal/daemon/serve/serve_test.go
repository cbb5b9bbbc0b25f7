//go:build go1.25

package serve

import (
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/cascadegc/cascadegc/graph"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
)

// Nothing here binds or dials an address.
func TestPrivateRoutesOffLoopbackNeedTLS(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:8380": true,
		":8380": false, "0.0.0.0:8380": false, "[::]:8380": false, "192.0.2.1:8380": false,
	} {
		_, err := Options{Address: address, Private: true}.resolve()
		if loopback {
			assert.NoError(t, err, address)
		} else {
			assert.ErrorContains(t, err, "--tls-cert-file", address)
		}
		_, err = Options{Address: address}.resolve()
		assert.NoError(t, err, "probes and metrics at %s", address)
		_, err = Options{Address: address, Private: true, CertFile: "a", KeyFile: "b"}.resolve()
		assert.NoError(t, err, "TLS at %s", address)
	}
}

func get(handler http.Handler, url string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, url, nil))
	return reply
}

func TestInTheClearOnlyLocalNamesAreAnswered(t *testing.T) {
	handler := onlyLocalNames(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for host, want := range map[string]int{
		"localhost:1": http.StatusOK, "127.0.0.1": http.StatusOK, "[::1]:1": http.StatusOK,
		"example.com:1": http.StatusForbidden, "localhost.example.com": http.StatusForbidden,
	} {
		assert.Equal(t, want, get(handler, "http://"+host+"/graph").Code, host)
	}
}

func TestARenewedCertificateIsPickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pair := &keyPair{certFile: filepath.Join(t.TempDir(), "crt"), keyFile: filepath.Join(t.TempDir(), "key")}
		servedAfterAMinute := func() string {
			<-time.After(time.Minute)
			served, err := pair.current(nil)
			require.NoError(t, err)
			return served.Leaf.DNSNames[0]
		}
		for i, name := range []string{"first", "second"} {
			certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(pair.certFile, certificate, 0o600))
			if i > 0 {
				assert.Equal(t, "first", servedAfterAMinute(), "the key is not renewed yet")
			}
			require.NoError(t, os.WriteFile(pair.keyFile, key, 0o600))
			assert.Equal(t, name, servedAfterAMinute())
		}
	})
}

func TestGraph(t *testing.T) {
	g, kind := graph.New(), schema.GroupKind{Kind: "ConfigMap"}
	g.SetKind(kind, graph.Kind{Served: true, Namespaced: true})
	put := func(name string, owners ...string) {
		o := graph.Object{Identity: graph.Identity{Kind: kind, Namespace: "ns", Name: name, UID: types.UID(name)}}
		for _, owner := range owners {
			o.Owners = append(o.Owners, graph.Reference{Kind: kind, Name: owner, UID: types.UID(owner)})
		}
		g.Put(o)
	}
	put("root", "missing")
	put("middle", "root")
	put(`le"af`, "middle")
	put("sibling", "root")
	for i := range mostDrawn {
		put(fmt.Sprint("many-", i), "sibling")
	}
	handler := Graph(func(look func(*graph.Graph)) { look(g) }, func(out io.Writer, objects iter.Seq[graph.Node]) error {
		return render.DOT(out, tree.Flat(objects), nil)
	})

	dot := get(handler, "/graph?uid=middle").Body.String()
	for _, name := range []string{"ns/missing", "ns/root", "ns/middle", `ns/le\"af`} {
		assert.Contains(t, dot, name)
	}
	assert.NotContains(t, dot, "sibling")
	assert.Equal(t, 3, strings.Count(dot, "->"))
	assert.Contains(t, get(handler, "/graph?uid=middle&uid=many-1").Body.String(), "sibling")

	assert.Equal(t, http.StatusBadRequest, get(handler, "/graph").Code)
	assert.Equal(t, http.StatusNotFound, get(handler, "/graph?uid=missing").Code)
	assert.Equal(t, http.StatusUnprocessableEntity, get(handler, "/graph?uid=root").Code)
}
