package site

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

const usualStep = 5 * time.Minute

// History returns how much history the site file asks for, or else the usual
// amount where the source keeps any.
func (s *Site) History() time.Duration {
	if s.file.History != nil {
		return time.Duration(*s.file.History)
	}
	if !s.can(driver.History) {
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
	if err := s.layOver(snapshot); err != nil {
		return nil, err
	}
	return snapshot, snapshot.Validate()
}

func (s *Site) layOver(snapshot *cluster.Snapshot) error {
	doc, err := yamlfile.Parse(s.text.Name, s.text.Text)
	if err != nil {
		return err
	}
	for i := range snapshot.Hosts {
		s.file.AllHosts.apply(&snapshot.Hosts[i])
	}
	snapshot.Warnings = append(snapshot.Warnings, s.file.AllHosts.Doubts(doc, "all_hosts")...)
	names := form.Hosts(doc, snapshot)
	for i, keys := range s.file.Hosts {
		snapshot.Warnings = append(snapshot.Warnings, keys.Doubts(doc, form.Item("hosts", i))...)
		if host := names.Find(form.Item("hosts", i)+".id", keys.ID); host >= 0 {
			keys.apply(&snapshot.Hosts[host])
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
	form.AddRules(doc, "rules", s.runningRules(snapshot), snapshot)
	return doc.Err()
}

// runningRules leaves out the VMs that are not running, with a warning: a VM that
// is stopped for the night must not stop every plan.
func (s *Site) runningRules(snapshot *cluster.Snapshot) []form.Rule {
	running := make(map[string]bool, len(snapshot.VMs))
	for i := range snapshot.VMs {
		running[snapshot.VMs[i].ID] = true
	}
	var rules []form.Rule
	for i, rule := range s.file.Rules {
		least, kept := 0, 0
		for list, needed := range map[*[]string]int{&rule.Apart: 2, &rule.Together: 2, &rule.Pin: 1, &rule.NeverMove: 1} {
			if len(*list) == 0 {
				continue
			}
			var present []string
			for _, id := range *list {
				if running[id] {
					present = append(present, id)
				} else {
					snapshot.Warnings = append(snapshot.Warnings, fmt.Sprintf("%s: rule %d names the VM %q, which is not running, or is misspelt", s.text.Name, i+1, id))
				}
			}
			if len(present) < len(*list) {
				least = needed
			}
			*list, kept = present, len(present)
		}
		if kept < least {
			// An idle rule keeps the place, so that faults in later ones name their lines.
			rule = form.Rule{SpareHosts: new(0)}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (k *hostKeys) apply(h *cluster.Host) {
	form.Assign(&h.Size[cluster.CPU], k.CPU)
	form.Assign(&h.Size[cluster.Memory], k.Memory)
	form.Assign(&h.Size[cluster.Bandwidth], k.Bandwidth)
	form.Assign(&h.Reserved, k.Reserved)
	if k.Maintenance != nil {
		h.Maintenance = h.Maintenance || *k.Maintenance
	}
	if k.MaySleep != nil {
		h.KeepOn = !*k.MaySleep
	}
	given, power := k.Model(), &h.Power
	if len(given.Curve) > 0 {
		power.Curve = given.Curve
	}
	power.OffWatts = cmp.Or(given.OffWatts, power.OffWatts)
	if given.Boot.Time > 0 {
		power.Boot = given.Boot
	}
	if given.Shutdown.Time > 0 {
		power.Shutdown = given.Shutdown
	}
}

func (f *file) check(doc *yamlfile.Document) {
	f.AllHosts.check(doc, "all_hosts")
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
