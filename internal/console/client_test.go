package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/console"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

const (
	api      = console.API
	snapshot = "../../examples/cluster.yaml"
	asForm   = "Content-Type: application/x-www-form-urlencoded"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// output may be read while a command writes it.
type output struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// tonnage runs a command to its end, and returns its standard output and error.
func tonnage(t testing.TB, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs output
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	if got := cli.Run(ctx, args, &out, &errs); got != code {
		t.Fatalf("%q: exit code %d, want %d\n%s", args, got, code, &errs)
	}
	return out.String(), errs.String()
}

func addUser(t testing.TB, file, name, role string) (token string) {
	t.Helper()
	token, _ = tonnage(t, 0, "user", name, "--role", role, "--users", file)
	return strings.TrimSpace(token)
}

// A client calls a running console, and holds each answer of the API against openapi.yaml.
type client struct {
	t              testing.TB
	address, token string
	state          string
	log            *output
	transport      *http.Transport
}

// start runs tonnage serve until the test ends. The client has the first token, if there is one.
func start(t testing.TB, source string, flags ...string) client {
	t.Helper()
	c := client{t: t, state: t.TempDir(), log: new(output), transport: new(http.Transport)}
	var stdout output
	ended := make(chan int, 1)
	go func() {
		ended <- cli.Run(t.Context(), append([]string{"serve", source, "--listen", "127.0.0.1:0", "--state", c.state}, flags...), &stdout, c.log)
	}()
	t.Cleanup(func() {
		if code := <-ended; code != 0 || t.Failed() {
			t.Errorf("serve ended with the code %d\n%.6000s", code, c.log)
		}
	})
	await(t, "an address", func() bool { return strings.HasSuffix(stdout.String(), "\n") || len(ended) > 0 })
	if c.address, c.token, _ = strings.Cut(strings.TrimSpace(stdout.String()), "/?token="); c.address == "" {
		t.FailNow()
	}
	return c
}

// scenario returns a source with four hosts, two of which the first plan empties.
func scenario(t testing.TB, duration string) string {
	return "sim:" + write(t, "small.yaml", `
version: 1
goal: energy
interval: 10m
hosts:
  - {name: a, count: 2, cpu: 32, memory: 64GiB, power: [130, 420], boot: 1m, shutdown: 30s, labels: {rack: r1}}
  - {name: b, count: 2, cpu: 32, memory: 64GiB, power: [130, 420], boot: 1m, shutdown: 30s, labels: {rack: r2}}
vms: [{name: web, cpu: 2, memory: 8GiB}]
usage: {generate: {vms: 12, duration: `+duration+`, mean: 20%}}
placement: round-robin
price: 0.25
`)
}

// simulate serves the scenario with a clock that all but stands still.
func simulate(t testing.TB, flags ...string) client {
	return start(t, scenario(t, "60d"), append([]string{"--speed", "1"}, flags...)...)
}

// proxmoxSite writes the site file of a stand-in.
func proxmoxSite(t testing.TB, s *proxmoxtest.Server, more string) string {
	return write(t, "site.yaml", fmt.Sprintf("version: 1\nproxmox: {url: %q, fingerprint: %q, token_file: %q}\nhistory: 1h\n%s",
		s.URL, s.Fingerprint, write(t, "token", proxmoxtest.Token), more))
}

func (c client) as(token string) client {
	c.token = token
	return c
}

type answer struct {
	*http.Response
	body string
}

// send takes a method and a path, such as "GET /plan", and headers as they are written. It follows no redirect.
func (c client) send(call, body string, headers ...string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.address+path, strings.NewReader(body))
	must(c.t, err)
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	response, err := c.transport.RoundTrip(r)
	must(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	a := answer{response, string(text)}
	if err := described().check(a); err != nil {
		c.t.Errorf("%.200s: %v\n%.2000s", call, err, text)
	}
	return a
}

func (c client) want(status int, call, body string, headers ...string) answer {
	c.t.Helper()
	a := c.send(call, body, headers...)
	if a.StatusCode != status {
		c.t.Fatalf("%.200s %.200s %.200q: status %d, want %d\n%.3000s", call, body, headers, a.StatusCode, status, a.body)
	}
	return a
}

func get[T any](c client, path string) (value T) {
	c.t.Helper()
	must(c.t, json.Unmarshal([]byte(c.want(200, "GET "+api+path, "").body), &value))
	return value
}

func (c client) post(status int, path, body string) {
	c.t.Helper()
	c.want(status, "POST "+api+path, body)
}

func (c client) status() app.Status { return get[app.Status](c, "/status") }

func (c client) plans() app.Plans { return get[app.Plans](c, "/plan") }

// entries returns the audit log, oldest first.
func (c client) entries() (all []audit.Entry) {
	must(c.t, audit.Each(c.t.Context(), c.state, audit.Filter{}, func(e audit.Entry) error { all = append(all, e); return nil }))
	return all
}

func (c client) proposal() (o *inspect.Order) {
	c.t.Helper()
	await(c.t, "a plan", func() bool { o = c.plans().Proposed; return o != nil && len(o.Steps) > 0 })
	return o
}

func (c client) ended(id string) (o *inspect.Order) {
	c.t.Helper()
	await(c.t, "the end of "+id, func() bool { o = c.plans().Last; return o != nil && o.ID == id })
	return o
}

// logIn returns the header that carries a new session.
func (c client) logIn() string {
	c.t.Helper()
	cookie := c.as("").want(303, "POST /login", "token="+c.token, asForm).Cookies()[0]
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

// calls returns the routes that begin in some way, as methods and paths.
func calls(prefix string) (all []string) {
	for pattern := range console.Routes() {
		if strings.HasPrefix(pattern, prefix) {
			all = append(all, strings.TrimSuffix(pattern, "{$}"))
		}
	}
	slices.Sort(all)
	return all
}

// readAll calls every GET, about a host and a VM where it takes one, and returns the answers by their calls.
func (c client) readAll(host, vm string) map[string]answer {
	c.t.Helper()
	all := map[string]answer{}
	for _, call := range calls("GET ") {
		call += about(call, host, vm)
		all[call] = c.send(call, "")
	}
	return all
}

func about(call, host, vm string) string {
	host, vm = url.QueryEscape(host), url.QueryEscape(vm)
	return map[string]string{
		"host": "?id=" + host, "vm": "?id=" + vm, "search": "?q=" + vm, "maintenance": "?hosts=" + host,
		"what-if": "?lose=" + host + "&vms=2&vm=cpu=1,memory=1&hosts=1&host=cpu=8,memory=32",
	}[path.Base(call)]
}
