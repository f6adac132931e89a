package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryRouteNeedsALogin(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--apply")
	o := c.proposal()
	nobody, session := c.as(""), c.logIn()
	for _, call := range append(calls(""), "GET /nothing", "HEAD /plan", "PUT "+api+"/plan", "OPTIONS "+api+"/pause", "GET /login", "GET /static/", "GET "+api+"/status?token="+c.token) {
		_, path, _ := strings.Cut(call, api)
		for _, header := range []string{"Accept: */*", "Authorization: Bearer", "Authorization: Basic " + c.token, session + "x", strings.Split(session, "=")[0] + "=" + c.token} {
			a := nobody.send(call, bodies(o.ID, "a-1")[path], header)
			if a.StatusCode != 401 && a.StatusCode != 429 || a.Header.Get("WWW-Authenticate") != "Bearer" || strings.Contains(a.body, "small.yaml") {
				t.Errorf("%s with %s: status %d\n%s", call, header, a.StatusCode, a.body)
			}
		}
	}
	if entries := c.entries(); len(entries) > 0 || c.status().Speed != 1 {
		t.Errorf("something was done: %+v", entries)
	}
	nobody.want(200, "GET /static/console.css", "")
	nobody.want(404, "GET /static/..%2fopenapi.yaml", "")
}

func TestAViewerChangesNothing(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "users.yaml")
	token := addUser(t, file, "reader", "viewer")
	c := simulate(t, "--apply", "--users", file).as(token)
	o := c.proposal()
	for path, body := range bodies(o.ID, "a-1") {
		c.post(403, path, body)
		c.as("").want(403, "POST "+path, "id="+o.ID+"&steps=1", asForm, c.logIn())
	}
	for call, a := range c.readAll("a-1", o.Steps[0].VM) {
		if a.StatusCode != 200 || strings.Contains(a.body, `id="approve"`) || strings.Contains(a.body, `id="stop"`) {
			t.Errorf("%s: status %d, or a button that a viewer cannot use", call, a.StatusCode)
		}
	}
	if entries := c.entries(); len(entries) > 0 || c.status().Speed != 1 || c.proposal().ID != o.ID {
		t.Errorf("something was done: %+v", entries)
	}
}

func TestFirstTokenAndLogout(t *testing.T) {
	t.Parallel()
	c := start(t, snapshot)
	nobody := c.as("")
	nobody.want(401, "GET /?token="+start(t, snapshot).token, "")
	a := nobody.want(303, "GET /hosts?q=node&token="+c.token, "")
	cookie := a.Cookies()[0]
	if a.Header.Get("Location") != "/hosts?q=node" || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Domain != "" || cookie.Value == c.token {
		t.Errorf("headers: %v", a.Header)
	}
	session, other := "Cookie: "+cookie.Name+"="+cookie.Value, c.logIn()
	nobody.want(200, "GET "+api+"/status", "", session)
	if gone := nobody.want(303, "POST /logout", "", session).Cookies()[0]; gone.Name != cookie.Name || gone.MaxAge >= 0 {
		t.Errorf("after the logout: %v", gone)
	}
	nobody.want(401, "GET /", "", session)
	nobody.want(200, "GET /", "", other)
	if log := c.log.String(); strings.Contains(log, c.token) || strings.Contains(log, cookie.Value) || !strings.Contains(log, "a login was refused") {
		t.Errorf("the log:\n%s", log)
	}
	for _, next := range []string{"//example.org", "https://example.org/", `/\example.org`, "/plan/../..//example.org", "javascript:1", "/\t/example.org", ""} {
		if to := nobody.want(303, "POST /login", "token=+"+c.token+"%0A&next="+url.QueryEscape(next), asForm).Header.Get("Location"); to != "/" {
			t.Errorf("next=%q leads to %q", next, to)
		}
	}
}

func TestUsersFileCountsAtOnce(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "users.yaml")
	first := addUser(t, file, "on-call", "approver")
	c := simulate(t, "--users", file)
	if c.token != "" {
		t.Fatal("there is a first token beside the file")
	}
	c.want(401, "GET /?token="+first, "")
	second := addUser(t, file, "night", "approver")
	c.as(second).post(200, "/pause", "")
	if who := c.entries()[0].Who; who != "night" {
		t.Errorf("the pause is by %q", who)
	}
	session := c.as(second).logIn()
	shutOut := func(token, session string) {
		t.Helper()
		c.as(token).want(401, "GET /", "")
		c.want(401, "GET /", "", session)
	}

	demoted := addUser(t, file, "NIGHT", "viewer")
	shutOut(second, session)
	c.as(demoted).post(403, "/resume", "")
	session = c.as(demoted).logIn()
	tonnage(t, 0, "user", "night", "--remove", "--users", file)
	shutOut(demoted, session)

	session = c.as(first).logIn()
	good, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, append(good, "  - {name: half"...), 0o600))
	shutOut(first, session)
	must(t, os.Remove(file))
	shutOut(first, session)
	if log := c.log.String(); strings.Count(log, "nobody can log in") != 2 || strings.Contains(log+string(good), first) {
		t.Errorf("the log:\n%s", log)
	}
	must(t, os.WriteFile(file, good, 0o600))
	c.want(200, "GET /", "", session)

	tonnage(t, 0, "user", "on-call", "--remove", "--users", file)
	shutOut(first, session)
	if _, said := tonnage(t, 2, "serve", snapshot, "--users", file, "--listen", "127.0.0.1:0"); !strings.Contains(said, "has no users") {
		t.Error(said)
	}
}

func TestRatesAreLimited(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "users.yaml")
	eager, calm := addUser(t, file, "eager", "approver"), addUser(t, file, "calm", "approver")
	c := start(t, snapshot, "--users", file)
	for _, flood := range [][2]string{{"wrong", "GET /healthz"}, {eager, "POST " + api + "/pause"}, {eager, "HEAD " + api + "/status"}} {
		var a answer
		for n := 0; n < 10_000 && (n == 0 || a.StatusCode != 429); n++ {
			a = c.as(flood[0]).send(flood[1], "")
		}
		if a.StatusCode != 429 || a.Header.Get("Retry-After") == "" {
			t.Errorf("%s: status %d, headers %v", flood[1], a.StatusCode, a.Header)
		}
		c.as(calm).want(200, "GET /", "")
		c.as(calm).post(409, "/pause", "")
	}
}
