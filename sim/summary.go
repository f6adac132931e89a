package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/plan"
)

const wattNanosecondsPerKWh = 3.6e15

// balanceOf takes sums over seconds, in the simulator's units, to those of [Result].
func balanceOf(r cluster.Resource, asked, short float64) Balance {
	unit := [...]float64{1e6, float64(cluster.GiB), float64(cluster.GiB), float64(cluster.Mbit)}[r]
	return Balance{Asked: asked / unit, Granted: (asked - short) / unit, Short: short / unit}
}

func (b *Balance) add(other Balance) {
	b.Asked += other.Asked
	b.Granted += other.Granted
	b.Short += other.Short
}

func (v *vm) balance(r cluster.Resource, now time.Duration) Balance {
	m := *v.meter(r)
	m.integrate(float64(now - v.since))
	return balanceOf(r, m.askedSum/1e9, m.shortSum/1e9)
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// Result returns the figures from time 0 to now. It may be called between any
// two steps, and does not change the run.
func (s *Simulation) Result() Result {
	result, now := s.counts, s.Now()
	result.Makespan = s.tasks.lastFinish.Seconds()
	result.Duration, result.Interrupted = now.Seconds(), !s.done
	if s.records != nil {
		result.Records = s.currentRecords()
	}
	s.sumHosts(&result, now)
	s.sumVMs(&result, now)
	s.sumJobs(&result, now)
	s.sumTerms(&result, now)
	s.sumUnrun(&result, now)
	result.Shifting = s.sumShifting()
	s.sumSites(&result, now)
	result.ReservationsRefused, result.LostWork = s.config.Refused, s.outages.lostWork
	result.FloorKWh, result.Power = s.floorKWh(now), s.sumPower(now)
	if s.config.Controller.Goal == plan.Balance {
		result.Imbalance = new(share(s.rounds.imbalance, float64(s.rounds.count)))
	}
	result.GPUs, result.Network = s.sumGPUs(now), s.sumNetwork()
	result.SLAV = result.SLATAH * result.PDM
	result.ESV = result.EnergyKWh * result.SLAV
	result.MeanFlow = share(s.tasks.flowNanoseconds/1e9, float64(result.TasksFinished))
	result.TasksUnfinished = len(s.config.Tasks) - result.TasksFinished - result.TasksRejected
	if counter, ok := s.config.Policy.(interface{ Counters() map[string]int64 }); ok {
		result.Counters = counter.Counters()
	}
	drains := s.unfinishedDrains()
	result.DrainsUnfinished, result.Warnings = len(drains), append(s.warnings(&result), drains...)
	return result
}

func (s *Simulation) sumHosts(result *Result, now time.Duration) {
	var powered, occupied, overloaded float64
	for i := range s.hosts {
		h := &s.hosts[i]
		m := h.meterAt(now)
		kWh := m.wattNanoseconds / wattNanosecondsPerKWh
		result.EnergyKWh += kWh
		result.HostStarts += h.starts
		powered += m.powered.Seconds()
		occupied += m.occupied.Seconds()
		overloaded += m.overloaded.Seconds()
		if r := result.Records; r != nil {
			r.Hosts = append(r.Hosts, HostRecord{ID: h.spec.ID, EnergyKWh: kWh, Powered: m.powered, Overloaded: m.overloaded, Starts: h.starts})
			r.Hosts[i].Loads = s.heat.loads(i, m, now)
		}
	}
	result.MeanHostsOn = share(powered, now.Seconds())
	result.OverloadShare, result.SLATAH = share(overloaded, powered), share(overloaded, occupied)
}

func (s *Simulation) sumVMs(result *Result, now time.Duration) {
	var lostToMoves float64
	for i := range s.vms {
		v := &s.vms[i]
		record := v.record(now)
		result.CPU.add(record.CPU)
		result.Memory.add(record.Memory)
		result.Storage.add(record.Storage)
		result.Bandwidth.add(record.Bandwidth)
		if lostToMoves += v.lostToMoves; v.slowed {
			lostToMoves += s.slowdown(v) * float64(v.cpu.granted) * float64(now-v.since)
		}
		if result.Downtime += v.downFor.Seconds(); v.downSince != Never {
			result.Downtime += (now - v.downSince).Seconds()
		}
		if v.spec.Reserved && v.refusal != "" {
			result.ReservationsBroken++
		} else if v.spec.Reserved && v.life != unborn {
			result.ReservationsServed, result.Revenue = result.ReservationsServed+1, result.Revenue+v.spec.Revenue
		}
		if r := result.Records; r != nil && v.job == nil && (!v.spec.OnDemand || v.scaling.ran) {
			r.VMs = append(r.VMs, record)
		}
	}
	result.PDM = share(balanceOf(cluster.CPU, lostToMoves/1e9, 0).Asked, result.CPU.Asked)
}

// lifetime returns how long a VM has had a host.
func (v *vm) lifetime(now time.Duration) time.Duration {
	if v.placedAt == Never {
		return v.placedFor
	}
	return v.placedFor + now - v.placedAt
}

func (v *vm) record(now time.Duration) VMRecord {
	record := VMRecord{
		ID: v.spec.ID, Outcome: Finished, Arrive: v.arrived, Leave: v.left, Moves: v.moves,
		CPU: v.balance(cluster.CPU, now), Memory: v.balance(cluster.Memory, now), Bandwidth: v.balance(cluster.Bandwidth, now),
	}
	if why := v.unfinished(); why != "" {
		record.Outcome, record.Reason = Unfinished, why
	} else if v.life == unborn {
		record.Outcome, record.Reason = Unfinished, "the run ended before it arrived"
		return record
	}
	if v.spec.OnDemand {
		if record.Arrive = v.scaling.began; v.scaling.stopped > 0 {
			record.Leave = v.scaling.stopped
		}
	}
	storage := float64(v.spec.Size[cluster.Storage]) * v.lifetime(now).Seconds()
	record.Storage = balanceOf(cluster.Storage, storage, 0)
	if v.refusal != "" {
		record.Outcome, record.Reason = Rejected, v.refusal
		if v.batch != nil {
			return record
		} else if v.left != Never {
			now = v.left
		}
		storage = float64(v.spec.Size[cluster.Storage]) * (now - v.arrived).Seconds()
		record.Storage = balanceOf(cluster.Storage, storage, storage)
	}
	return record
}

// currentRecords returns the rows of tasks, moves and periods as they stand.
func (s *Simulation) currentRecords() *Records {
	records := &Records{Tasks: s.records.Tasks, Moves: s.records.Moves, Flows: slices.Clone(s.records.Flows), Timeline: s.periods(), Heat: s.heat.ends(s.Now())}
	if !s.done {
		records.Tasks, records.Moves = slices.Clone(records.Tasks), slices.Clone(records.Moves)
	}
	for i := range s.vms {
		for _, t := range s.vms[i].running {
			a := t.activity
			if a == nil {
				continue
			}
			record := &records.Tasks[a.index]
			a.report(record, s.Now())
			if a.stuck && a.use > 0 {
				record.Reason = "it was still waiting for memory"
			} else if a.stuck {
				record.Reason = "its use of CPU stays at 0"
			}
		}
	}
	return records
}

func (s *Simulation) warnings(result *Result) []string {
	var warnings []string
	warn := func(count, total int, what string) {
		if count > 0 {
			warnings = append(warnings, fmt.Sprintf("%d of %d %s", count, total, what))
		}
	}
	warn(result.VMsRejected, len(s.arrivals.order), "VMs were rejected, first "+s.arrivals.firstRefusal)
	warn(result.TasksRejected, len(s.config.Tasks), "tasks were rejected, first "+s.tasks.firstRejection)
	if s.done && result.Network != nil {
		warn(result.Network.FlowsUnfinished, len(s.config.Flows), "flows had not finished when the run or one of their VMs ended")
	}
	if s.done {
		warn(result.TasksUnfinished, len(s.config.Tasks), "tasks had not finished when the run or their VM ended")
	}
	return warnings
}
