package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Result is what a run cost. Times are in seconds and shares run from 0 to 1.
type Result struct {
	// Duration is the simulated time.
	Duration  float64 `json:"duration"`
	EnergyKWh float64 `json:"energy_kwh"`
	// FloorKWh is energy that no policy which serves all the demand can go below.
	FloorKWh float64 `json:"floor_kwh"`
	// MeanHostsOn counts hosts that are on, booting or shutting down.
	MeanHostsOn float64 `json:"mean_hosts_on"`
	// HostStarts and HostStops count the switches after time 0.
	HostStarts int `json:"host_starts"`
	HostStops  int `json:"host_stops"`
	// Migrations counts the moves that began.
	Migrations int `json:"migrations"`
	// MovesDropped counts planned moves that found no room or no turn on a link
	// before the next round, or whose VM left first.
	MovesDropped int `json:"moves_dropped"`

	// OverloadShare is the share of powered host time with demand above capacity.
	OverloadShare float64 `json:"overload_share"`
	// UnservedShare is the share of the CPU work asked for that was not granted. That
	// includes tasks and jobs that were rejected, dropped or still waiting at the end.
	UnservedShare float64 `json:"unserved_share"`
	// SLATAH is the share of the time that hosts ran VMs with demand above capacity.
	SLATAH float64 `json:"slatah"`
	// PDM is the share of the CPU work asked for that was lost to moves.
	PDM float64 `json:"pdm"`
	// SLAV is SLATAH x PDM.
	SLAV float64 `json:"slav"`
	// ESV is EnergyKWh x SLAV.
	ESV float64 `json:"esv"`
	// Imbalance is, under the goal balance, the variance of the hosts' shares of CPU in use
	// plus that of memory, as a mean over the rounds.
	Imbalance *float64 `json:"imbalance,omitempty"`

	// MovePauses is the seconds for which moves paused their VMs, summed.
	MovePauses float64 `json:"move_pauses,omitempty"`
	// Network is nil without one.
	Network *NetworkFigures `json:"network,omitempty"`
	// MakespanBound is, under a binding that plans, a makespan that no schedule of all the tasks goes below.
	MakespanBound float64 `json:"makespan_bound,omitempty"`
	// Shifting is nil unless the goal of the jobs is carbon or cost.
	Shifting *ShiftFigures `json:"shifting,omitempty"`
	// GPUs is nil if the hosts have none.
	GPUs *GPUFigures `json:"gpus,omitempty"`

	// CPU is in millions of instructions, Memory and Storage in GiB-seconds, and
	// Bandwidth in Mbit.
	CPU       Balance `json:"cpu"`
	Memory    Balance `json:"memory"`
	Storage   Balance `json:"storage"`
	Bandwidth Balance `json:"bandwidth"`

	// Makespan is the last finish of a task, and MeanFlow the mean of finish minus submit.
	Makespan        float64 `json:"makespan"`
	MeanFlow        float64 `json:"mean_flow"`
	TasksFinished   int     `json:"tasks_finished"`
	TasksRejected   int     `json:"tasks_rejected"`
	TasksUnfinished int     `json:"tasks_unfinished"`
	VMsPlaced       int     `json:"vms_placed"`
	VMsRejected     int     `json:"vms_rejected"`

	// FacilityKWh is EnergyKWh times the PUE. Cost and CarbonKg follow from the part of it that is bought.
	FacilityKWh float64 `json:"facility_kwh"`
	Cost        float64 `json:"cost"`
	CarbonKg    float64 `json:"carbon_kg"`
	// Revenue is the VMs' bills and what the reservations that were served earn. Broken ones were
	// accepted, and then found no host.
	Revenue             float64 `json:"revenue"`
	ReservationsServed  int     `json:"reservations_served"`
	ReservationsBroken  int     `json:"reservations_broken"`
	ReservationsRefused int     `json:"reservations_refused"`

	// DeadlinesMissed counts the jobs that were dropped or late, and MissedShare is their share.
	DeadlinesMissed int     `json:"deadlines_missed"`
	MissedShare     float64 `json:"missed_share"`
	MeanSlowdown    float64 `json:"mean_slowdown"`
	JobsFinished    int     `json:"jobs_finished"`
	JobsRejected    int     `json:"jobs_rejected"`
	JobsUnfinished  int     `json:"jobs_unfinished"`
	JobRestarts     int     `json:"job_restarts"`

	HostFailures int `json:"host_failures"`
	VMRestarts   int `json:"vm_restarts"`
	// Downtime is the seconds from VMs' losing their host until they ran again, summed.
	Downtime float64 `json:"downtime"`
	// LostWork is the millions of instructions that tasks and jobs had to do again.
	LostWork  float64 `json:"lost_work"`
	ScaleOuts int     `json:"scale_outs"`
	ScaleIns  int     `json:"scale_ins"`
	Resizes   int     `json:"resizes"`

	// JobsDropped counts the jobs that never ran because they could no longer meet their deadline.
	JobsDropped int `json:"jobs_dropped"`
	// JobCoreHours is the size of all jobs, and RejectedCoreHours that of the rejected ones.
	JobCoreHours      float64 `json:"job_core_hours"`
	RejectedCoreHours float64 `json:"rejected_core_hours"`
	// VMsUnfinished counts the VMs of batch series that were cut short and those still in a queue, and VMsUnstarted
	// those of them that never had a host.
	VMsUnfinished int `json:"vms_unfinished"`
	VMsUnstarted  int `json:"vms_unstarted"`
	// DrainsUnfinished counts the drains that left VMs on their host.
	DrainsUnfinished int `json:"drains_unfinished"`

	// Sites is empty unless the run lists them, or has solar power or a battery.
	Sites []SiteFigures `json:"sites,omitempty"`
	// Power is nil unless the run has frequencies, a cap, solar power or a battery.
	Power *PowerFigures `json:"power,omitempty"`

	// VMsWaited counts the VMs that queued for a host, and MeanVMWait is their time in the queue.
	VMsWaited  int     `json:"vms_waited,omitempty"`
	MeanVMWait float64 `json:"mean_vm_wait,omitempty"`
	// VMsReclaimed counts the times that a spot VM was taken back.
	VMsReclaimed int `json:"vms_reclaimed,omitempty"`
	// VMTypes has a row for each type that has [Terms].
	VMTypes []TypeFigures `json:"vm_types,omitempty"`

	// Counters holds what a policy counts of its own work, such as search nodes, if
	// it has the method Counters() map[string]int64.
	Counters map[string]int64 `json:"counters,omitempty"`
	// Interrupted says that the run was stopped early; the figures cover Duration.
	Interrupted bool `json:"interrupted,omitempty"`
	// Warnings tell of what a reader of the figures should know, such as VMs that
	// found no host.
	Warnings []string `json:"warnings,omitempty"`
	// Records is nil unless [Config.Records] was set.
	Records *Records `json:"-"`
}

// Balance is the use of one resource, summed over time.
type Balance struct {
	Asked   float64 `json:"asked"`
	Granted float64 `json:"granted"`
	Short   float64 `json:"short"`
}

// Never is the time of something that did not happen.
const Never time.Duration = -1

// Outcome is how a task, a VM or a move ended.
type Outcome string

// The outcomes. Rejected and Unfinished come with a reason.
const (
	Finished   Outcome = "finished"
	Rejected   Outcome = "rejected"
	Unfinished Outcome = "unfinished"
)

// Records is the detail of a run. Tasks, VMs and Hosts follow the order of the [Config].
// A VM on demand that never ran has no record.
type Records struct {
	Tasks []TaskRecord
	VMs   []VMRecord
	Hosts []HostRecord
	Jobs  []JobRecord
	Flows []FlowRecord
	// Moves is in order of start, and includes each VM's first placement.
	Moves []MoveRecord
	// Timeline divides the run into at most 2,000 periods.
	Timeline []Period
	// Heat holds the ends of at most 200 coarser periods, for [HostRecord.Loads].
	Heat []time.Duration
}

// TaskRecord is the fate of one task.
type TaskRecord struct {
	ID, VM        string
	Outcome       Outcome
	Reason        string
	Submit        time.Duration
	Start, Finish time.Duration
	// Memory and Bandwidth are nil for a task that asked for neither.
	Memory, Bandwidth *Balance
}

// JobRecord is the fate of one job: an outcome of package schedule, or "unfinished".
type JobRecord struct {
	ID, Host              string
	GPUs                  cluster.Devices
	Outcome, Reason       string
	Submit, Start, Finish time.Duration
	// Parts is nil unless it has several hosts, of which Host is the first.
	Parts []JobPart
}

// VMRecord is the fate of one VM. One that was still running at the end counts as finished.
type VMRecord struct {
	ID                              string
	Outcome                         Outcome
	Reason                          string
	Arrive, Leave                   time.Duration
	Moves                           int
	CPU, Memory, Storage, Bandwidth Balance
}

// HostRecord is what one host did.
type HostRecord struct {
	ID                  string
	EnergyKWh           float64
	Powered, Overloaded time.Duration
	Starts              int
	// Loads has an entry for each period of [Records.Heat]: the host's mean share of
	// CPU in use while it was on, or -1 if it was mostly off.
	Loads []float32
}

// MoveRecord is one move. From is empty for a VM's first placement, To for one that
// autoscaling stops, and Finish is Never if the VM left or the run ended first.
type MoveRecord struct {
	VM, From, To  string
	Start, Finish time.Duration
	Reason        string
}

// Period holds the fleet's means over one stretch of time.
type Period struct {
	Start, End             time.Duration
	Watts, HostsOn         float64
	AskedMIPS, GrantedMIPS float64
}
