package console_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// No port here is valid, so nothing would listen even if a guard failed.
func TestOpenOptionsAreRefusedBeforeListening(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--listen 0.0.0.0:99999": "needs TLS", "--listen :99999": "needs TLS", "--listen [::]:99999": "needs TLS", "--listen 192.0.2.1:99999": "needs TLS",
		"--listen :99999 --url https://tonnage.test": "needs TLS", "--listen 9750": "not an address", "--tls-cert a.pem": "give both",
		"--listen :99999 --tls-cert a.pem --tls-key b.pem": "a.pem", "--url http://tonnage.test": "must be https", "--url https://tonnage.test/a": "no path",
		"--users absent.yaml": "absent.yaml", "": "invalid port",
	} {
		if _, said := tonnage(t, 2, append([]string{"serve", snapshot, "--listen", "127.0.0.1:99999"}, strings.Fields(flags)...)...); !strings.Contains(said, want) {
			t.Errorf("%s: %s", flags, said)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"tonnage.test"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	certificate, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	c := start(t, snapshot, "--tls-cert", write(t, "cert.pem", string(certificate)), "--tls-key", write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	c.transport.TLSClientConfig = &tls.Config{RootCAs: roots}

	if a := c.as("").want(303, "GET /?token="+c.token, ""); a.TLS == nil || !a.Cookies()[0].Secure || !strings.HasPrefix(a.Cookies()[0].Name, "__Host-") {
		t.Errorf("%s: %v", c.address, a.Header)
	}
	c.want(200, "GET /", "", "Host: tonnage.test")
	c.want(421, "GET /", "", "Host: other.test")
	c.address = strings.Replace(c.address, "https", "http", 1)
	c.want(400, "GET /", "")
}

func TestForeignHostsAndSites(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--apply")
	o, session := c.proposal(), c.logIn()
	for host, status := range map[string]int{"localhost:8080": 200, "[::1]:1": 200, "other.test": 421, "127.0.0.1.other.test": 421, "localhost.other.test:9750": 421, "0.0.0.0": 421} {
		c.want(status, "GET "+api+"/status", "", "Host: "+host)
		c.want(status, "GET /static/icon.svg", "", "Host: "+host)
	}
	// Another port of the same host is the same site, to which a browser sends the cookie.
	for _, from := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://other.test", "Origin: http://127.0.0.1:1", "Origin: null"} {
		for _, call := range append(calls("POST "), "POST /login", "POST /logout") {
			_, path, _ := strings.Cut(call, api)
			if a := c.as("").want(403, call, bodies(o.ID, "a-1")[path], session, from); a.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s is open to other origins", call)
			}
		}
	}
	if entries := c.entries(); len(entries) > 0 {
		t.Errorf("something was done: %+v", entries)
	}
	c.as("").want(303, "POST /pause", "", session, "Origin: "+c.address, "Sec-Fetch-Site: same-origin")
}

func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--url", "https://tonnage.test/")
	if c.address != "https://tonnage.test" {
		t.Fatalf("it printed %s", c.address)
	}
	await(t, "the log", func() bool { return strings.Contains(c.log.String(), "msg=listening") })
	c.address = "http://" + regexp.MustCompile(`msg=listening address=(\S+)`).FindStringSubmatch(c.log.String())[1]
	if cookie := c.as("").want(303, "GET /?token="+c.token, "", "Host: tonnage.test").Cookies()[0]; !cookie.Secure {
		t.Errorf("cookie: %v", cookie)
	}
	c.want(200, "POST "+api+"/pause", "", "Origin: https://tonnage.test")
	c.want(403, "POST "+api+"/resume", "", "Origin: https://other.test")
}

func TestEveryAnswerHasThePolicy(t *testing.T) {
	t.Parallel()
	c := start(t, snapshot)
	all := c.readAll("node-1", "db-1")
	all["login"], all["missing"], all["foreign"] = c.as("").send("GET /", ""), c.send("GET /nothing", ""), c.send("GET /", "", "Host: other.test")
	for call, a := range all {
		policy := a.Header.Get("Content-Security-Policy")
		sources := regexp.MustCompile(`(^|; )[a-z-]+ '(self|none)'`).ReplaceAllString(policy, "")
		if sources != "" || slices.ContainsFunc([]string{"default-src 'none'", "frame-ancestors 'none'", "base-uri 'none'", "form-action 'self'"}, func(part string) bool { return !strings.Contains(policy, part) }) ||
			a.Header.Get("X-Content-Type-Options") != "nosniff" || a.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: %v", call, a.Header)
		}
	}
}

func TestAMistakeApprovesNothing(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--apply")
	o := c.proposal()
	id := fmt.Sprintf(`{"id": %q`, o.ID)
	for _, rest := range []string{
		`, "step": [1]}`, `, "Steps": [1]}`, `, "steps": null}`, `, "steps": []}`, `, "steps": "1"}`, `, "steps": 1}`, `, "steps": [0]}`, `, "steps": [null]}`, `, "steps": [1.5]}`,
		`, "steps": [999]}`, `, "steps": [1], "steps": [2]}`, `} {"steps": [1]}`, `, "hosts": ["a-1"]}`, `, "why": "` + strings.Repeat("x", 1001) + `"}`, ``,
		fmt.Sprintf(`, "steps": [%d]}`, len(o.Steps)), // A host cannot be powered off without its moves.
	} {
		c.post(400, "/plan/approve", id+rest)
	}
	for _, body := range []string{"", "null", "{}", "[1]", "id=" + o.ID} {
		c.post(400, "/plan/approve", body)
	}
	c.post(400, "/plan/approve?steps=1", id+"}")
	c.post(409, "/plan/approve", `{"id": "other"}`)
	for _, rest := range []string{"", "&step=1", "&steps=", "&steps=1,2", "&steps=all"} {
		c.want(400, "POST /plan/approve", "id="+o.ID+rest, asForm)
	}
	c.want(400, "POST /plan/propose", `{"drain": ["a-1"]}`, "Content-Type: application/json")

	long := strings.Repeat(" ", 1<<20)
	c.post(http.StatusRequestEntityTooLarge, "/plan/approve", id+"}"+long)
	c.want(http.StatusRequestEntityTooLarge, "POST /plan/approve", "id="+o.ID+"&steps=1&why="+long, asForm)
	c.want(http.StatusRequestHeaderFieldsTooLarge, "HEAD /", "", "X-Long: "+strings.Repeat("x", 80<<10))
	c.want(400, "GET "+api+"/search?q="+strings.Repeat("x", 1001), "")

	for _, e := range c.entries() {
		if e.Outcome != "refused" {
			t.Errorf("something was done: %+v", e)
		}
	}
	c.post(200, "/plan/approve", id+`, "steps": [1]}`)
	if approved := c.plans().Approved; approved.Approved != 1 || approved.Steps[0].By == "" {
		t.Errorf("approved: %+v", approved)
	}
}
