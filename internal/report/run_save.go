package report

import (
	"cmp"
	"io"
	"path/filepath"
	"strconv"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/sim"
)

const comparisonFile = "runs.csv"

type runSummary struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	Run
}

var runFiles = files[runSummary]{
	csvFile("tasks.csv", "id,outcome,start,finish,submit,vm,reason"+balanceHeader("memory", "bandwidth"), func(s runSummary, r row) {
		for _, t := range s.Records.Tasks {
			r.text(t.ID, string(t.Outcome)).times(t.Start, t.Finish, t.Submit).text(t.VM, t.Reason).balances(t.Memory, t.Bandwidth).end()
		}
	}),
	csvFile("jobs.csv", "id,outcome,start,finish,submit,host,reason", func(s runSummary, r row) {
		for _, j := range s.Records.Jobs {
			r.text(j.ID, j.Outcome).times(j.Start, j.Finish, j.Submit).text(j.Host, j.Reason).end()
		}
	}),
	csvFile("moves.csv", "vm,from,to,start,finish,reason", func(s runSummary, r row) {
		for _, m := range s.Records.Moves {
			r.text(m.VM, m.From, m.To).times(m.Start, m.Finish).text(m.Reason).end()
		}
	}),
	csvFile("vms.csv", "id,outcome,arrive,leave,moves,reason"+balanceHeader("cpu", "memory", "storage", "bandwidth"), func(s runSummary, r row) {
		for _, v := range s.Records.VMs {
			r.text(v.ID, string(v.Outcome)).times(v.Arrive, v.Leave).counts(v.Moves).text(v.Reason)
			r.balances(&v.CPU, &v.Memory, &v.Storage, &v.Bandwidth).end()
		}
	}),
	csvFile("hosts.csv", "id,energy_kwh,powered,overloaded,starts", func(s runSummary, r row) {
		for _, h := range s.Records.Hosts {
			r.text(h.ID).numbers(h.EnergyKWh).times(h.Powered, h.Overloaded).counts(h.Starts).end()
		}
	}),
	csvFile("timeline.csv", "start,end,watts,hosts_on,asked_mips,granted_mips", func(s runSummary, r row) {
		for _, p := range s.Records.Timeline {
			r.times(p.Start, p.End).numbers(p.Watts, p.HostsOn, p.AskedMIPS, p.GrantedMIPS).end()
		}
	}),
	{summaryFile, func(s runSummary, w io.Writer) error { return JSON(w, s) }},
}

// Save writes a run's summary and records in a folder.
func (r Run) Save(folder string, seed uint64) error {
	r.Records = cmp.Or(r.Records, new(sim.Records))
	return runFiles.save(folder, runSummary{summaryVersion, seed, r})
}

// ComparisonFiles names what [Comparison.Save] writes for some policies.
func ComparisonFiles(policies []string) Files {
	return append(RunFiles.ForEach(policies), comparisonFile)
}

// Save writes a folder for each policy, and runs.csv with a row for each.
func (c Comparison) Save(folder string, seed uint64) error {
	taken := map[string]bool{comparisonFile: true}
	var folders []string
	for i, run := range c.Runs {
		folders = append(folders, folderName(run.Policy, taken))
		if err := run.Save(filepath.Join(folder, folders[i]), seed); err != nil {
			return err
		}
	}
	return source.WriteFile(filepath.Join(folder, comparisonFile), func(w io.Writer) error { return c.writeRuns(w, folders) })
}

func (c Comparison) writeRuns(w io.Writer, folders []string) error {
	header := "policy,folder,duration,energy_kwh,saving,mean_hosts_on,host_starts,host_stops,migrations,moves_dropped," +
		"overload_share,unserved_share,slatah,pdm,slav,makespan,mean_flow," +
		"tasks_finished,tasks_rejected,tasks_unfinished,vms_placed,vms_rejected,interrupted" +
		balanceHeader("cpu", "memory", "storage", "bandwidth") +
		",facility_kwh,cost,carbon_kg,revenue,reservations_served,reservations_broken,reservations_refused," +
		"deadlines_missed,missed_share,mean_slowdown,jobs_finished,jobs_rejected,jobs_unfinished,job_restarts," +
		"host_failures,vm_restarts,downtime,lost_work,scale_outs,scale_ins,resizes"
	return writeCSV(w, header, func(r row) {
		for i, x := range c.Runs {
			r.text(x.Policy, folders[i]).numbers(x.Duration, x.EnergyKWh, c.saving(i), x.MeanHostsOn)
			r.counts(x.HostStarts, x.HostStops, x.Migrations, x.MovesDropped)
			r.numbers(x.OverloadShare, x.UnservedShare, x.SLATAH, x.PDM, x.SLAV, x.Makespan, x.MeanFlow)
			r.counts(x.TasksFinished, x.TasksRejected, x.TasksUnfinished, x.VMsPlaced, x.VMsRejected)
			r.text(strconv.FormatBool(x.Interrupted)).balances(&x.CPU, &x.Memory, &x.Storage, &x.Bandwidth)
			r.numbers(x.FacilityKWh, x.Cost, x.CarbonKg, x.Revenue).counts(x.ReservationsServed, x.ReservationsBroken, x.ReservationsRefused)
			r.counts(x.DeadlinesMissed).numbers(x.MissedShare, x.MeanSlowdown).counts(x.JobsFinished, x.JobsRejected, x.JobsUnfinished, x.JobRestarts)
			r.counts(x.HostFailures, x.VMRestarts).numbers(x.Downtime, x.LostWork).counts(x.ScaleOuts, x.ScaleIns, x.Resizes).end()
		}
	})
}
