package hub

import (
	"crypto/tls"
	"os"
	"sync"
	"time"
)

// TLS returns the configuration that serves the certificate in two PEM files.
func TLS(certFile, keyFile string) (*tls.Config, error) {
	pair := &keyPair{cert: certFile, key: keyFile}
	_, err := pair.load(nil)
	return &tls.Config{GetCertificate: pair.load, MinVersion: tls.VersionTLS12}, err
}

// keyPair follows a certificate's files, so that a renewal needs no restart.
type keyPair struct {
	cert, key string

	mu      sync.Mutex
	loaded  *tls.Certificate
	changed time.Time
}

func (p *keyPair) load(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	info, err := os.Stat(p.cert)
	if err == nil && !info.ModTime().Equal(p.changed) {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(p.cert, p.key); err == nil {
			p.loaded, p.changed = &pair, info.ModTime()
		}
	}
	if p.loaded == nil {
		return nil, err
	}
	return p.loaded, nil // also while only one of the two files is new
}
