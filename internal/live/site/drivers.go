package site

import (
	"path/filepath"

	"github.com/tonnage/tonnage/driver"
	_ "github.com/tonnage/tonnage/driver/kubernetes"
	"github.com/tonnage/tonnage/driver/libvirt"
	_ "github.com/tonnage/tonnage/driver/proxmox" // Importing a driver makes it a SOURCE.
	_ "github.com/tonnage/tonnage/driver/rvtools"
	_ "github.com/tonnage/tonnage/driver/vsphere"
	"github.com/tonnage/tonnage/internal/input/named"
)

// section is what a site file says under the name of a driver.
type section struct {
	driver.Options
	tokenFile string
}

func (f *file) sections() map[string]section {
	sections := map[string]section{}
	if f.RVTools != "" {
		sections["rvtools"] = section{Options: driver.Options{Address: f.RVTools}}
	}
	if p := f.Proxmox; p != nil {
		sections["proxmox"] = section{driver.Options{Address: p.URL, CAFile: p.CAFile, Fingerprint: p.Fingerprint, RestartContainers: p.RestartContainers, Moves: driver.Moves(p.movesKeys)}, p.TokenFile}
	}
	if v := f.VSphere; v != nil {
		sections["vsphere"] = section{driver.Options{Address: v.URL, CAFile: v.CAFile, Fingerprint: v.Fingerprint}, v.TokenFile}
	}
	if l := f.Libvirt; l != nil {
		config := libvirt.Config{Tunnelled: l.Tunnelled, TrustedNetwork: l.TrustedNetwork, SharedPaths: l.SharedPaths}
		for _, h := range l.Hosts {
			config.Hosts = append(config.Hosts, libvirt.Host{ID: h.ID, URI: h.URI, PeerURI: h.PeerURI, MigrateURI: h.MigrateURI})
		}
		sections["libvirt"] = section{Options: driver.Options{Config: config, Moves: driver.Moves(l.movesKeys)}}
	}
	return sections
}

// resolve makes the file's paths start from its folder.
func (f *file) resolve(folder string) {
	f.eachTariff(func(_, _ string, keys *tariffKeys) {
		for _, signal := range keys.signals() {
			if signal != nil && signal.IsFile() {
				signal.Path = named.Resolve(folder, signal.Path)
			}
		}
	})
	paths := []*string{&f.RVTools}
	if f.Proxmox != nil {
		paths = append(paths, &f.Proxmox.TokenFile, &f.Proxmox.CAFile)
	}
	if f.VSphere != nil {
		paths = append(paths, &f.VSphere.TokenFile, &f.VSphere.CAFile)
	}
	if f.Prometheus != nil {
		paths = append(paths, &f.Prometheus.TokenFile, &f.Prometheus.CAFile)
	}
	if f.Webhook != nil {
		paths = append(paths, &f.Webhook.URLFile, &f.Webhook.TokenFile)
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
}
