package proxmox_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/proxmox"
	fake "github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

func TestTrustAndToken(t *testing.T) {
	server := fake.Start(t, fake.Cluster{Nodes: nodes("a")})
	ca := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", server.URL+r.URL.Path)
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprintf(w, `{"message": %q}`, r.Header.Get("Authorization"))
	}))
	defer other.Close()
	for want, config := range map[string]proxmox.Config{
		"<nil>":              {URL: server.URL, Token: fake.Token, CAFile: ca},
		server.Fingerprint:   {URL: server.URL, Token: fake.Token},
		"not the one given":  {URL: server.URL, Token: fake.Token, Fingerprint: strings.Repeat("ab", 32)},
		"64 hex digits":      {URL: server.URL, Token: fake.Token, Fingerprint: "ab"},
		"wrong or has":       {URL: server.URL, Token: fake.Token + "0", CAFile: ca},
		"USER@REALM!TOKENID": {URL: server.URL, Token: fake.Secret},
		"no user, token":     {URL: "https://me:" + fake.Secret + "@" + server.Listener.Addr().String(), Token: fake.Token},
		"https://HOST":       {URL: "http://" + server.Listener.Addr().String(), Token: fake.Token},
		"307":                {URL: other.URL, Token: fake.Token, CAFile: ca},
	} {
		client, err := proxmox.New(config)
		if err == nil {
			_, err = client.Snapshot(t.Context(), 0)
		}
		if wantText(t, err, want); strings.Contains(fmt.Sprint(err), fake.Secret) {
			t.Errorf("the secret is in: %v", err)
		}
	}
}

func TestMove(t *testing.T) {
	for name, test := range map[string]struct {
		guest     fake.Guest
		err, node string
	}{
		"plain":      {fake.Guest{}, "<nil>", "b"},
		"warnings":   {fake.Guest{Warns: true}, "<nil>", "b"},
		"failure":    {fake.Guest{Fails: "no bridge vmbr7"}, "no bridge vmbr7", "a"},
		"locked":     {fake.Guest{Lock: "backup"}, "locked (backup)", "a"},
		"container":  {fake.Guest{Container: true}, "restarts have not been allowed", "a"},
		"HA":         {fake.Guest{HA: true}, "<nil>", "b"},
		"HA failure": {fake.Guest{HA: true, Fails: "no bridge vmbr7"}, "no bridge vmbr7", "a"},
		"HA ignored": {fake.Guest{HA: true, HAIgnores: true}, "left guest 100 on a", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.guest.ID, test.guest.Node = 100, "a"
			c := fake.Cluster{Nodes: nodes("ab"), Guests: []fake.Guest{test.guest}, MoveTime: 50 * time.Millisecond, HADelay: 100 * time.Millisecond}
			if test.guest.HAIgnores {
				c.Speed = 400
			}
			_, client := start(t, c)
			wantText(t, client.Move(t.Context(), "100", "a", "b"), test.err)
			if at, err := client.Locate(t.Context(), "100"); err != nil || at != (driver.Location{Host: test.node}) {
				t.Errorf("it is at %+v (%v)", at, err)
			}
		})
	}
}

func TestContainerMovesWithOptIn(t *testing.T) {
	server := fake.Start(t, fake.Cluster{Version: 8, Nodes: nodes("ab"), Guests: []fake.Guest{
		{ID: 100, Node: "a", Container: true}, {ID: 101, Node: "a", Container: true, Config: fake.Object{"mp0": "/srv,mp=/srv"}}}})
	client, err := proxmox.New(proxmox.Config{URL: server.Source, Token: fake.Token, Fingerprint: server.Fingerprint, RestartContainers: true})
	must(t, err)
	must(t, client.Move(t.Context(), "100", "a", "b"))
	s, err := client.Snapshot(t.Context(), 0)
	must(t, err)
	if s.VMs[0].Host != 1 || s.VMs[0].Fixed != "" || s.VMs[1].Fixed == "" {
		t.Errorf("got %+v", s.VMs)
	}
}

func TestPendingMovesAreSeen(t *testing.T) {
	for _, ha := range []bool{false, true} {
		server, client := start(t, fake.Cluster{Nodes: nodes("abc"), MoveTime: time.Hour, HADelay: time.Hour, Guests: []fake.Guest{{ID: 100, Node: "a", HA: ha}}})
		ended := make(chan error, 1)
		go func() { ended <- client.Move(t.Context(), "100", "a", "b") }()
		for len(server.Events()) == 0 && len(ended) == 0 {
			time.Sleep(time.Millisecond)
		}
		if at, err := client.Locate(t.Context(), "100"); err != nil || at != (driver.Location{Host: "a", Moving: true}) {
			t.Errorf("it is at %+v (%v)", at, err)
		}
		wantText(t, client.CanSleep(t.Context(), "b"), "may be bound for it")
		if _, err := client.Locate(t.Context(), "999"); !errors.Is(err, driver.ErrMissing) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCanSleep(t *testing.T) {
	for want, change := range map[string]func(*fake.Cluster){
		"serves the API":       func(c *fake.Cluster) { c.Nodes[0], c.Nodes[1] = c.Nodes[1], c.Nodes[0] },
		"needs 2 votes, and 1": func(c *fake.Cluster) { c.Nodes[2].Offline = true },
		"needs 3 votes, and 2": func(c *fake.Cluster) { c.Nodes[1].Votes = 2 },
		"guest 100 is on it":   func(c *fake.Cluster) { c.Guests[0].Stopped = false },
		"on /vms/100":          func(c *fake.Cluster) { c.Guests[0].Stopped, c.Guests[0].Hidden = false, true },
		"all of /vms":          func(c *fake.Cluster) { c.Lacks = []string{"VM.Audit"} },
		"guest 7 is on it": func(c *fake.Cluster) {
			c.Replies = map[string]any{"/nodes/b/lxc": []fake.Object{{"vmid": "7", "status": "running"}}}
		},
	} {
		c := fake.Cluster{Nodes: nodes("abc"), Guests: []fake.Guest{{ID: 100, Node: "b", Stopped: true}}}
		change(&c)
		_, client := start(t, c)
		wantText(t, client.CanSleep(t.Context(), "b"), want)
		wantText(t, client.PowerOff(t.Context(), "b"), want)
	}
}

func TestWakingIsTheCallersConcern(t *testing.T) {
	_, client := start(t, fake.Cluster{Nodes: []fake.Node{{Name: "a"}, {Name: "b", NoMAC: true}, {Name: "c"}}})
	must(t, client.CanWake(t.Context(), "c"))
	wantText(t, client.CanWake(t.Context(), "b"), "no way to wake")
	must(t, client.PowerOff(t.Context(), "b"))
}

func TestNodeOnItsWayDownHasNoVote(t *testing.T) {
	server, client := start(t, fake.Cluster{Nodes: []fake.Node{{Name: "a"}, {Name: "b", Lingers: true}, {Name: "c"}}})
	must(t, client.CanSleep(t.Context(), "c"))
	must(t, client.PowerOff(t.Context(), "b"))
	wantText(t, client.PowerOff(t.Context(), "c"), "quorum")
	server.Edit(func(c *fake.Cluster) { c.Nodes[1].Offline = true })
	must(t, client.PowerOn(t.Context(), "b"))
	must(t, client.PowerOff(t.Context(), "c"))
	wantText(t, server.Events(), "[shutdown b wake b shutdown c]")
}
