package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

type twoHosts struct{}

func (twoHosts) Close() error { return nil }

func (twoHosts) Snapshot(context.Context, time.Duration) (*cluster.Snapshot, error) {
	size := cluster.Resources{4 * cluster.Core, 8 * cluster.GiB}
	return &cluster.Snapshot{
		Hosts:   []cluster.Host{{ID: "a", Size: size, KeepOn: true}, {ID: "b; c", Size: size, KeepOn: true}},
		VMs:     []cluster.VM{{ID: "x", Name: "db-01", Size: size}, {ID: "y", Name: "web", Size: size}},
		Stopped: []cluster.StoppedVM{{ID: "stopped"}},
	}, nil
}

func openText(t *testing.T, text string) (*Site, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "site.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), path, Options{})
}

func overTwoHosts(t *testing.T, text string) *Site {
	t.Helper()
	s, err := openText(t, "rvtools: unread.xlsx\n"+text)
	if err != nil {
		t.Fatal(err)
	}
	s.driver = twoHosts{}
	return s
}

func TestTheFileIsLaidOverTheCluster(t *testing.T) {
	s, err := overTwoHosts(t, `
all_hosts: {power: [100, 200], reserved_memory: 1}
hosts: [{id: a, may_sleep: true, memory: 64}]
rules: [{spare_hosts: 1}, {apart: [x, y, stopped]}, {together: [x, gone]}]`).Snapshot(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	a, b := s.Hosts[0], s.Hosts[1]
	if a.KeepOn || !b.KeepOn || a.Size[cluster.Memory] != 64*cluster.GiB || b.Reserved != cluster.GiB || b.Power.Watts(1) != 200 {
		t.Errorf("hosts are %+v", s.Hosts)
	}
	if len(s.Rules) != 1 || !slices.Equal(s.Rules[0].VMs, []int{0, 1}) || !slices.Equal(s.Spares, cluster.SpareHosts(1)) || len(s.Warnings) != 0 || len(s.Unmatched) != 1 {
		t.Errorf("rules %+v, %d spare, warnings %q", s.Rules, len(s.Spares), s.Warnings)
	}
	if _, err := overTwoHosts(t, "hosts: [{id: aa}]").Snapshot(t.Context(), 0); !fault.IsInput(err) || !strings.Contains(err.Error(), "site.yaml:2") {
		t.Errorf("an unknown host gives %v", err)
	}
}

func TestNamesInRules(t *testing.T) {
	folder := state.Folder(t.TempDir())
	folder.See(nil, []string{"db-02", "app=old"}, time.Now())
	for names, want := range map[string]string{
		"[db-01]":    "fixed",
		"[stopped]":  "",
		"[db-02]":    "",
		"{app: old}": "",
		"[db01]":     `error: there is no VM "db01"; did you mean "db-01"?`,
		"[WEB]":      `error: there is no VM "WEB"; did you mean "web"?`,
		"[stoped]":   `error: there is no VM "stoped"; did you mean "stopped"?`,
		"[ledger]":   `unknown-name: there is no VM "ledger", and none was seen before`,
		"{app: new}": "unknown-name: no VM has the labels app=new, and none was seen before",
	} {
		site, got := overTwoHosts(t, "rules: [never_move: "+names+"]\novercommit: {cpu: 2, memory: 2}"), ""
		site.State = folder
		last := func(text string) string { return text[strings.LastIndex(text, ": "):] }
		if s, err := site.Snapshot(t.Context(), 0); fault.IsInput(err) {
			got = "error" + last(err.Error())
		} else if err != nil {
			t.Fatal(err)
		} else if found := cluster.Findings(s); len(found) > 0 {
			got = string(found[0].Kind) + last(found[0].Text)
		} else if s.VMs[0].Fixed != "" {
			got = "fixed"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
	if _, seen := folder.Seen()["web"]; !seen {
		t.Error("a VM that was there is not remembered")
	}
}

func TestBadSourcesAreInputErrors(t *testing.T) {
	t.Setenv(proxmox.TokenVariable, "")
	for want, text := range map[string]string{
		"must name one cluster": "version: 1",
		"needs an API token":    "proxmox: https://127.0.0.1:1",
		"not a MAC address":     "rvtools: a.xlsx\nhosts: [{id: a, wake_on_lan: soon}]",
		"may_sleep":             "rvtools: a.xlsx\nhosts: [{id: a, maysleep: true}]",
	} {
		if _, err := openText(t, text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Open(t.Context(), "ftp://user:hunter2@127.0.0.1", Options{}); !fault.IsInput(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("an unknown scheme gives %v", err)
	}
}

func TestNoHostSleepsWithoutAWayToWakeIt(t *testing.T) {
	s := overTwoHosts(t, `all_hosts: {sleep_command: ["`+testenv.Program(t, "true")+`"]}`)
	if err := s.PowerOff(t.Context(), "a"); !strings.Contains(fmt.Sprint(err), "no way to wake") {
		t.Errorf("got %v", err)
	}
}

func TestCommandsRunWithoutAShellAndKeepTheirSecrets(t *testing.T) {
	testenv.Program(t, "touch")
	dir := filepath.ToSlash(t.TempDir())
	s := overTwoHosts(t, `all_hosts: {sleep_command: [touch, "`+dir+`/{host}"], wake_command: [touch, "`+dir+`/none/hunter2"]}`)
	if err := s.PowerOff(t.Context(), "b; c"); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "b; c")); err != nil {
		t.Error(err)
	}
	if err := s.PowerOn(t.Context(), "a"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a failing command gives %v", err)
	}
}

func TestWakeOnLANSendsTheMagicPacket(t *testing.T) {
	listener, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := overTwoHosts(t, `hosts: [{id: a, wake_on_lan: {mac: "02:00:00:00:00:07", address: "`+listener.LocalAddr().String()+`"}}]`)
	if err := errors.Join(s.PowerOn(t.Context(), "a"), listener.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	packet := make([]byte, 200)
	n, _, err := listener.ReadFrom(packet)
	if err != nil || n != 102 || !bytes.HasPrefix(packet, []byte("\xff\xff\xff\xff\xff\xff\x02")) || bytes.Count(packet[:n], []byte{2, 0, 0, 0, 0, 7}) != 16 {
		t.Errorf("got % x, %v", packet[:n], err)
	}
}

func TestNoPartOfAPasswordIsQuoted(t *testing.T) {
	for _, arguments := range [][]string{{"-U", "admin", "-P", "admin4711"}, {"--password=admin4711"}, {"-Padmin4711"}, {"-u", "root:admin4711"}} {
		if got := blank("pve1 refused admin4711", arguments, "pve1"); got != "pve1 refused ..." {
			t.Errorf("%q leaves %q", arguments, got)
		}
	}
}

func TestSpellingsOfOneAddressShareALock(t *testing.T) {
	t.Setenv(proxmox.TokenVariable, "a@pve!b=c")
	for _, name := range []string{"proxmox://localhost", "proxmox://LOCALHOST:8006", "https://localhost:8006/"} {
		if s, err := Open(t.Context(), name, Options{}); err != nil || s.Key != "localhost" {
			t.Errorf("%s gives %+v, %v", name, s, err)
		}
	}
}

func TestLibvirtIsAskedForHistoryOnlyByTheUser(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 0, "history: 1h": time.Hour, "prometheus: http://127.0.0.1:1": 7 * 24 * time.Hour} {
		s, err := openText(t, "libvirt: {hosts: ['qemu+unix:///session?socket=/none']}\n"+text)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.History(); got != want {
			t.Errorf("%q asks for %v, want %v", text, got, want)
		}
	}
}

func TestAReversedCurveIsRefused(t *testing.T) {
	for _, keys := range []string{"all_hosts: {power: [200, 100]}", "hosts: [{id: a, power: [900, 1, 200]}]"} {
		_, err := openText(t, "libvirt: {hosts: ['qemu+unix:///session?socket=/none']}\n"+keys)
		if err == nil || !strings.Contains(err.Error(), "less at full load") {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestADipInACurveIsDoubted(t *testing.T) {
	s, err := overTwoHosts(t, "all_hosts: {power: [100, 99, 200]}\nhosts: [{id: a, power: [100, 1, 200]}]").Snapshot(t.Context(), 0)
	if err != nil || len(s.Warnings) != 2 || !strings.Contains(s.Warnings[1], "site.yaml:3:24: hosts.0.power: the watts fall") {
		t.Errorf("got %+v, %v", s, err)
	}
}
