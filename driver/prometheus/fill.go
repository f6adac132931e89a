package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

const (
	// Prometheus refuses more than 11,000 points a series and, by default, 50 million samples in memory.
	pointsPerRequest  = 10_000
	samplesPerRequest = 2_000_000
	// These bound a history for each VM and in all; 250 million samples take 1 GB.
	maxPoints  = 1_000_000
	maxSamples = 250_000_000
	// suspectShare is more than a hypervisor's overhead explains.
	suspectShare = 2
	// staleAfter is the age at which a sample no longer tells the present use.
	staleAfter = 15 * time.Minute
	// shown is how many VMs or series a message names.
	shown = 5
)

// Fill sets s.Step, and replaces each VM's history with one that ends at s.Time, and begins
// no earlier than the data. A VM without a series keeps its present use, and is named in
// s.Warnings. After an error, s is unchanged.
func (p *Server) Fill(ctx context.Context, s *cluster.Snapshot, history, step time.Duration) error {
	points, err := countPoints(s, history, step)
	if err != nil {
		return err
	}
	if len(s.VMs) == 0 {
		s.Step = step
		return nil
	}
	g := grid{end: time.Unix(0, int64(s.Time)).Truncate(time.Millisecond).UTC(), step: step, points: points}
	cpu := p.newAnswer(s, g, cluster.CPU, p.cpu)
	if err := cpu.read(ctx); err != nil {
		return err
	}
	if err := cpu.unusable(); err != nil {
		return err
	}
	memory := p.newAnswer(s, g, cluster.Memory, p.memory)
	if p.memory != "" {
		if err := memory.read(ctx); err != nil {
			return err
		}
		if err := memory.unusable(); err != nil && p.ownMemory {
			return err
		}
		memory.summarise()
	}
	cpu.summarise()
	for i := range s.VMs {
		h := &s.VMs[i].History
		g.bringUpToDate(cpu.shares[i], h.CPU)
		g.bringUpToDate(memory.shares[i], h.Memory)
		// An exporter gives the guest's view of its memory, and the cluster what the host really backs.
		if shares, now := memory.shares[i], present(h.Memory); shares != nil && now != nil {
			shares[points-1] = max(shares[points-1], now[0])
		}
		h.CPU = replace(h.CPU, cpu.shares[i], s.Step == step)
		h.Memory = replace(h.Memory, memory.shares[i], s.Step == step)
	}
	s.Step = step
	driver.TrimHistory(s)
	s.Warnings = slices.Concat(s.Warnings, cpu.warnings, memory.warnings)
	return nil
}

func countPoints(s *cluster.Snapshot, history, step time.Duration) (int, error) {
	switch {
	case step < time.Second || step%time.Second != 0:
		return 0, fault.Inputf("the step of a history must be whole seconds, at least 1, not %s", step)
	case history < 0:
		return 0, fault.Inputf("the length of a history cannot be negative")
	case s.Time <= 0:
		return 0, fault.Inputf("the snapshot has no time, so its history cannot be found in Prometheus")
	}
	points := max((history-1)/step+1, 1)
	if points > maxPoints || int64(points)*int64(len(s.VMs)) > maxSamples {
		return 0, fault.Inputf("%d samples for each of %d VMs is past the limit of %d each or %d in all: choose a longer step or a shorter history",
			int64(points), len(s.VMs), maxPoints, maxSamples)
	}
	return int(points), nil
}

// replace returns the series to keep. Of an old one on another step, only the present still holds.
func replace(old, measured []float32, sameStep bool) []float32 {
	if measured != nil {
		return measured
	}
	if sameStep {
		return old
	}
	return present(old)
}

// present returns the latest sample of a series, if it has any.
func present(series []float32) []float32 {
	for _, share := range slices.Backward(series) {
		if !math.IsNaN(float64(share)) {
			return []float32{share}
		}
	}
	return nil
}

// grid is the times at which a history's samples end.
type grid struct {
	end    time.Time
	step   time.Duration
	points int
}

func (g grid) at(point int) time.Time { return g.end.Add(-time.Duration(g.points-1-point) * g.step) }

func (g grid) point(t time.Time) int {
	return g.points - 1 - int(math.Round(float64(g.end.Sub(t))/float64(g.step)))
}

// bringUpToDate ends a series that has stopped with the cluster's own reading. Without one,
// a sample that is too old to stand for the present gives way to the VM's size.
func (g grid) bringUpToDate(shares, own []float32) {
	if shares == nil || !math.IsNaN(float64(shares[g.points-1])) {
		return
	}
	if now := present(own); now != nil {
		shares[g.points-1] = now[0]
	} else if present(shares[max(g.points-1-int(staleAfter/g.step), 0):]) == nil {
		shares[g.points-1] = 1
	}
}

// answer gathers what one query says of each VM.
type answer struct {
	*Server
	grid
	vms      []cluster.VM
	resource cluster.Resource
	query    string
	shares   [][]float32 // by VM; nil without a sample
	suspect  []bool      // by VM: a sample was negative, infinite or far above its size
	seen     []string    // the labels of the first few series
	matched  bool
	warnings []string
}

func (p *Server) newAnswer(s *cluster.Snapshot, g grid, resource cluster.Resource, query string) *answer {
	return &answer{
		Server: p, grid: g, vms: s.VMs, resource: resource, query: withStep(query, g.step),
		shares: make([][]float32, len(s.VMs)), suspect: make([]bool, len(s.VMs)),
	}
}

func (a *answer) read(ctx context.Context) error {
	index := indexOf(a.vms)
	chunk := min(pointsPerRequest, samplesPerRequest/len(a.vms)+1)
	for first := 0; first < a.points; first += chunk {
		span := v1.Range{Start: a.at(first), End: a.at(min(first+chunk, a.points) - 1), Step: a.step}
		matrix, warnings, err := a.client.query(ctx, a.query, span)
		if err != nil {
			return err
		}
		a.warnings = addNew(a.warnings, warnings...)
		for _, series := range matrix {
			if series == nil {
				continue
			}
			a.seen = addNew(a.seen, series.Metric.String())
			if vm, ok := index.find(string(series.Metric[a.label])); ok {
				a.matched = true
				a.merge(vm, series.Values)
			}
		}
	}
	return nil
}

// addNew keeps the first few distinct texts.
func addNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if len(list) < shown && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

// merge keeps the largest value at each time: series of one VM overlap when it
// moves or is scraped twice, and then measure the same thing.
func (a *answer) merge(vm int, samples []model.SamplePair) {
	size := float64(a.vms[vm].Size[a.resource])
	if a.resource == cluster.CPU {
		size /= float64(cluster.Core)
	}
	for _, sample := range samples {
		point, share := a.point(sample.Timestamp.Time()), float64(sample.Value)/size
		if point < 0 || point >= a.points || math.IsNaN(share) {
			continue
		}
		a.suspect[vm] = a.suspect[vm] || share < 0 || share > suspectShare
		if share < 0 || math.IsInf(share, 0) {
			continue
		}
		if a.shares[vm] == nil {
			a.shares[vm] = slices.Repeat([]float32{float32(math.NaN())}, a.points)
		}
		if capped, kept := float32(min(share, 1)), &a.shares[vm][point]; !(*kept >= capped) {
			*kept = capped
		}
	}
}

// unusable returns why no VM has a sample, or nil.
func (a *answer) unusable() error {
	if slices.ContainsFunc(a.shares, func(shares []float32) bool { return shares != nil }) {
		return nil
	}
	lead := fmt.Sprintf("the %s query %s", a.resource, a.query)
	seen := a.client.redact(strings.Join(a.seen, ", "))
	switch {
	case len(a.seen) == 0:
		return fault.Inputf("%s finds no series at %s from %s to %s: check the exporter, and that any window spans two scrapes",
			lead, a.client.address, a.at(0).Format(time.RFC3339), a.end.Format(time.RFC3339))
	case a.matched:
		return fault.Inputf("%s gives only NaN, infinite or negative values for the VMs; its series include %.1000s", lead, seen)
	}
	return fault.Inputf("%s matches no VM: the label %q must hold an id or name such as %q, but its series include %.1000s",
		lead, a.label, a.vms[0].ID, seen)
}

// summarise adds the warnings that concern VMs.
func (a *answer) summarise() {
	if err := a.unusable(); err != nil {
		a.warnings = append(a.warnings, fmt.Sprintf("no history of %s was read: %v", a.resource, err))
		return
	}
	a.warnOf(func(vm int) bool { return a.shares[vm] == nil }, "has no history of %s")
	a.warnOf(func(vm int) bool { return a.suspect[vm] },
		"gives a use of %s that is negative or over twice the size (queries must give cores and bytes)")
}

func (a *answer) warnOf(concerns func(vm int) bool, problem string) {
	var ids []string
	for vm := range a.vms {
		if concerns(vm) {
			ids = append(ids, a.vms[vm].ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	list := strings.Join(ids[:min(len(ids), shown)], ", ")
	if len(ids) > shown {
		list += fmt.Sprintf(" and %d more", len(ids)-shown)
	}
	a.warnings = append(a.warnings, fmt.Sprintf("Prometheus %s for %d of %d VMs: %s",
		fmt.Sprintf(problem, a.resource), len(ids), len(a.vms), list))
}

// index finds a VM by its id or, if no other VM shares it, its name.
type index map[string]int

const ambiguous = -1

func indexOf(vms []cluster.VM) index {
	x := index{}
	for i := range vms {
		name := cmp.Or(vms[i].Name, vms[i].Labels["name"])
		if _, taken := x[name]; taken || name == "" {
			x[name] = ambiguous
		} else {
			x[name] = i
		}
	}
	for i := range vms {
		x[vms[i].ID] = i
	}
	return x
}

var proxmoxKind = regexp.MustCompile(`^(?:qemu|lxc)/`)

func (x index) find(label string) (int, bool) {
	vm, ok := x[label]
	if !ok {
		vm, ok = x[proxmoxKind.ReplaceAllString(label, "")]
	}
	return vm, ok && vm != ambiguous
}
