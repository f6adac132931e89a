package prometheus

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tonnage/tonnage/internal/fault"
)

// requestTimeout is a little over the two minutes after which Prometheus gives a query up.
const requestTimeout = 130 * time.Second

// client sends range queries, and keeps secrets out of what comes back.
type client struct {
	api     v1.API
	address string // without credentials
	secrets []string
	timeout time.Duration
}

func newClient(c Config) (*client, error) {
	// The parser's error would repeat the password. An @ in the path is one with a slash in it.
	address, err := url.Parse(c.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" ||
		address.RawQuery != "" || address.Fragment != "" || strings.Contains(address.Path, "@") {
		return nil, fault.Inputf("the Prometheus URL must be like https://host:9090 or https://user:password@host/prefix, with any password percent-encoded")
	}
	header, secrets, err := credentials(address.User, strings.TrimSpace(c.Token))
	if err != nil {
		return nil, err
	}
	address.User = nil
	transport, err := newTransport(c.CAFile)
	if err != nil {
		return nil, err
	}
	base, err := api.NewClient(api.Config{Address: address.String(), Client: &http.Client{
		Transport: authorized{transport, header},
		// Following a redirect would take the credentials elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, err
	}
	return &client{api: v1.NewAPI(base), address: address.String(), secrets: secrets, timeout: requestTimeout}, nil
}

func credentials(user *url.Userinfo, token string) (header string, secrets []string, err error) {
	switch {
	case user != nil && token != "":
		return "", nil, fault.Inputf("give Prometheus either a token or a user in its URL, not both")
	case token != "":
		return "Bearer " + token, []string{token}, nil
	case user == nil:
		return "", nil, nil
	}
	secret, _ := user.Password()
	encoded := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + secret))
	if secret == "" {
		secret = user.Username() // a key given as the user
	}
	return "Basic " + encoded, []string{encoded, secret}, nil
}

func newTransport(caFile string) (*http.Transport, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	if caFile == "" {
		return transport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fault.Inputf("cannot read the CA file for Prometheus: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fault.Inputf("%s holds no PEM certificate", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

type authorized struct {
	next   http.RoundTripper
	header string
}

func (a authorized) RoundTrip(request *http.Request) (*http.Response, error) {
	if a.header != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", a.header)
	}
	return a.next.RoundTrip(request)
}

// query returns the series in a range, and the server's warnings.
func (c *client) query(ctx context.Context, query string, span v1.Range) (model.Matrix, []string, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	value, warnings, _, err := c.api.QueryRange(limited, query, span)
	switch {
	case ctx.Err() != nil:
		return nil, nil, fmt.Errorf("reading Prometheus at %s: %w", c.address, ctx.Err())
	case err != nil && limited.Err() != nil:
		return nil, nil, fmt.Errorf("no answer in %s from Prometheus at %s to the query %s", c.timeout, c.address, query)
	case err != nil:
		return nil, nil, c.explain(err, query)
	}
	matrix, ok := value.(model.Matrix)
	if !ok {
		return nil, nil, fmt.Errorf("the answer from Prometheus at %s to the query %s is not a range of samples", c.address, query)
	}
	for i := range warnings {
		warnings[i] = "Prometheus warns: " + c.redact(warnings[i])
	}
	return matrix, warnings, nil
}

// explain words an error afresh, since a server or proxy may echo the credentials.
func (c *client) explain(err error, query string) error {
	cause := err.Error()
	refusal, refused := errors.AsType[*v1.Error](err)
	if refused && refusal.Detail != "" {
		cause += ": " + refusal.Detail
	}
	err = fmt.Errorf("cannot read Prometheus at %s: %.400s; the query was %s", c.address, c.redact(cause), query)
	if refused && refusal.Type == v1.ErrBadData {
		return fault.Input(err)
	}
	return err
}

func (c *client) redact(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return strings.Join(strings.Fields(text), " ")
}
