// Package libvirt reads and moves the QEMU guests of a set of libvirt daemons,
// reached by socket, SSH or TLS.
package libvirt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

// Config describes a cluster.
type Config struct {
	Hosts []Host
	// Tunnelled sends a moving VM's memory through the connection between the two daemons. That is
	// the default where it is encrypted, the network is not trusted, and the target has no MigrateURI.
	Tunnelled bool
	// TrustedNetwork lets memory travel unencrypted, which is faster.
	TrustedNetwork bool
	// SharedPaths lists folders whose files or devices are the same on every host.
	SharedPaths []string
	Moves       driver.Moves
}

// Host is one libvirt daemon.
type Host struct {
	// ID defaults to the URI's host name or, for a socket, this machine's. Hosts that
	// would share a default each get a suffix that depends on their URI alone.
	ID string
	// URI is how to reach the daemon from here, such as qemu+ssh://ops@kvm1/system.
	URI string
	// PeerURI is how the other daemons reach it. It defaults to URI, less what names files here.
	PeerURI string
	// MigrateURI, such as tcp://10.0.1.5, is where it receives the memory of VMs that
	// are not tunnelled. By default libvirt uses the host's name.
	MigrateURI string
}

// Cluster is a set of libvirt hosts. It is safe for concurrent use.
type Cluster struct {
	daemons                   []*daemon
	tunnelled, trustedNetwork bool
	sharedPaths               []string
	moves                     driver.Moves

	mutex sync.Mutex
	asked map[string]bool // the VMs whose Move has had no answer yet
}

// New checks the configuration. It connects to a host only when that is needed, and
// again whenever the connection is lost.
func New(config Config) (*Cluster, error) {
	if len(config.Hosts) == 0 {
		return nil, fault.Inputf("libvirt: no host is given")
	}
	c := &Cluster{tunnelled: config.Tunnelled, trustedNetwork: config.TrustedNetwork, moves: config.Moves, asked: map[string]bool{}}
	if config.Tunnelled && config.Moves.CopyLocalDisks {
		return nil, fault.Inputf("libvirt: a tunnelled move cannot copy disks; leave out tunnelled or copy_local_disks")
	}
	for _, folder := range config.SharedPaths {
		if !path.IsAbs(folder) {
			return nil, fault.Inputf("libvirt: the shared path %q must start with /", folder)
		}
		c.sharedPaths = append(c.sharedPaths, path.Clean(folder))
	}
	for i, host := range config.Hosts {
		if config.Tunnelled && host.MigrateURI != "" {
			return nil, fault.Inputf("libvirt host %d: a tunnelled move has no use for a migration URI; leave one of them out", i+1)
		}
		d, err := newDaemon(host)
		if err != nil {
			return nil, fault.Inputf("libvirt host %d: %w", i+1, err)
		}
		if slices.ContainsFunc(c.daemons, func(other *daemon) bool { return other.address == d.address }) {
			return nil, fault.Inputf("libvirt host %d: %s is listed twice", i+1, d.address)
		}
		c.daemons = append(c.daemons, d)
	}
	if err := nameDaemons(c.daemons); err != nil {
		return nil, err
	}
	return c, nil
}

// Close hangs up. Moves under way go on.
func (c *Cluster) Close() error {
	c.onEach(func(_ int, d *daemon) { d.close() })
	return nil
}

// Identify returns the UUID of each host that answers.
func (c *Cluster) Identify(ctx context.Context) []string {
	ctx, cancel := within(ctx, locateTimeout)
	defer cancel()
	names := make([]string, len(c.daemons))
	c.onEach(func(i int, d *daemon) {
		var s survey
		text, err := ask(ctx, d, (*virt.Libvirt).ConnectGetCapabilities)
		if err == nil && s.capabilities.Unmarshal(text) == nil && s.capabilities.Host.UUID != "" {
			// Some makers give every board the same UUID.
			name, _ := ask(ctx, d, (*virt.Libvirt).ConnectGetHostname)
			names[i] = "libvirt " + name + " " + s.capabilities.Host.UUID
		}
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// onEach runs job for all daemons at once, since it mostly waits.
func (c *Cluster) onEach(job func(i int, d *daemon)) {
	var group sync.WaitGroup
	for i, d := range c.daemons {
		group.Go(func() { job(i, d) })
	}
	group.Wait()
}

// nameDaemons fills in IDs without asking the daemons, so that a host keeps its ID
// while it is down.
func nameDaemons(daemons []*daemon) error {
	local, err := os.Hostname()
	if err != nil {
		return err
	}
	names, uses := make([]string, len(daemons)), map[string]int{}
	for i, d := range daemons {
		names[i] = cmp.Or(d.id, d.uri.Hostname(), local)
		uses[names[i]]++
	}
	taken := map[string]bool{}
	for i, d := range daemons {
		if d.id == "" && uses[names[i]] > 1 {
			sum := sha256.Sum256([]byte(d.address))
			names[i] += fmt.Sprintf("-%x", sum[:3])
		}
		if taken[names[i]] {
			return fault.Inputf("libvirt: two hosts have the id %q", names[i])
		}
		d.id, taken[names[i]] = names[i], true
	}
	return nil
}

// parseURI never quotes its argument, which may hold a password.
func parseURI(text string) (*url.URL, error) {
	uri, err := url.Parse(strings.TrimSpace(text))
	if err != nil || uri.Path != "/system" && uri.Path != "/session" {
		return nil, errors.New("it must look like qemu+ssh://user@host/system, with special characters percent-encoded")
	}
	hypervisor, transport, _ := strings.Cut(uri.Scheme, "+")
	switch {
	case hypervisor != "qemu":
		return nil, errors.New("it must start with qemu:// or qemu+TRANSPORT://")
	case !slices.Contains([]string{"", "unix", "ssh", "libssh", "libssh2", "tls", "tcp"}, transport):
		return nil, errors.New("its transport must be unix, ssh, libssh, libssh2, tls or tcp")
	case transport == "unix" && uri.Host != "":
		return nil, errors.New("a socket has no host name")
	case transport != "" && transport != "unix" && uri.Hostname() == "":
		return nil, errors.New("it lacks a host name")
	}
	return uri, nil
}

// checkDialable refuses what would connect to the wrong daemon, or to an unverified one.
func checkDialable(uri *url.URL) error {
	query := uri.Query()
	switch {
	case uri.Path == "/session" && query.Get("socket") == "" && (uri.Host == "" || strings.Contains(uri.Scheme, "ssh")):
		return errors.New("a session daemon needs ?socket=PATH")
	case cmp.Or(query.Get("no_verify"), "0") != "0", cmp.Or(query.Get("known_hosts_verify"), "normal") != "normal":
		return errors.New("hosts are always verified: add this one to known_hosts, or trust its CA")
	}
	return nil
}

// addressOf keeps only the parts of a URI that tell daemons apart. None is secret.
func addressOf(uri *url.URL) string {
	address := uri.Scheme + "://" + uri.Host + uri.Path
	if socket := uri.Query().Get("socket"); socket != "" {
		address += "?socket=" + socket
	}
	return address
}
