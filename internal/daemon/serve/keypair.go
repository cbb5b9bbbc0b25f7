package serve

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

// keyPair follows a certificate that is renewed on disk.
type keyPair struct {
	certFile, keyFile string

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

// current keeps the last good pair while the files are half replaced.
func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loaded != nil && time.Since(p.read) < time.Minute {
		return p.loaded, nil
	}
	p.read = time.Now()
	pair, err := tls.LoadX509KeyPair(p.certFile, p.keyFile)
	if err == nil {
		p.loaded = &pair
	} else if p.loaded == nil {
		return nil, fmt.Errorf("load the TLS certificate: %w", err)
	}
	return p.loaded, nil
}
