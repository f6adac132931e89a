package prometheus

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

func TestSecretsAreSentButNeverShown(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "refused "+r.Header.Get("Authorization")+" "+password, http.StatusUnauthorized)
	}))
	defer echo.Close()
	withUser := strings.Replace(echo.URL, "//", "//me:hunter2@", 1)
	for want, c := range map[string]Config{
		"refused Bearer ***":    {URL: echo.URL, Token: "hunter2\n"},
		"refused Basic *** ***": {URL: withUser},
		"not both":              {URL: withUser, Token: "hunter2"},
		"must be like":          {URL: withUser + "/%zz"},
		"percent-encoded":       {URL: echo.URL + "?key=hunter2"},
	} {
		c.Exporter = "libvirt"
		text := fmt.Sprint(fill(t, c, fleet("web"), time.Hour, step))
		wantText(t, text, want)
		if strings.Contains(text, "hunter2") {
			t.Errorf("the secret is in %q", text)
		}
	}
}

func TestCAFile(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":"success","warnings":["partial"],"data":{"resultType":"matrix",
			"result":[{"metric":{"domain":"web"},"values":[[%d,"2"]]}]}}`, end.Unix()+10)
	}))
	defer server.Close()
	c, s := Config{URL: server.URL, Exporter: "libvirt"}, fleet("web")
	wantText(t, fmt.Sprint(fill(t, c, s, step, step)), "certificate")
	c.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(c.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	must(t, fill(t, c, s, step, step))
	wantShares(t, s.VMs[0].History.CPU, 0.5)
	wantText(t, strings.Join(s.Warnings, "\n"), "Prometheus warns: partial")
}

func TestASilentServerTimesOut(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	server, err := New(Config{URL: silent.URL, Exporter: "proxmox"})
	must(t, err)
	server.client.timeout = 50 * time.Millisecond
	wantText(t, fmt.Sprint(server.Fill(t.Context(), fleet("100"), time.Hour, step)), "no answer in 50ms")
}

func TestBadInputIsRefusedBeforeAnyRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	good, timeless := Config{URL: server.URL, Exporter: "libvirt"}, fleet("web")
	timeless.Time = 0
	for want, err := range map[string]error{
		"choose kubernetes, libvirt or proxmox": fill(t, Config{URL: server.URL, Exporter: "xen"}, fleet("web"), time.Hour, step),
		"name an exporter":                      fill(t, Config{URL: server.URL}, fleet("web"), time.Hour, step),
		"whole seconds":                         fill(t, good, fleet("web"), time.Hour, 0),
		"past the limit":                        fill(t, good, fleet("web"), 1000*time.Hour, time.Second),
		"has no time":                           fill(t, good, timeless, time.Hour, step),
	} {
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
