// Package site opens the SOURCE that the operator's commands name: a driver, with
// what a site file adds to it, such as rules, power curves and ways to wake a host.
package site

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/libvirt"
	"github.com/tonnage/tonnage/driver/prometheus"
	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/driver/rvtools"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// The variables that hold tokens, where the site file names no file for them.
const (
	ProxmoxTokenVariable    = "TONNAGE_PROXMOX_TOKEN"
	PrometheusTokenVariable = "TONNAGE_PROMETHEUS_TOKEN"
)

// Options is what flags add to a source.
type Options struct {
	// File is a site file to lay over a source that is not one itself.
	File string
	// These stand in for the file's keys of the same names.
	Prometheus, CAFile, Fingerprint string
	RestartContainers               bool
}

// Site is a cluster as its operator describes it. It is a [driver.Cluster] and a
// [driver.Switch], though a workbook refuses to act.
type Site struct {
	// Key is the same for every way of naming one cluster's address, and holds no secret.
	Key string

	driver     driver.Source
	prometheus *prometheus.Server
	file       file
	// text is kept so that each snapshot reports the faults in it afresh.
	text source.File
}

// Open connects to nothing yet. The source is a site file, an RVTools workbook, a
// Proxmox URL, or libvirt URIs with commas between.
func Open(name string, options Options) (*Site, error) {
	path, lower := options.File, strings.ToLower(name)
	isFile := !strings.Contains(name, "://") && !strings.HasSuffix(lower, ".xlsx")
	if isFile && path != "" {
		return nil, fault.Inputf("%s is a site file already, so leave out --site", name)
	} else if isFile {
		path = name
	}
	s := &Site{text: source.File{Name: "the source", Text: "version: 1"}}
	if err := s.read(path); err != nil {
		return nil, err
	}
	if !isFile {
		if err := s.file.setSource(name); err != nil {
			return nil, err
		}
	}
	s.file.override(options)
	if err := s.openDriver(); err != nil {
		return nil, err
	}
	return s, s.openPrometheus()
}

func (s *Site) read(path string) (err error) {
	if path != "" {
		if s.text, err = source.Read(path); err != nil {
			return err
		}
	}
	doc, err := yamlfile.Parse(s.text.Name, s.text.Text)
	if err != nil {
		return err
	}
	if err := doc.CheckVersion(version); err != nil {
		return err
	}
	if err := doc.Decode(&s.file, nil); err != nil {
		return err
	}
	s.file.check(doc)
	s.file.resolve(filepath.Dir(path))
	return doc.Err()
}

// resolve makes the file's paths start from its folder.
func (f *file) resolve(folder string) {
	paths := []*string{&f.RVTools}
	if f.Proxmox != nil {
		paths = append(paths, &f.Proxmox.TokenFile, &f.Proxmox.CAFile)
	}
	if f.Prometheus != nil {
		paths = append(paths, &f.Prometheus.TokenFile, &f.Prometheus.CAFile)
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
}

func (f *file) setSource(name string) error {
	scheme, rest, isURL := strings.Cut(name, "://")
	switch scheme = strings.ToLower(scheme); {
	case !isURL:
		f.RVTools = name
	case scheme == "proxmox" || scheme == "https":
		f.Proxmox = cmp.Or(f.Proxmox, new(proxmoxKeys))
		f.Proxmox.URL = "https://" + rest
	case strings.HasPrefix(scheme, "qemu") || strings.HasPrefix(scheme, "test"):
		f.Libvirt = cmp.Or(f.Libvirt, new(libvirtKeys))
		f.Libvirt.Hosts = nil
		for uri := range strings.SplitSeq(name, ",") {
			f.Libvirt.Hosts = append(f.Libvirt.Hosts, libvirtHost{URI: strings.TrimSpace(uri)})
		}
	default:
		return fault.Inputf("a source cannot begin with %.20q: give proxmox://HOST, libvirt URIs such as qemu+ssh://HOST/system, an RVTools .xlsx or a site file", scheme+"://")
	}
	return nil
}

func (f *file) override(o Options) {
	if p := f.Proxmox; p != nil {
		p.CAFile, p.Fingerprint = cmp.Or(o.CAFile, p.CAFile), cmp.Or(o.Fingerprint, p.Fingerprint)
		p.RestartContainers = p.RestartContainers || o.RestartContainers
	}
	if o.Prometheus != "" {
		f.Prometheus = cmp.Or(f.Prometheus, new(prometheusKeys))
		f.Prometheus.URL = o.Prometheus
	}
}

func (s *Site) openDriver() error {
	f := &s.file
	kinds := slices.DeleteFunc([]bool{f.Libvirt != nil, f.Proxmox != nil, f.RVTools != ""}, func(given bool) bool { return !given })
	switch {
	case len(kinds) != 1:
		return fault.Inputf("%s must name one cluster, by one of the keys libvirt, proxmox and rvtools", s.text.Name)
	case f.RVTools != "":
		s.driver, s.Key = rvtools.New(f.RVTools), f.RVTools
		return nil
	case f.Proxmox != nil:
		p := f.Proxmox
		token, err := p.token(ProxmoxTokenVariable)
		if err == nil && token == "" {
			err = fault.Inputf("Proxmox needs an API token, USER@REALM!NAME=SECRET: put it in %s, or in a file that the site file's proxmox.token_file names", ProxmoxTokenVariable)
		}
		if err != nil {
			return err
		}
		s.Key = strings.TrimSuffix(address(p.URL), ":8006") // The default port, which may be left out.
		s.driver, err = proxmox.New(proxmox.Config{URL: p.URL, Token: token, CAFile: p.CAFile, Fingerprint: p.Fingerprint, RestartContainers: p.RestartContainers})
		return err
	}
	config := libvirt.Config{Tunnelled: f.Libvirt.Tunnelled, SharedPaths: f.Libvirt.SharedPaths}
	var addresses []string
	for _, h := range f.Libvirt.Hosts {
		config.Hosts = append(config.Hosts, libvirt.Host{ID: h.ID, URI: h.URI, PeerURI: h.PeerURI, MigrateURI: h.MigrateURI})
		addresses = append(addresses, address(h.URI))
	}
	slices.Sort(addresses)
	var err error
	s.Key = strings.Join(addresses, ",")
	s.driver, err = libvirt.New(config)
	return err
}

// address is the machine or socket that a URI leads to.
func address(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Host) + u.Query().Get("socket")
}

func (s *Site) openPrometheus() error {
	p := s.file.Prometheus
	if p == nil {
		return nil
	}
	token, err := p.token(PrometheusTokenVariable)
	if err != nil {
		return err
	}
	exporter := "libvirt"
	if s.file.Proxmox != nil {
		exporter = "proxmox"
	}
	s.prometheus, err = prometheus.New(prometheus.Config{
		URL: p.URL, Token: token, CAFile: p.CAFile, Exporter: cmp.Or(p.Exporter, exporter),
		CPUQuery: p.CPUQuery, MemoryQuery: p.MemoryQuery, Label: p.Label,
	})
	return err
}

func (k *serverKeys) token(variable string) (string, error) {
	if k.TokenFile == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	file, err := source.Read(k.TokenFile)
	return strings.TrimSpace(file.Text), err
}

// Close ends the driver's connections.
func (s *Site) Close() error { return s.driver.Close() }

var errReadOnly = fault.Input(errors.New("an RVTools workbook can only be read"))

// Writable returns an error if the source cannot carry out a plan.
func (s *Site) Writable() error {
	if _, ok := s.driver.(driver.Cluster); !ok {
		return errReadOnly
	}
	return nil
}
