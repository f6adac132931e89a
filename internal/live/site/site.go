// Package site opens the SOURCE that the operator's commands name: a driver, with
// what a site file adds to it, such as rules, power curves and ways to wake a host.
package site

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/prometheus"
	"github.com/tonnage/tonnage/driver/simulated"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/webhook"
)

// prometheusTokenVariable holds the token where the site file names no file for it.
const prometheusTokenVariable = "TONNAGE_PROMETHEUS_TOKEN"

// Options is what flags add to a source.
type Options struct {
	// File is a site file to lay over a source that is not one itself.
	File string
	// These stand in for the file's keys of the same names.
	Prometheus, CAFile, Fingerprint string
	RestartContainers               bool
	// Seed feeds a simulated cluster.
	Seed uint64
}

// Site is a cluster as its operator describes it. It is a [driver.Source], and
// [Site.Cluster] gives the means to change it.
type Site struct {
	// Key is the same for every way of naming one cluster's address, and holds no secret.
	Key string
	// State, if set, is where the names of the VMs that have been seen are kept.
	State state.Folder

	// name and flags are what it was opened with, and path is its site file, if it has one.
	name, path string
	flags      Options

	kind    driver.Driver
	options driver.Options
	driver  driver.Source
	// power is the driver's own way to switch hosts, or nil.
	power      driver.Switch
	prometheus *prometheus.Server
	file       file
	webhook    webhook.Target
	// text is kept so that each snapshot reports the faults in it afresh.
	text source.File
}

// schemeLike matches what is probably meant as an address. One letter is a Windows drive.
var schemeLike = regexp.MustCompile(`^[^:]*://|^[a-zA-Z][a-zA-Z0-9+]+:`)

// Open connects to nothing yet. The name is an address that a driver knows, or a site file.
func Open(ctx context.Context, name string, options Options) (*Site, error) {
	path := options.File
	if _, isAddress := driver.For(name); !isAddress {
		if _, err := os.Stat(name); err != nil && schemeLike.MatchString(name) {
			return nil, unknownScheme(schemeLike.FindString(name))
		} else if path != "" {
			return nil, fault.Inputf("%s is a site file already, so leave out --site", name)
		}
		path = name
	}
	s := &Site{name: name, path: path, flags: options, text: source.File{Name: "the source", Text: "version: 1"}}
	if err := s.open(ctx, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// open takes over the driver of an earlier reading, if that is the one that it would open.
func (s *Site) open(ctx context.Context, earlier *Site) (err error) {
	if err := s.read(s.path); err != nil {
		return err
	}
	sections := s.file.sections()
	if kind, isAddress := driver.For(s.name); isAddress {
		given := sections[kind.Name]
		given.Address = s.name
		sections[kind.Name] = given
	}
	if len(sections) != 1 {
		return fault.Inputf("%s must name one cluster, by one of the keys libvirt, proxmox, rvtools and vsphere", s.text.Name)
	}
	for _, d := range driver.All() {
		if _, named := sections[d.Name]; named {
			s.kind = d
		}
	}
	if err := cmp.Or(s.readOptions(sections[s.kind.Name]), s.openPrometheus(s.flags.Prometheus), s.readWebhook()); err != nil {
		return err
	}
	if earlier != nil && s.kind.Name == earlier.kind.Name && reflect.DeepEqual(s.options, earlier.options) {
		s.driver, s.Key = earlier.driver, earlier.Key
	} else if s.driver, s.Key, err = s.kind.Open(ctx, s.options); err != nil {
		return err
	}
	if slices.Contains(s.kind.Can, driver.Power) {
		s.power = s.driver.(driver.Switch)
	}
	return nil
}

// Reload reads the site file and the tokens again, while nothing else uses the site. If they are
// wrong it stays as it was. It connects anew only if the way to reach the cluster has changed.
func (s *Site) Reload(ctx context.Context) error {
	if s.path == "" || s.path == source.Stdin {
		return nil
	}
	next := &Site{name: s.name, path: s.path, flags: s.flags, State: s.State}
	if err := next.open(ctx, s); err != nil {
		return err
	}
	if next.kind.Name != s.kind.Name {
		return errors.Join(fault.Inputf("%s now names another kind of cluster, which takes a restart", s.text.Name), next.Close())
	}
	old := s.driver
	if *s = *next; old != s.driver {
		return old.Close()
	}
	return nil
}

// unknownScheme quotes no more of an address than its scheme, as the rest may hold a password.
func unknownScheme(scheme string) error {
	var forms []string
	for _, d := range driver.All() {
		forms = append(forms, d.Form)
	}
	return fault.Inputf("a source cannot begin with %.20q: give %s or a site file", scheme, strings.Join(forms, " or "))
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

func (s *Site) readOptions(given section) (err error) {
	o, flags := given.Options, s.flags
	o.CAFile, o.Fingerprint = cmp.Or(flags.CAFile, o.CAFile), cmp.Or(flags.Fingerprint, o.Fingerprint)
	o.RestartContainers, o.Seed = o.RestartContainers || flags.RestartContainers, flags.Seed
	o.Token, err = readToken(given.tokenFile, s.kind.TokenVariable)
	s.options = o
	return err
}

func (s *Site) openPrometheus(url string) error {
	if s.file.Prometheus == nil && url == "" {
		return nil
	}
	p := cmp.Or(s.file.Prometheus, new(prometheusKeys))
	s.file.Prometheus = p
	token, err := readToken(p.TokenFile, prometheusTokenVariable)
	if err != nil {
		return err
	}
	s.prometheus, err = prometheus.New(prometheus.Config{
		URL: cmp.Or(url, p.URL), Token: token, CAFile: p.CAFile, Exporter: cmp.Or(p.Exporter, s.kind.Exporter, "libvirt"),
		CPUQuery: p.CPUQuery, MemoryQuery: p.MemoryQuery, Label: p.Label,
	})
	return err
}

func readToken(path, variable string) (string, error) {
	if path == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	file, err := source.Read(path)
	return strings.TrimSpace(file.Text), err
}

// Clock returns the driver's clock.
func (s *Site) Clock() driver.Clock { return driver.ClockOf(s.driver) }

// Simulation returns the simulated cluster that the site is, or nil.
func (s *Site) Simulation() *simulated.Cluster {
	c, _ := s.driver.(*simulated.Cluster)
	return c
}

// Close ends the driver's connections.
func (s *Site) Close() error { return s.driver.Close() }
