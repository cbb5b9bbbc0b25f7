package twoservers_test

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// A relay stands on loopback between an API server and etcd, and can hold back what etcd sends.
type relay struct {
	url  string
	held sync.RWMutex
}

func newRelay(t *testing.T, etcd string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	r := &relay{url: "http://" + listener.Addr().String()}
	go func() {
		for {
			server, err := listener.Accept()
			if err != nil {
				return
			}
			go r.connect(server, etcd)
		}
	}()
	return r
}

func (r *relay) connect(server net.Conn, address string) {
	defer server.Close()
	etcd, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	// A copy ends when either side hangs up, and the API server dials again.
	go func() {
		defer etcd.Close()
		_, _ = io.Copy(etcd, server)
	}()
	_, _ = io.Copy(holdable{server, &r.held}, etcd)
}

// hold lasts until release is called or the test ends.
func (r *relay) hold(t *testing.T) (release func()) {
	r.held.Lock()
	release = sync.OnceFunc(r.held.Unlock)
	t.Cleanup(release)
	return release
}

type holdable struct {
	to   io.Writer
	held *sync.RWMutex
}

func (h holdable) Write(data []byte) (int, error) {
	h.held.RLock()
	defer h.held.RUnlock()
	return h.to.Write(data)
}
