package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/report/folder"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/sim"
)

const jobsHeader = "id,outcome,start,finish,submit,host,reason"

type runSummary struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	Run
}

var runFiles = files[runSummary]{
	csvFile("tasks.csv", "id,outcome,start,finish,submit,vm,reason"+balanceHeader("memory", "bandwidth"), func(s runSummary, r row) {
		for _, t := range s.Records.Tasks {
			r.Text(t.ID, string(t.Outcome)).Seconds(t.Start, t.Finish, t.Submit).Text(t.VM, t.Reason).Number(balance(t.Memory)).Number(balance(t.Bandwidth)).EndRow()
		}
	}),
	{"jobs.csv", jobsHeader, func(s runSummary, w io.Writer) error {
		gpus := gpusColumnIf(s.Records.Jobs, func(j sim.JobRecord) bool { return j.GPUs != 0 })
		return writeCSV(w, jobsHeader+string(gpus), func(r row) {
			for _, j := range s.Records.Jobs {
				seats := seatsOf(&j)
				gpus.endJobRow(r.Text(j.ID, j.Outcome).Seconds(j.Start, j.Finish, j.Submit).Text(hostsCell(seats), j.Reason), seats)
			}
		})
	}},
	csvFile("moves.csv", "vm,from,to,start,finish,reason", func(s runSummary, r row) {
		for _, m := range s.Records.Moves {
			r.Text(m.VM, m.From, m.To).Seconds(m.Start, m.Finish).Text(m.Reason).EndRow()
		}
	}),
	csvFile("flows.csv", "id,start,finish", func(s runSummary, r row) {
		for _, f := range s.Records.Flows {
			r.Text(f.ID).Seconds(f.Start, f.Finish).EndRow()
		}
	}),
	csvFile("vms.csv", "id,outcome,arrive,leave,moves,reason"+balanceHeader("cpu", "memory", "storage", "bandwidth"), func(s runSummary, r row) {
		for _, v := range s.Records.VMs {
			r.Text(v.ID, string(v.Outcome)).Seconds(v.Arrive, v.Leave).Int(v.Moves).Text(v.Reason)
			r.Number(balance(&v.CPU)).Number(balance(&v.Memory)).Number(balance(&v.Storage)).Number(balance(&v.Bandwidth)).EndRow()
		}
	}),
	csvFile("hosts.csv", "id,energy_kwh,powered,overloaded,starts", func(s runSummary, r row) {
		for _, h := range s.Records.Hosts {
			r.Text(h.ID).Number(h.EnergyKWh).Seconds(h.Powered, h.Overloaded).Int(h.Starts).EndRow()
		}
	}),
	csvFile("timeline.csv", "start,end,watts,hosts_on,asked_mips,granted_mips", func(s runSummary, r row) {
		for _, p := range s.Records.Timeline {
			r.Seconds(p.Start, p.End).Number(p.Watts, p.HostsOn, p.AskedMIPS, p.GrantedMIPS).EndRow()
		}
	}),
	{summaryFile, "", func(s runSummary, w io.Writer) error { return JSON(w, s) }},
}

// Files returns a run's records and summary.
func (r Run) Files(seed uint64) Saved { return r.filesIn(".", seed) }

func (r Run) filesIn(within string, seed uint64) Saved {
	r.Records = cmp.Or(r.Records, new(sim.Records))
	return runFiles.of(runSummary{summaryVersion, seed, r}, within)
}

// Files returns a folder for each policy, and runs.csv with a row for each.
func (c Comparison) Files(seed uint64) (saved Saved) {
	folders := folderNames(c.Runs, func(r Run) string { return r.Policy })
	for i, run := range c.Runs {
		saved = append(saved, run.filesIn(folders[i], seed)...)
	}
	return append(saved, folder.File{Name: indexFile, Write: func(w io.Writer) error { return c.writeRuns(w, folders) }})
}

func (c Comparison) writeRuns(w io.Writer, folders []string) error {
	header := indexHeader + ",duration,energy_kwh,saving,mean_hosts_on,host_starts,host_stops,migrations,moves_dropped," +
		"overload_share,unserved_share,slatah,pdm,slav,makespan,mean_flow," +
		"tasks_finished,tasks_rejected,tasks_unfinished,vms_placed,vms_rejected,interrupted" +
		balanceHeader("cpu", "memory", "storage", "bandwidth") +
		",facility_kwh,cost,carbon_kg,revenue,reservations_served,reservations_broken,reservations_refused," +
		"deadlines_missed,missed_share,mean_slowdown,jobs_finished,jobs_rejected,jobs_unfinished,job_restarts," +
		"host_failures,vm_restarts,downtime,lost_work,scale_outs,scale_ins,resizes," +
		"jobs_dropped,job_core_hours,rejected_core_hours,vms_unfinished,vms_unstarted,drains_unfinished"
	// Every other figure follows, under the name that a sweep gives it.
	var results []*sim.Result
	for i := range c.Runs {
		results = append(results, &c.Runs[i].Result)
	}
	columns := strings.Split(header, ",")
	others := slices.DeleteFunc(sweep.FigureNames(results), func(name string) bool { return slices.Contains(columns, name) })
	r := table.NewWriter(w, append(columns, others...)...)
	for i, x := range c.Runs {
		r.Text(x.Policy, folders[i]).Number(x.Duration, x.EnergyKWh, c.saving(i), x.MeanHostsOn)
		r.Int(x.HostStarts, x.HostStops, x.Migrations, x.MovesDropped)
		r.Number(x.OverloadShare, x.UnservedShare, x.SLATAH, x.PDM, x.SLAV, x.Makespan, x.MeanFlow)
		r.Int(x.TasksFinished, x.TasksRejected, x.TasksUnfinished, x.VMsPlaced, x.VMsRejected)
		r.Text(strconv.FormatBool(x.Interrupted)).Number(balance(&x.CPU)).Number(balance(&x.Memory)).Number(balance(&x.Storage)).Number(balance(&x.Bandwidth))
		r.Number(x.FacilityKWh, x.Cost, x.CarbonKg, x.Revenue).Int(x.ReservationsServed, x.ReservationsBroken, x.ReservationsRefused)
		r.Int(x.DeadlinesMissed).Number(x.MissedShare, x.MeanSlowdown).Int(x.JobsFinished, x.JobsRejected, x.JobsUnfinished, x.JobRestarts)
		r.Int(x.HostFailures, x.VMRestarts).Number(x.Downtime, x.LostWork).Int(x.ScaleOuts, x.ScaleIns, x.Resizes)
		r.Int(x.JobsDropped).Number(x.JobCoreHours, x.RejectedCoreHours).Int(x.VMsUnfinished, x.VMsUnstarted, x.DrainsUnfinished)
		r.Number(sweep.FigureValues(results[i], others)...).EndRow()
	}
	return r.Flush()
}
