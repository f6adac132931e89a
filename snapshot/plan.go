package snapshot

import (
	"errors"
	"io"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Plan is a plan as it is stored.
type Plan struct {
	cluster.Plan
	Goal string
	// Drain lists the hosts that the plan treats as being in maintenance.
	Drain []int
	// Basis is the snapshot that the plan was made from. It is stored without its
	// history, and a plan written by hand may have none.
	Basis *cluster.Snapshot
	// Before and After, if set, are for the reader; carrying a plan out needs neither.
	Before, After *Figures
	// HostsOn is how many hosts a plan that saves hosts leaves awake, and HostsBound the least
	// that any could.
	HostsOn, HostsBound int
	// OutOfMoves says that the budget of moves cut the plan short.
	OutOfMoves bool
	// Unfinished says what else than the blocked VMs was asked for and is not done.
	Unfinished []string
	Notes      []string
}

// Finished reports whether the plan does all the drains and repairs that were asked of it.
func (p *Plan) Finished() bool { return len(p.Blocked)+len(p.Unfinished) == 0 }

// Figures describes a cluster before or after a plan.
type Figures struct {
	Imbalance float64   `yaml:"imbalance"`
	Hosts     []HostUse `yaml:"hosts"`
}

// HostUse is how full a host is, in shares of its size.
type HostUse struct {
	ID     string  `yaml:"id"`
	CPU    float64 `yaml:"cpu"`
	Memory float64 `yaml:"memory"`
	VMs    int     `yaml:"vms"`
	Awake  bool    `yaml:"awake"`
}

// planFile is a plan as written. docs/operator/plan.md explains each key.
type planFile struct {
	Version  int        `yaml:"version"`
	Goal     string     `yaml:"goal"`
	Drain    []string   `yaml:"drain"`
	PowerOn  []string   `yaml:"power_on"`
	Moves    []moveKeys `yaml:"moves"`
	PowerOff []string   `yaml:"power_off"`
	InTurn   bool       `yaml:"in_turn"`
	Blocked  []struct {
		VM     string `yaml:"vm,required"`
		Reason string `yaml:"reason"`
	} `yaml:"blocked"`
	OutOfMoves bool     `yaml:"out_of_moves"`
	HostsOn    int      `yaml:"hosts_on"`
	HostsBound int      `yaml:"hosts_bound"`
	Unfinished []string `yaml:"unfinished"`
	Notes      []string `yaml:"notes"`
	Before     *Figures `yaml:"before"`
	After      *Figures `yaml:"after"`
	Basis      *file    `yaml:"basis"`
}

// Drained returns a copy of s in which the hosts of p.Drain are in maintenance.
// That is the cluster against which the plan's moves are to be checked.
func (p *Plan) Drained(s *cluster.Snapshot) *cluster.Snapshot {
	drained := *s
	drained.Hosts = slices.Clone(s.Hosts)
	for _, host := range p.Drain {
		drained.Hosts[host].Maintenance = true
	}
	return &drained
}

// WritePlan writes p as JSON. Its indices refer to p.Basis, which must be set.
func WritePlan(w io.Writer, p *Plan) error {
	s := p.Basis
	if s == nil {
		return errors.New("a plan cannot be written without its basis")
	}
	if err := storable(s); err != nil {
		return err
	}
	if !p.refersTo(s) {
		return errors.New("the plan names a host or a VM that its basis lacks")
	}
	var blocked rows
	for _, b := range p.Blocked {
		blocked = append(blocked, object{{"vm", s.VMs[b.VM].ID}, {"reason", b.Reason}})
	}
	o := object{
		{"version", version}, {"goal", p.Goal}, {"drain", hostIDs(s, p.Drain)},
		{"power_on", hostIDs(s, p.PowerOn)}, {"moves", moveRows(s, p.Moves)}, {"power_off", hostIDs(s, p.PowerOff)},
		{"in_turn", p.InTurn}, {"blocked", blocked}, {"out_of_moves", p.OutOfMoves}, {"notes", p.Notes},
	}
	o.addIf(len(p.Unfinished) > 0, "unfinished", p.Unfinished)
	if p.Goal == "energy" || p.Goal == "pack" {
		o = append(o, member{"hosts_on", p.HostsOn}, member{"hosts_bound", p.HostsBound})
	}
	o.addFigures("before", p.Before)
	o.addFigures("after", p.After)
	return writePage(w, page(append(o, member{"basis", snapshotPage(s, false)})))
}

func (p *Plan) refersTo(s *cluster.Snapshot) bool {
	hosts := slices.Concat(p.Drain, p.PowerOn, p.PowerOff)
	var vms []int
	for _, m := range p.Moves {
		hosts, vms = append(hosts, m.From, m.To), append(vms, m.VM)
	}
	for _, b := range p.Blocked {
		vms = append(vms, b.VM)
	}
	within := func(indices []int, count int) bool {
		return len(indices) == 0 || slices.Min(indices) >= 0 && slices.Max(indices) < count
	}
	return within(hosts, len(s.Hosts)) && within(vms, len(s.VMs))
}

func (o *object) addFigures(key string, f *Figures) {
	if f == nil {
		return
	}
	var hosts rows
	for _, h := range f.Hosts {
		hosts = append(hosts, object{{"id", h.ID}, {"cpu", h.CPU}, {"memory", h.Memory}, {"vms", h.VMs}, {"awake", h.Awake}})
	}
	*o = append(*o, member{key, page{{"imbalance", f.Imbalance}, {"hosts", hosts}}})
}

// ReadPlan reads the plan at path. The indices in the result refer to s, once
// [cluster.Snapshot.ToDrain] has added the stopped VMs of its drains, or, if s
// is nil, to the plan's own basis. A move without "after" waits for all before it.
// Whether the plan is safe is for [cluster.Check] to say.
func ReadPlan(path string, s *cluster.Snapshot) (*Plan, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return parsePlan(file.Name, file.Text, s)
}

func parsePlan(name, text string, s *cluster.Snapshot) (*Plan, error) {
	var f planFile
	doc, err := decode(name, text, &f)
	if err != nil {
		return nil, err
	}
	p := &Plan{Goal: f.Goal, Before: f.Before, After: f.After, OutOfMoves: f.OutOfMoves, HostsOn: f.HostsOn, HostsBound: f.HostsBound, Unfinished: f.Unfinished, Notes: f.Notes}
	if f.Basis != nil {
		r := reader{doc: doc, root: "basis."}
		r.read(f.Basis)
		p.Basis = r.s
	}
	if s == nil {
		s = p.Basis
	} else {
		s = s.ToDrain(f.Drain)
	}
	if s == nil {
		return nil, fault.Inputf(`%s: the plan has no "basis", so nothing says which cluster it is for`, name)
	}
	p.resolve(doc, &f, s)
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) resolve(doc *yamlfile.Document, f *planFile, s *cluster.Snapshot) {
	hosts, vms := form.Hosts(doc, s), form.VMs(doc, s)
	p.Drain, p.InTurn = hosts.FindAll("drain", f.Drain), f.InTurn
	p.PowerOn, p.PowerOff = hosts.FindAll("power_on", f.PowerOn), hosts.FindAll("power_off", f.PowerOff)
	p.Moves = readMoves(doc, "moves", f.Moves, s)
	// The last move without "after" has itself waited for all before it.
	barrier := 0
	for i := range p.Moves {
		if f.Moves[i].After == nil {
			for earlier := barrier; earlier < i; earlier++ {
				p.Moves[i].After = append(p.Moves[i].After, earlier)
			}
			barrier = i
		}
	}
	for i, b := range f.Blocked {
		p.Blocked = append(p.Blocked, cluster.Blocked{VM: vms.Find(form.Item("blocked", i)+".vm", b.VM), Reason: b.Reason})
	}
}
