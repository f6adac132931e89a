package console

import (
	"crypto/tls"
	"crypto/x509"
	"sync"
	"time"
)

// certificate is read again every minute, so that a renewed one needs no restart.
type certificate struct {
	certFile, keyFile string

	mutex sync.Mutex
	pair  *tls.Certificate
	read  time.Time
}

// get keeps the last pair while the files do not make one, as between the writing of the two.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.read) > time.Minute {
		pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
		if c.read = time.Now(); err == nil {
			c.pair = &pair
		} else if c.pair == nil {
			return nil, err
		}
	}
	return c.pair, nil
}

func (c *certificate) leaf() *x509.Certificate {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.pair.Leaf
}
