package libvirt

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, config Config) *Cluster {
	t.Helper()
	c, err := New(config)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func definition(devices string) string {
	return "<domain type='qemu'><name>vm</name><devices>" + devices + "</devices></domain>"
}

func describeRules(s *cluster.Snapshot) string {
	var rules []string
	for i := range s.Rules {
		rules = append(rules, s.Describe(i))
	}
	return strings.Join(rules, "; ")
}

func TestBadURIsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for uri, want := range map[string]string{
		"qemu+ssh://u:hunter2%zz@h/system":                         "must look like",
		"qemu+ssh://u:hunter2/x@h/system":                          "must look like",
		"xen+ssh://u:hunter2@h/system":                             "must start with qemu",
		"qemu+ext://u:hunter2@h/system":                            "transport",
		"qemu+ssh:///system":                                       "lacks a host",
		"qemu:///session":                                          "socket=PATH",
		"qemu+tls://h/system?no_verify=1":                          "always verified",
		"qemu+libssh://u:hunter2@h/system?known_hosts_verify=auto": "always verified",
	} {
		_, err := New(Config{Hosts: []Host{{URI: uri}}})
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", uri, err)
		}
	}
}

func TestIDsDoNotDependOnOrder(t *testing.T) {
	x, y, z := Host{URI: "qemu:///session?socket=/x"}, Host{URI: "qemu:///session?socket=/y"}, Host{URI: "qemu+ssh://u:hunter2@kvm1:22/system"}
	one, other := open(t, Config{Hosts: []Host{x, y, z}}).daemons, open(t, Config{Hosts: []Host{y, x}}).daemons
	if one[0].id == one[1].id || one[0].id != other[1].id || one[1].id != other[0].id || one[2].id != "kvm1" {
		t.Errorf("ids %s, %s and %s, then %s and %s", one[0].id, one[1].id, one[2].id, other[0].id, other[1].id)
	}
	if shown := one[2].address + " " + one[2].peer.String(); shown != "qemu+ssh://kvm1:22/system qemu+ssh://u@kvm1:22/system" {
		t.Error(shown)
	}
	for _, hosts := range [][]Host{nil, {x, x}, {z, {ID: "kvm1", URI: x.URI}, {ID: "kvm1", URI: y.URI}}} {
		if _, err := New(Config{Hosts: hosts}); !fault.IsInput(err) {
			t.Errorf("%v: %v", hosts, err)
		}
	}
}

func TestSilentDaemonIsGivenUpOn(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := open(t, Config{Hosts: []Host{{URI: "qemu:///session?socket=" + socket}}}).Snapshot(ctx, 0); err == nil {
		t.Error("a snapshot came from a daemon that never spoke")
	}
}

func TestDemands(t *testing.T) {
	pools := make([]libvirtxml.StoragePool, 3)
	must(t, pools[0].Unmarshal(`<pool type='netfs'><name>nas</name><source><host name='n'/><dir path='/e'/></source><target><path>/nas</path></target></pool>`))
	must(t, pools[1].Unmarshal(`<pool type='dir'><name>default</name><target><path>/images</path></target></pool>`))
	must(t, pools[2].Unmarshal(`<pool type='iscsi'><name>san</name><source><device path='iqn.x'/></source><target><path>/dev/disk/by-path</path></target></pool>`))
	file := func(path, more string) string {
		return `<disk type='file'><source file='` + path + `'/>` + more + `</disk>`
	}
	for devices, want := range map[string]string{
		file("/shared/a", ""):     "",
		file("/shared-not/a", ""): "local disk /shared-not/a",
		file("/shared/../a", ""):  "local disk /shared/../a",
		file("/nas/a", ""):        "+pool nas",
		file("/images/a", ""):     "local disk /images/a",
		file("/shared/a", `<backingStore type='file'><source file='/base'/></backingStore>`):          "local disk /base",
		`<disk type='file' device='cdrom'/>`:                                                          "",
		`<disk type='network'><source protocol='rbd' name='p/a'/></disk>`:                             "",
		`<disk type='volume'><source pool='nas' volume='a'/></disk>`:                                  "+pool nas",
		`<disk type='volume'><source pool='default' volume='a'/></disk>`:                              "local disk a in pool default",
		`<disk type='block'><source dev='/dev/disk/by-path/ip-h-iscsi-iqn.x-lun-1'/></disk>`:          "+pool san",
		`<disk type='block'><source dev='/dev/disk/by-path/pci-1'/></disk>`:                           "local disk /dev/disk/by-path/pci-1",
		`<interface type='bridge'><source bridge='br0'/></interface>`:                                 "+interface br0",
		`<interface type='bridge'><source network='front' bridge='br0'/></interface>`:                 "+network front",
		file("/shared/a", `<transient/>`):                                                             "it has a transient disk",
		file("/shared/a", `<mirror type='file' job='copy'><source file='/shared/b'/></mirror>`):       "a block job runs on one of its disks",
		`<disk type='network'><source protocol='rbd'><auth><secret uuid='1'/></auth></source></disk>`: "+its disk's secret",
		`<interface type='user'><filterref filter='clean'/></interface>`:                              "+network filter clean",
		`<shmem name='s' role='peer'/>`:                                                               "it shares memory with its host",
		`<hostdev mode='subsystem' type='pci'/>`:                                                      "a device of its host is passed through",
	} {
		var g guest
		must(t, g.parse(definition(devices)))
		d := demandsOf(&g.Domain, pools, []string{"/shared"})
		got := d.fixed
		for _, n := range d.needs {
			got += "+" + n.name
		}
		if got != want {
			t.Errorf("%s: %q, want %q", devices, got, want)
		}
	}
	elsewhere := pools[0]
	elsewhere.Source = &libvirtxml.StoragePoolSource{Host: []libvirtxml.StoragePoolSourceHost{{Name: "m"}}, Dir: pools[0].Source.Dir}
	if poolNeed(&elsewhere) == poolNeed(&pools[0]) {
		t.Error("a pool from another server passes for the same")
	}
}

func TestUse(t *testing.T) {
	now := time.Unix(1e9, 0)
	for _, c := range []struct {
		cpuTime, reportAge int64
		newProcess         int32
		want               string
	}{
		{7e9, 5, 0, "{[0.25] [0.375]}"},
		{99e9, 5, 0, "{[1] [0.375]}"},
		{1e9, 5, 0, "{[] [0.375]}"},
		{7e9, 3600, 1, "{[] []}"},
	} {
		g := guest{
			before: reading{at: now.Add(-2 * time.Second), values: map[string]int64{"cpu.time": 5e9}},
			after: reading{at: now, values: map[string]int64{
				"cpu.time": c.cpuTime, "vcpu.current": 4, "balloon.maximum": 800, "balloon.current": 400,
				"balloon.usable": 100, "balloon.last-update": now.Unix() - c.reportAge,
			}},
		}
		g.after.domain.ID = c.newProcess
		if got := fmt.Sprint(g.vm().History); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestMemoryIsEncryptedUnlessTheNetworkIsTrusted(t *testing.T) {
	const ssh, tcp, direct = "qemu+ssh://h/system", "qemu+tcp://h/system", "tcp://192.0.2.1"
	for _, c := range []struct {
		config Config
		host   Host
		flags  virt.DomainMigrateFlags
		ok     bool
	}{
		{Config{}, Host{URI: ssh}, virt.MigrateTunnelled, true},
		{Config{}, Host{URI: tcp}, virt.MigrateTLS, true},
		{Config{}, Host{URI: ssh, MigrateURI: direct}, virt.MigrateTLS, true},
		{Config{Tunnelled: true}, Host{URI: tcp}, virt.MigrateTunnelled, false},
		{Config{TrustedNetwork: true}, Host{URI: ssh, MigrateURI: direct}, 0, true},
	} {
		c.config.Hosts = []Host{c.host}
		cluster := open(t, c.config)
		if flags, ok := cluster.route(cluster.daemons[0]); flags != c.flags || ok != c.ok {
			t.Errorf("%+v: flags %d, %v", c.config, flags, ok)
		}
	}
}

func TestPeersAreNotSentToOurFiles(t *testing.T) {
	for host, want := range map[Host]string{
		{URI: "qemu+ssh://u@h/system?keyfile=/k&socket=s"}:                    "qemu+ssh://u@h/system?socket=s",
		{URI: "qemu+tls://h/system?pkipath=/p"}:                               "qemu+tls://h/system",
		{URI: "qemu+tls://h/system", PeerURI: "qemu://h/system?pkipath=/own"}: "qemu://h/system?pkipath=/own",
	} {
		if got := open(t, Config{Hosts: []Host{host}}).daemons[0].peer.String(); got != want {
			t.Errorf("%+v: %s", host, got)
		}
	}
}

func TestHugePagesAreCounted(t *testing.T) {
	for backing, want := range map[string]string{
		`<hugepages/>`: "[{hugepages_2048k 1024000000}]",
		`<hugepages><page size='1048576' unit='KiB'/></hugepages>`: "[{hugepages_1048576k 2000000}]",
	} {
		var g guest
		must(t, g.parse(`<domain><memory unit='KiB'>2097152</memory><memoryBacking>`+backing+`</memoryBacking></domain>`))
		if got := fmt.Sprint(g.vm().Needs.Named); got != want {
			t.Errorf("%s: %s", backing, got)
		}
	}
}
