package site

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/live/state"
)

const usualStep = 5 * time.Minute

// History returns how much history the site file asks for, or else the usual
// amount where the source keeps any.
func (s *Site) History() time.Duration {
	if s.file.History != nil {
		return time.Duration(*s.file.History)
	}
	// A simulation would have to run that long first.
	if !s.can(driver.History) || s.Simulation() != nil {
		return 0
	}
	return 7 * 24 * time.Hour
}

// Snapshot implements [driver.Source]. History comes from Prometheus if the site has one.
func (s *Site) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	own := history
	if s.prometheus != nil {
		own = 0
	}
	snapshot, err := s.driver.Snapshot(ctx, own)
	if err != nil {
		return nil, err
	}
	if s.prometheus != nil && history > 0 {
		if err := s.prometheus.Fill(ctx, snapshot, history, cmp.Or(time.Duration(s.file.Prometheus.Step), usualStep)); err != nil {
			return nil, err
		}
	}
	// Pins and never_move bind a stopped guest too.
	snapshot = snapshot.WithStopped(func(cluster.StoppedVM) bool { return true })
	if err := s.layOver(snapshot); err != nil {
		return nil, err
	}
	snapshot.SetStoppedAside()
	if err := snapshot.Validate(); err != nil {
		return snapshot, err
	}
	s.addGrid(snapshot)
	return snapshot, nil
}

func (s *Site) layOver(snapshot *cluster.Snapshot) error {
	doc, err := yamlfile.Parse(s.text.Name, s.text.Text)
	if err != nil {
		return err
	}
	for i := range snapshot.Hosts {
		s.file.AllHosts.Apply(&snapshot.Hosts[i])
	}
	snapshot.Warnings = append(snapshot.Warnings, s.file.AllHosts.Check(doc, "all_hosts")...)
	hosts, vms := form.Hosts(doc, snapshot), form.VMs(doc, snapshot)
	for i, keys := range s.file.Hosts {
		path := form.Item("hosts", i)
		snapshot.Warnings = append(snapshot.Warnings, keys.Check(doc, path)...)
		if host := hosts.Find(path+".id", keys.ID); host >= 0 {
			keys.Apply(&snapshot.Hosts[host])
			form.Validate(doc, path, &cluster.Snapshot{Hosts: snapshot.Hosts[host : host+1]})
		}
	}
	for i, site := range s.file.Sites {
		if !slices.ContainsFunc(snapshot.Hosts, func(h cluster.Host) bool { return h.Labels[cluster.SiteLabel] == site.Name }) {
			doc.Errorf(form.Item("sites", i)+".name", "no host has the label site=%s", site.Name)
		}
	}
	var seen state.Seen
	var stillNamed []string
	if s.State != "" {
		seen = s.State.Seen()
	}
	vms.Gone = func(name string) bool {
		_, gone := seen[name]
		if gone {
			stillNamed = append(stillNamed, name)
		}
		return gone
	}
	for i, keys := range s.file.VMs {
		if vm := vms.Match(form.Item("vms", i)+".id", keys.ID); vm >= 0 {
			keys.Apply(&keys.Tags, &snapshot.VMs[vm])
			if err := snapshot.VMs[vm].Needs.Validate(); err != nil {
				doc.Errorf(form.Item("vms", i), "%w", err)
			}
		}
	}
	for i := range snapshot.Hosts {
		if h := &snapshot.Hosts[i]; !h.KeepOn && h.Labels[driver.KeepOnLabel] != "" {
			h.KeepOn = true
			snapshot.Warnings = append(snapshot.Warnings, fmt.Sprintf("%s stays on in spite of may_sleep: %s", h.ID, h.Labels[driver.KeepOnLabel]))
		}
	}
	given, ratios := s.file.Overcommit.Model(), &snapshot.Overcommit
	ratios.CPU, ratios.Memory = cmp.Or(given.CPU, ratios.CPU), cmp.Or(given.Memory, ratios.Memory)
	ratios.CPUUsed = cmp.Or(given.CPUUsed, ratios.CPUUsed)
	form.AddRules("rules", s.file.Rules, snapshot, hosts, vms)
	if snapshot.Unmatched = vms.Unmatched; s.State != "" && s.path != "" {
		s.State.See(seen, slices.Concat(vms.Known(), vms.Selected, stillNamed), s.Clock().Now())
	}
	return doc.Err()
}

func (f *file) check(doc *yamlfile.Document) {
	f.AllHosts.check(doc, "all_hosts")
	f.Changes.check(doc)
	f.eachTariff(func(_, path string, keys *tariffKeys) {
		for of, signal := range keys.signals() {
			if signal != nil {
				signal.Check(doc, path+tariffNames[of])
			}
		}
		if keys.PUE != 0 && keys.PUE < 1 {
			doc.Errorf(path+"pue", "it must be at least 1")
		}
	})
	if f.AllHosts.WakeOnLAN != nil {
		doc.Errorf("all_hosts.wake_on_lan", "each host has a MAC address of its own, so give this under hosts")
	}
	seen := make(map[string]bool)
	for i, keys := range f.Hosts {
		if keys.check(doc, form.Item("hosts", i)); seen[keys.ID] {
			doc.Errorf(form.Item("hosts", i)+".id", "%q is listed twice", keys.ID)
		}
		seen[keys.ID] = true
	}
}

func (k *hostKeys) check(doc *yamlfile.Document, path string) {
	k.Check(doc, path)
	if k.WakeOnLAN == nil {
		return
	}
	if mac, err := net.ParseMAC(k.WakeOnLAN.MAC); err != nil || len(mac) != 6 {
		doc.Errorf(path+".wake_on_lan", "%q is not a MAC address: write it like 02:00:00:12:34:56", k.WakeOnLAN.MAC)
	}
}
