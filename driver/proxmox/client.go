// Package proxmox reads and drives a Proxmox VE 8 or 9 cluster through its API.
// It is tested against a stand-in for that API, and has not met a real server.
package proxmox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/internal/trust"
	"github.com/tonnage/tonnage/internal/fault"
)

const (
	defaultPort    = "8006"
	requestTimeout = 45 * time.Second // a node gives up on another after 30 s
	// maxReply, in bytes, bounds memory; it is tens of thousands of guests.
	maxReply = 64 << 20
	// maxRequests is how many go at once. It is few, since the web interface shares the server's few workers.
	maxRequests = 4
)

// Config says how to reach a cluster.
type Config struct {
	// URL names one node: HOST[:PORT], bare or after https:// or proxmox://.
	URL string
	// Token is USER@REALM!TOKENID=SECRET.
	Token string
	// CAFile is a PEM file to trust in place of the system's roots.
	CAFile string
	// Fingerprint is the SHA-256 of the one certificate to trust, in hex.
	Fingerprint string
	// RestartContainers lets containers move, which stops and restarts them.
	RestartContainers bool
	Moves             driver.Moves
}

// Cluster is a Proxmox VE cluster. It is safe for concurrent use.
type Cluster struct {
	address, token    string
	restartContainers bool
	moves             driver.Moves
	client            *http.Client
	// skew is how far the server's clock, which dates its tasks, is ahead of ours.
	skew atomic.Int64
	// power makes a check of quorum and its power-off one step.
	power sync.Mutex
	// stopping holds when each node was told to shut down.
	stopping sync.Map
	// sizes holds each node's last known size, which the API forgets once it is off.
	sizes sync.Map
	// ownUses holds what each node last used beside its guests, and movedAt when a move of ours last ended.
	ownUses sync.Map
	movedAt atomic.Int64
	// targets holds, by guest, the target of each move that is being waited for.
	targets sync.Map
}

var (
	_ driver.Cluster    = (*Cluster)(nil)
	_ driver.Switch     = (*Cluster)(nil)
	_ driver.Canceller  = (*Cluster)(nil)
	_ driver.Identifier = (*Cluster)(nil)

	tokenForm = regexp.MustCompile(`^[^\s!]+@[^\s!]+![^\s=]+=[[:graph:]]+$`)
)

// New checks a configuration. It does not yet connect.
func New(config Config) (*Cluster, error) {
	address, err := addressOf(config.URL)
	if err != nil {
		return nil, err
	}
	token := strings.TrimPrefix(strings.TrimSpace(config.Token), "PVEAPIToken=")
	if !tokenForm.MatchString(token) {
		return nil, fault.Inputf("a Proxmox API token is needed, in the form USER@REALM!TOKENID=SECRET")
	}
	trusted, err := trust.Config(config.CAFile, config.Fingerprint)
	if err != nil {
		return nil, fault.Input(err)
	}
	return &Cluster{address: address, token: token, restartContainers: config.RestartContainers, moves: config.Moves, client: &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// The server drops idle connections after 5 s, and a POST is not sent twice.
		Transport: &http.Transport{TLSClientConfig: trusted, MaxIdleConnsPerHost: maxRequests, IdleConnTimeout: 3 * time.Second},
	}}, nil
}

// Close drops the idle connections.
func (c *Cluster) Close() error {
	c.client.CloseIdleConnections()
	return nil
}

// addressOf never repeats its input, which may hold a secret.
func addressOf(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" ||
		u.Scheme != "https" && u.Scheme != "proxmox" || !strings.HasPrefix("/api2/json/", u.Path) {
		return "", fault.Inputf("a Proxmox address is proxmox://HOST[:PORT] or https://HOST[:PORT], with no user, token or path")
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)), nil
}

// refusal is an answer other than 200.
type refusal struct {
	code int
	text string
}

func (r *refusal) Error() string { return r.text }

func refused(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.code == code
}

// nodePath returns the path of something on a node.
func nodePath(node string, parts ...string) string {
	path := "/nodes/" + url.PathEscape(node)
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}

func (c *Cluster) get(ctx context.Context, path string, data any) error {
	return c.call(ctx, http.MethodGet, path, nil, data)
}

func (c *Cluster) call(ctx context.Context, method, path string, form url.Values, data any) error {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.address+"/api2/json"+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "PVEAPIToken="+c.token)
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := c.client.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s: %w. To trust a self-signed host, give its CA file (/etc/pve/pve-root-ca.pem) or its fingerprint. "+
			"It offered %s: compare that with `pvenode cert info` on the node", c.address, untrusted, trust.Fingerprint(untrusted.UnverifiedCertificates[0]))
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.skew.Store(int64(time.Until(date)))
	}
	reply := struct {
		Data    any
		Message string
		Errors  map[string]string
	}{Data: data}
	err = json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxReply)).Decode(&reply)
	if response.StatusCode != http.StatusOK {
		// The cause is in the status line, and since late in version 8 in the body too.
		cause := response.Status
		if !strings.Contains(cause, strings.TrimSpace(reply.Message)) {
			cause += ": " + reply.Message
		}
		if len(reply.Errors) > 0 {
			cause += fmt.Sprintf(" %q", reply.Errors)
		}
		if response.StatusCode == http.StatusUnauthorized {
			cause += " (the API token is wrong or has expired)"
		}
		return &refusal{response.StatusCode, c.clean(fmt.Sprintf("%s %s: %s", method, path, cause))}
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return fmt.Errorf("%s %s: the reply is larger than %d MiB", method, path, maxReply>>20)
	}
	if err != nil {
		return fmt.Errorf("%s %s: the reply is not what Proxmox VE sends: %s", method, path, c.clean(err.Error()))
	}
	_, _ = io.CopyN(io.Discard, response.Body, 512) // A connection is used again only when read to its end.
	return nil
}

// clean makes a server's words one short line without the token's secret.
func (c *Cluster) clean(text string) string {
	_, secret, _ := strings.Cut(c.token, "=")
	return fmt.Sprintf("%.600s", strings.Join(strings.Fields(strings.ReplaceAll(text, secret, "[secret]")), " "))
}

// now is the time on the server's clock, to about a second.
func (c *Cluster) now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }
