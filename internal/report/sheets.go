package report

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/sim"
)

// A sheet is the layout of one CSV file.
type sheet[T any] struct {
	header string
	cells  func(row, *T)
}

func (s sheet[T]) of(rows []T) func(io.Writer) error {
	return func(w io.Writer) error {
		out := table.NewWriter(w, strings.Split(s.header, ",")...)
		for i := range rows {
			s.cells(row{out}, &rows[i])
			out.EndRow()
		}
		return out.Flush()
	}
}

var taskSheet = sheet[sim.TaskRecord]{
	"id,outcome,start,finish,submit,vm,reason" + balanceHeader("memory", "bandwidth"),
	func(r row, t *sim.TaskRecord) {
		r.text(t.ID, string(t.Outcome)).times(t.Start, t.Finish, t.Submit).text(t.VM, t.Reason).balances(t.Memory, t.Bandwidth)
	},
}

var jobRecordSheet = sheet[sim.JobRecord]{
	"id,outcome,start,finish,submit,host,reason",
	func(r row, j *sim.JobRecord) {
		r.text(j.ID, j.Outcome).times(j.Start, j.Finish, j.Submit).text(j.Host, j.Reason)
	},
}

var moveSheet = sheet[sim.MoveRecord]{
	"vm,from,to,start,finish,reason",
	func(r row, m *sim.MoveRecord) { r.text(m.VM, m.From, m.To).times(m.Start, m.Finish).text(m.Reason) },
}

var vmSheet = sheet[sim.VMRecord]{
	"id,outcome,arrive,leave,moves,reason" + balanceHeader("cpu", "memory", "storage", "bandwidth"),
	func(r row, v *sim.VMRecord) {
		r.text(v.ID, string(v.Outcome)).times(v.Arrive, v.Leave).counts(v.Moves).text(v.Reason)
		r.balances(&v.CPU, &v.Memory, &v.Storage, &v.Bandwidth)
	},
}

var hostSheet = sheet[sim.HostRecord]{
	"id,energy_kwh,powered,overloaded,starts",
	func(r row, h *sim.HostRecord) {
		r.text(h.ID).numbers(h.EnergyKWh).times(h.Powered, h.Overloaded).counts(h.Starts)
	},
}

var periodSheet = sheet[sim.Period]{
	"start,end,watts,hosts_on,asked_mips,granted_mips",
	func(r row, p *sim.Period) {
		r.times(p.Start, p.End).numbers(p.Watts, p.HostsOn, p.AskedMIPS, p.GrantedMIPS)
	},
}

type comparedRun struct {
	Run
	folder     string
	saving     float64
	comparable bool
}

var runSheet = sheet[comparedRun]{
	"policy,folder,duration,energy_kwh,saving,mean_hosts_on,host_starts,host_stops,migrations,moves_dropped," +
		"overload_share,unserved_share,slatah,pdm,slav,makespan,mean_flow," +
		"tasks_finished,tasks_rejected,tasks_unfinished,vms_placed,vms_rejected,interrupted" +
		balanceHeader("cpu", "memory", "storage", "bandwidth") +
		",facility_kwh,cost,carbon_kg,revenue,reservations_served,reservations_broken,reservations_refused," +
		"deadlines_missed,missed_share,mean_slowdown,jobs_finished,jobs_rejected,jobs_unfinished,job_restarts," +
		"host_failures,vm_restarts,downtime,lost_work,scale_outs,scale_ins,resizes",
	func(r row, c *comparedRun) {
		r.text(c.Policy, c.folder).numbers(c.Duration, c.EnergyKWh)
		if c.comparable {
			r.numbers(c.saving)
		} else {
			r.text("")
		}
		r.numbers(c.MeanHostsOn).counts(c.HostStarts, c.HostStops, c.Migrations, c.MovesDropped)
		r.numbers(c.OverloadShare, c.UnservedShare, c.SLATAH, c.PDM, c.SLAV, c.Makespan, c.MeanFlow)
		r.counts(c.TasksFinished, c.TasksRejected, c.TasksUnfinished, c.VMsPlaced, c.VMsRejected)
		r.text(strconv.FormatBool(c.Interrupted)).balances(&c.CPU, &c.Memory, &c.Storage, &c.Bandwidth)
		r.numbers(c.FacilityKWh, c.Cost, c.CarbonKg, c.Revenue).counts(c.ReservationsServed, c.ReservationsBroken, c.ReservationsRefused)
		r.counts(c.DeadlinesMissed).numbers(c.MissedShare, c.MeanSlowdown).counts(c.JobsFinished, c.JobsRejected, c.JobsUnfinished, c.JobRestarts)
		r.counts(c.HostFailures, c.VMRestarts).numbers(c.Downtime, c.LostWork).counts(c.ScaleOuts, c.ScaleIns, c.Resizes)
	},
}

func balanceHeader(resources ...string) (header string) {
	for _, r := range resources {
		header += "," + r + "_asked," + r + "_granted," + r + "_short"
	}
	return header
}

// A row writes runs of cells, so that a layout reads like its header.
type row struct{ out *table.Writer }

func (r row) text(cells ...string) row {
	for _, cell := range cells {
		r.out.Text(cell)
	}
	return r
}

func (r row) numbers(cells ...float64) row {
	for _, cell := range cells {
		r.out.Number(cell)
	}
	return r
}

func (r row) counts(cells ...int) row {
	for _, cell := range cells {
		r.out.Int(int64(cell))
	}
	return r
}

func (r row) times(cells ...time.Duration) row {
	for _, cell := range cells {
		if cell == sim.Never {
			r.out.Text("")
		} else {
			r.out.Seconds(cell)
		}
	}
	return r
}

func (r row) balances(all ...*sim.Balance) {
	for _, b := range all {
		if b == nil {
			r.text("", "", "")
		} else {
			r.numbers(b.Asked, b.Granted, b.Short)
		}
	}
}
