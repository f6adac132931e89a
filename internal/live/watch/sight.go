package watch

import (
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
)

// Sight is a snapshot with what is wrong in it. Nothing changes it, so any goroutine may read it.
type Sight struct {
	*cluster.Snapshot
	Findings []cluster.Finding
	// Unsurvivable holds the failures that would not be survived: those of the spare hosts' rules or,
	// where there is none, of one host.
	Unsurvivable []cluster.Finding
	// Sampled is when the VMs' histories end.
	Sampled    time.Duration
	hosts, vms map[string]int
}

// NewSight takes over a valid snapshot.
func NewSight(from *cluster.Snapshot) *Sight {
	snapshot := *from
	snapshot.Grid = nil // It serves one goroutine.
	s := &Sight{Snapshot: &snapshot, Findings: cluster.Findings(from), Sampled: from.Time, hosts: map[string]int{}, vms: make(map[string]int, len(from.VMs))}
	all := s.Findings
	if len(from.Spares) == 0 || len(from.HardSpares()) < len(from.Spares) {
		strict := snapshot
		strict.Spares = s.Asked()
		all = cluster.Findings(&strict)
	}
	s.Unsurvivable = slices.DeleteFunc(slices.Clone(all), func(f cluster.Finding) bool { return f.Kind != cluster.UnsurvivableFailure })
	for i := range s.Hosts {
		s.hosts[s.Hosts[i].ID] = i
	}
	for i := range s.VMs {
		s.vms[s.VMs[i].ID] = i
	}
	return s
}

// Asked returns the rules that [Sight.Unsurvivable] goes by.
func (s *Sight) Asked() []cluster.Spare {
	if len(s.Spares) == 0 {
		return cluster.SpareHosts(1)
	}
	spares := slices.Clone(s.Spares)
	for i := range spares {
		spares[i].Prefer = false
	}
	return spares
}

// Faults returns the findings that are more than notes.
func (s *Sight) Faults() []cluster.Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f cluster.Finding) bool { return f.Kind == cluster.Note })
}

// Host returns the index of the host with an id.
func (s *Sight) Host(id string) (int, bool) { i, ok := s.hosts[id]; return i, ok }

// VM returns the index of the running VM with an id.
func (s *Sight) VM(id string) (int, bool) { i, ok := s.vms[id]; return i, ok }

// show gives the desk and the metrics a snapshot that has the watch's history.
func (w *watcher) show(s *cluster.Snapshot) {
	if s.Validate() != nil {
		return // The controller will say why.
	}
	sight := NewSight(s)
	sight.Sampled, w.sight, w.glanced = w.past.Time, sight, time.Now()
	w.Monitor.found(sight)
	w.Desk.edit(func(b *Board) { b.Sight, b.Energy = sight, w.meter.Energy })
}

// glance shows the desk where things stand between two rounds. It leaves the history as it is.
func (w *watcher) glance(ctx context.Context) {
	if w.Desk == nil || w.sight == nil {
		return
	}
	s, err := apply.Remember(w.cluster, w.Apply.State).Snapshot(ctx, 0)
	if ctx.Err() != nil {
		return
	} else if w.Desk.edit(func(b *Board) { b.Trouble = text(err) }); err != nil {
		return
	}
	recall(s, w.past)
	for i := range s.VMs {
		if before, known := w.sight.VM(s.VMs[i].ID); known {
			s.VMs[i].History = w.sight.VMs[before].History
		}
	}
	s.Step = w.sight.Step
	w.show(s)
}

// The least time between two glances, by the wall, while steps end and while hosts are waited for.
const betweenSteps, whileWaiting = 3 * time.Second, 30 * time.Second

// glanceSeldom keeps the desk and the webhook up to date through an order, during which there are no rounds.
func (w *watcher) glanceSeldom(ctx context.Context, gap time.Duration) {
	if time.Since(w.glanced) < gap {
		return
	}
	w.glanced = time.Now()
	if w.glance(ctx); gap == whileWaiting && w.sight != nil && w.Terms().Webhook.URL != "" {
		w.alertFindings(ctx)
	}
}
