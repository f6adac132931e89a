// Package snapshot reads and writes the two files that operators keep: the
// snapshot of a cluster, and a plan made from one. Both carry a version, name
// hosts and VMs by id, are written as JSON, and are read as JSON or YAML.
package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

const (
	version     = 1
	defaultStep = 5 * time.Minute
	// suspectShare is a demand so far above a VM's size that the unit is likely wrong.
	suspectShare = 2
)

// Read reads the snapshot at path, which may be packed as .gz or .zst, or be "-"
// for standard input. The warnings are those stored in the snapshot, and then
// those about the file. A cluster that is overfull or breaks its rules is valid.
func Read(path string) (*cluster.Snapshot, []string, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return parse(file.Name, file.Text)
}

func parse(name, text string) (*cluster.Snapshot, []string, error) {
	var f file
	doc, err := decode(name, text, &f)
	if err != nil {
		return nil, nil, err
	}
	r := reader{doc: doc}
	r.read(&f)
	if err := doc.Err(); err != nil {
		return nil, nil, err
	}
	return r.s, slices.Concat(r.s.Warnings, r.s.Unmatched, r.warnings), nil
}

func decode(name, text string, out any) (*yamlfile.Document, error) {
	doc, err := yamlfile.ParseLarge(name, text)
	if err != nil {
		return nil, err
	}
	if err := doc.CheckVersion(version); err != nil {
		return nil, err
	}
	return doc, doc.Decode(out, nil)
}

// reader builds a snapshot from its keys, and records faults in the document.
type reader struct {
	doc *yamlfile.Document
	// root leads every path, for a snapshot inside another file.
	root     string
	s        *cluster.Snapshot
	warnings []string
	warned   map[string]bool
}

// warn gives each kind of warning once, where it first applies.
func (r *reader) warn(path, format string, args ...any) {
	if !r.warned[format] {
		r.warned[format] = true
		r.warnings = append(r.warnings, r.doc.Where(path)+": "+fmt.Sprintf(format, args...))
	}
}

func (r *reader) read(f *file) {
	r.warned = map[string]bool{}
	s := &cluster.Snapshot{
		Source: f.Source, Warnings: f.Warnings, Unmatched: f.Unmatched, Time: time.Duration(f.Time), Step: time.Duration(f.Step),
		Overcommit: f.Overcommit.Model(), Migration: f.Migration.Model(r.doc, r.root+"migration"), MinHostsOn: f.MinHostsOn,
	}
	r.s = s
	if len(f.Hosts) == 0 {
		r.doc.Errorf(r.root+"hosts", "a snapshot needs at least one host")
	}
	if f.MinHostsOn < 0 {
		r.doc.Errorf(r.root+"min_hosts_on", "it cannot be negative")
	}
	for i := range f.Hosts {
		s.Hosts = append(s.Hosts, r.host(&f.Hosts[i], form.Item(r.root+"hosts", i)))
	}
	hosts := form.Hosts(r.doc, s)
	hosts.CheckUnique(r.root + "hosts")
	s.VMs = slices.Grow(s.VMs, len(f.VMs))
	for i := range f.VMs {
		s.VMs = append(s.VMs, r.vm(&f.VMs[i], form.Item(r.root+"vms", i), hosts))
	}
	for i, k := range f.Stopped {
		s.Stopped = append(s.Stopped, cluster.StoppedVM{ID: k.ID, Name: k.Name, Host: cluster.NoHost})
		if k.Host != "" {
			s.Stopped[i].Host = hosts.Find(form.Item(r.root+"stopped", i)+".host", k.Host)
		}
		if t := k.Leaves; t != nil {
			var vm cluster.VM
			new(form.Needs).Apply(&t.Tags, &vm)
			s.Stopped[i].Terms = &cluster.Terms{
				Disks: cmp.Or(vm.Needs, new(cluster.Needs)).Named, Labels: vm.Labels, Fixed: fixedReason(t.Fixed),
				Hosts: hosts.FindAll(form.Item(r.root+"stopped", i)+".leaves.hosts", t.Hosts), Why: t.Why,
			}
		}
	}
	vms := form.VMs(r.doc, s)
	vms.CheckUnique(r.root + "vms")
	s.Moving = readMoves(r.doc, r.root+"moving", f.Moving, s)
	form.AddRules(r.root+"rules", f.Rules, s, hosts, vms)
	if err := s.Validate(); err != nil && r.doc.Err() == nil {
		r.doc.Errorf(strings.TrimSuffix(r.root, "."), "%w", err)
	}
}

func (r *reader) host(k *hostKeys, path string) cluster.Host {
	r.warnings = append(r.warnings, k.Check(r.doc, path)...)
	h := cluster.Host{ID: k.ID, Fenced: k.Fenced, UnknownLoad: k.UnknownLoad}
	k.Apply(&h)
	h.OwnCPU, h.OwnMemory = int64(k.OwnCPU), int64(k.OwnMemory)
	for state := range cluster.Unknown + 1 {
		if state.String() == k.State {
			h.State = state
		}
	}
	form.Validate(r.doc, path, &cluster.Snapshot{Hosts: []cluster.Host{h}})
	return h
}

func (r *reader) vm(k *vmKeys, path string, hosts *form.Names) cluster.VM {
	vm := k.Model(r.doc, path, k.ID)
	vm.Name, vm.Fixed, vm.MovedAt, vm.GPUs = k.Name, fixedReason(k.Fixed), time.Duration(k.MovedAt), readDevices(r.doc, path, k.GPUs)
	if vm.Stopped = k.Stopped; k.Host != "" {
		vm.Host = hosts.Find(path+".host", k.Host)
	}
	if vm.Host != cluster.NoHost {
		host := &r.s.Hosts[vm.Host]
		if k.Speed == nil {
			vm.Speed = host.Speed
		}
		if host.State == cluster.Off {
			r.warn(path+".host", "%s is on %s, which is off", vm.ID, host.ID)
		}
	}
	if vm.MovedAt > r.s.Time {
		r.warn(path+".moved_at", `it is after the snapshot's "time", or that is missing, so a cooldown cannot be counted`)
	}
	vm.History.CPU = r.series(path, cluster.CPU, k.History.CPU, k.CPUUsed, vm.Size)
	vm.History.Memory = r.series(path, cluster.Memory, k.History.Memory, k.MemoryUsed, vm.Size)
	return vm
}

// fixedReason lets "fixed" be a plain yes or no, as well as a reason.
func fixedReason(text string) string {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return "it is marked as fixed"
	case "false", "no", "off":
		return ""
	}
	return text
}

func (r *reader) series(vm string, resource cluster.Resource, series []float32, used string, size cluster.Resources) []float32 {
	path := vm + ".history." + resource.String()
	if used != "" {
		path = vm + "." + resource.String() + "_used"
		if series != nil {
			r.doc.Errorf(path, "give either this or a history, whose last sample is the use now")
		}
		amount := units.Memory
		if resource == cluster.CPU {
			amount = units.Cores
		}
		share, err := usedShare(used, size[resource], amount)
		if err != nil {
			r.doc.Errorf(path, "%w", err)
		}
		series = []float32{share}
	}
	suspects := 0
	for _, share := range series {
		if share > suspectShare {
			suspects++
		}
	}
	// What a source measured is kept, however odd; what was typed is in the wrong unit.
	if 2*suspects > len(series) && r.s.Source == "" && !strings.HasSuffix(used, "%") {
		r.doc.Errorf(path, "the VM would use over twice its size: for half of it, write 50%% as its use now, or 0.5 in a history")
	} else if suspects > 0 {
		r.warn(path, "the VM uses over twice its size; for a percentage write 50%%")
	}
	if len(series) > 1 && r.s.Step == 0 {
		r.s.Step = defaultStep
		r.warn(path, `the snapshot has no "step", so samples are taken to be 5 minutes apart`)
	}
	return series
}

func readDevices(doc *yamlfile.Document, path string, indices []int) (devices cluster.Devices) {
	for _, i := range indices {
		if i < 0 || i >= cluster.MaxGPUs || devices>>i&1 == 1 {
			doc.Errorf(path+".gpu_devices", "devices count from 0 to %d, and none may be named twice", cluster.MaxGPUs-1)
			return 0
		}
		devices |= 1 << i
	}
	return devices
}

// readMoves resolves a list of moves. One without "from" starts where the VM is by then.
func readMoves(doc *yamlfile.Document, list string, keys []moveKeys, s *cluster.Snapshot) (moves []cluster.Move) {
	hosts, vms := form.Hosts(doc, s), form.VMs(doc, s)
	landed := map[int]int{}
	for i, k := range keys {
		path := form.Item(list, i)
		m := cluster.Move{VM: vms.Find(path+".vm", k.VM), To: hosts.Find(path+".to", k.To), Reason: k.Reason, GPUs: readDevices(doc, path, k.GPUs)}
		switch host, moved := landed[m.VM]; {
		case k.From != "":
			m.From = hosts.Find(path+".from", k.From)
		case moved:
			m.From = host
		case m.VM >= 0:
			m.From = s.VMs[m.VM].Host
		}
		for _, number := range k.After {
			if number < 1 || number > i {
				doc.Errorf(path+".after", "move %d can wait only for earlier moves, which are numbered from 1", i+1)
			}
			m.After = append(m.After, number-1)
		}
		moves, landed[m.VM] = append(moves, m), m.To
	}
	return moves
}
