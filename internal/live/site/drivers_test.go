package site

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func init() {
	driver.Register(driver.Driver{
		Name: "pair", Schemes: []string{"pair"}, Form: "pair:NAME", TokenVariable: "TONNAGE_PAIR_TOKEN",
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			return twoHosts{}, o.Address, nil
		},
	})
}

func TestARegisteredDriverIsASource(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("rules.yaml", []byte("rules: [{spare_hosts: 1}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), "Pair:a.xlsx", Options{File: "rules.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	if now, err := s.Snapshot(t.Context(), 0); err != nil || s.Key != "Pair:a.xlsx" || len(now.Hosts) != 2 || len(now.Spares) != 1 {
		t.Errorf("got the key %q and %+v, %v", s.Key, now, err)
	}
	for _, name := range []string{"piar:hunter2", "ftp://user:hunter2@127.0.0.1/a.xlsx"} {
		if _, err := Open(t.Context(), name, Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), "pair:NAME") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("an unknown scheme gives %v", err)
		}
	}
}

// Keys name the state folders, so they must never change.
func TestDriversKeepTheirKeysAndTheirWord(t *testing.T) {
	t.Setenv(proxmox.TokenVariable, "a@pve!b=c")
	for name, key := range map[string]string{
		"proxmox://[::1]":     "[::1]",
		"https://127.0.0.1:1": "127.0.0.1:1",
		"qemu+tcp://LOCALHOST:1/system, qemu:///session?socket=/none": "/none,localhost:1",
		"Export.XLSX": "Export.XLSX",
	} {
		s, err := Open(t.Context(), name, Options{})
		if err != nil {
			t.Fatal(err)
		}
		_, migrates := s.driver.(driver.Cluster)
		_, switches := s.driver.(driver.Switch)
		if s.Key != key || migrates != slices.Contains(s.kind.Can, driver.Migrate) || switches != slices.Contains(s.kind.Can, driver.Power) {
			t.Errorf("%s has the key %q, and claims %v", name, s.Key, s.kind.Can)
		}
	}
}

func TestASiteRefusesWhatItCannotDo(t *testing.T) {
	const libvirt = "libvirt: {hosts: ['qemu+unix:///session?socket=/none']}\n"
	for _, c := range []struct {
		text  string
		power bool
		want  string
	}{
		{"rvtools: a.xlsx", false, "cannot migrate"},
		{libvirt, false, "<nil>"},
		{libvirt + "all_hosts: {may_sleep: true}", true, "cannot power"},
		{libvirt + "all_hosts: {sleep_command: [off]}", true, "<nil>"},
		{libvirt + "hosts: [{id: a, wake_on_lan: '02:00:00:00:00:07'}]", true, "<nil>"},
	} {
		s, err := openText(t, c.text)
		if err != nil {
			t.Fatal(err)
		}
		cluster, err := s.Cluster(c.power)
		if _, switches := cluster.(driver.Switch); !strings.Contains(fmt.Sprint(err), c.want) || switches == fault.IsInput(err) {
			t.Errorf("%s: got %T, %v", c.text, cluster, err)
		}
	}
}

func TestCommandsSeeNoDriversToken(t *testing.T) {
	t.Setenv("TONNAGE_PAIR_TOKEN", "hunter2")
	t.Setenv("TONNAGE_OTHER", "seen")
	printenv := testenv.Program(t, "printenv")
	if err := Run(t.Context(), []string{printenv, "TONNAGE_OTHER"}, "a", commandTimeout); err != nil {
		t.Error(err)
	}
	if Run(t.Context(), []string{printenv, "TONNAGE_PAIR_TOKEN"}, "a", commandTimeout) == nil {
		t.Error("the command was given the token")
	}
}
