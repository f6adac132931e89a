package libvirt

import (
	"net"
	"net/url"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
)

// route returns the flags that keep a VM's memory from crossing the network in the clear,
// unless that is trusted. It fails for a tunnel that is not itself encrypted.
func (c *Cluster) route(target *daemon) (flags virt.DomainMigrateFlags, ok bool) {
	plainPeer := strings.HasSuffix(target.peer.Scheme, "+tcp") && !isLoopback(target.peer.Hostname())
	direct, _ := url.Parse(target.migrateURI)
	switch {
	case c.tunnelled:
		return virt.MigrateTunnelled, c.trustedNetwork || !plainPeer
	case c.trustedNetwork, direct != nil && (direct.Scheme == "unix" || isLoopback(direct.Hostname())):
		return 0, true
	case target.migrateURI != "" || plainPeer:
		return virt.MigrateTLS, true
	}
	return virt.MigrateTunnelled, true
}

// routeFor is route for a way of moving. The tunnel carries only memory, and a stopped VM has none.
func (c *Cluster) routeFor(target *daemon, w way) (flags virt.DomainMigrateFlags, ok bool) {
	switch flags, ok = c.route(target); {
	case w.offline:
		return virt.MigrateOffline, ok
	case w.copies == nil:
		return flags | virt.MigrateLive, ok
	case flags == virt.MigrateTunnelled:
		flags = virt.MigrateTLS
	}
	return flags | virt.MigrateLive | virt.MigrateNonSharedDisk, ok
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
