package sim

import (
	"cmp"
	"context"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/shift"
	"github.com/tonnage/tonnage/workload"
)

// What happens first when events fall on the same instant. Ends come before
// starts, which makes every interval half open.
const (
	atFinish uint8 = iota
	atSample
	atVMArrival
	atTaskArrival
	atScale
	atRound
	atPause
)

const (
	// horizon is the latest time that a run may reach.
	horizon = 100 * 365 * 24 * time.Hour
	// patience is how long a run goes on when every task that is left stands
	// still, in case the policy frees the memory that they wait for.
	patience = 24 * time.Hour
)

// Simulation is a run in progress. It is not safe for concurrent use.
type Simulation struct {
	config    Config
	migration cluster.Migration
	kernel    kernel.Kernel
	hosts     []host
	vms       []vm
	// ledger covers every VM of the run, present or not, by its index in vms.
	ledger *cluster.Ledger
	// groupOf holds the together group of each VM that has one.
	groupOf map[int][]int
	// domains holds the hosts by each label that some VMs should share.
	domains map[string][][]*host

	tasks    taskFeed
	arrivals vmFeed
	calendar calendar
	rounds   rounds
	jobs     jobFeed
	line     batchLine
	outages  outages
	// market is nil unless some VM has terms.
	market *market
	// net is nil unless there is a network.
	net *fabric
	// undrained tells of the drains that ended with VMs on their host.
	undrained []string
	// scaler is nil unless the fleet scales out.
	scaler *scaler
	sites  []*site
	// regulator is nil unless the hosts' draw must be followed at every event.
	regulator *regulator
	// tariffEnd is when the first signal of any site runs out. None changes before billDue.
	tariffEnd, billDue time.Duration

	// touched holds the VMs that the current event changed, and contended the
	// hosts that must divide a resource again because of it.
	touched   []*vm
	contended []*host
	claims    []claim
	// tracksMemory is false when nothing asks for memory or bandwidth.
	tracksMemory bool
	// plainly turns the short cuts off, for the tests that they must agree with.
	plainly bool

	// unrun is the millions of instructions of the work that was given up.
	unrun float64

	events     int
	seriesLeft int
	stuckSince time.Duration
	counts     Result
	records    *Records
	timeline   logbook[reading]
	heat       heat

	// end is the time that the figures run to, once done is set.
	end  time.Duration
	done bool
	err  error
	gpus gpuPeak
	grid grid
}

// Run simulates config to its end. If ctx is cancelled first, it returns the
// figures so far, marked as interrupted.
func Run(ctx context.Context, config Config) (Result, error) {
	defer process.Close(config.Policy, config.Placement, config.Batch.Policy)
	s, err := New(config)
	if err == nil {
		err = process.Start(config.Policy, config.Placement, config.Batch.Policy)
	}
	if err != nil {
		return Result{}, err
	}
	s.rounds.stop = ctx
	for steps, lastRound := 0, 0; s.Step(); steps++ {
		// A round can cost as much as a million other events.
		if steps%4096 != 0 && lastRound == s.rounds.count {
			continue
		}
		lastRound = s.rounds.count
		if ctx.Err() != nil {
			break
		}
		if config.Progress != nil {
			config.Progress(s.progress())
		}
	}
	if s.err != nil {
		return Result{}, s.err
	}
	return s.Result(), nil
}

// New returns a simulation at time 0, before any event.
func New(config Config) (*Simulation, error) { return build(config, false) }

// build leaves a manual simulation without a controller.
func build(config Config, manual bool) (*Simulation, error) {
	config.applyDefaults()
	if len(config.Hosts) > 0 {
		if err := config.Batch.validate(config.Hosts); err != nil {
			return nil, fault.Input(err)
		}
		config.VMs = config.withJobVMs()
	}
	ends, err := config.flowEnds()
	if err = cmp.Or(config.validateNetwork(), err); err != nil {
		return nil, fault.Input(err)
	}
	config.allowForFlows(ends)
	line := batchLine{coreRatio: config.allowForSpeeds()}
	s := &Simulation{config: config, migration: *config.Migration, stuckSince: Never, line: line}
	s.grid = grid{s: s, forecasts: map[*workload.Signal]*shift.Forecast{}}
	fleet := config.fleet()
	if err := config.validate(fleet); err != nil {
		return nil, fault.Input(err)
	}
	s.ledger = cluster.NewLedger(fleet)
	if config.Records {
		s.records = &Records{Tasks: make([]TaskRecord, len(config.Tasks))}
		s.timeline.step, s.heat.step = config.Interval, config.Interval
	}
	s.buildHosts()
	s.buildSites()
	s.buildRegulator()
	s.buildVMs()
	s.openMarket()
	s.buildNetwork()
	s.feedFlows(ends)
	s.applyRules(fleet)
	s.feedJobs()
	if err := s.feedTasks(); err != nil {
		return nil, fault.Input(err)
	}
	if err := cmp.Or(s.feedBatch(), s.feedVMs()); err != nil {
		return nil, fault.Input(err)
	}
	s.scheduleFailures()
	s.scheduleDrains()
	s.startAutoscaling()
	s.settle()
	if err := s.startRounds(manual); err != nil {
		return nil, err
	}
	return s, nil
}

// Now returns the simulated time.
func (s *Simulation) Now() time.Duration {
	if s.done {
		return s.end
	}
	return s.kernel.Now()
}

// Err returns what stopped the run early, such as a plan that failed its check.
func (s *Simulation) Err() error { return s.err }

// Step handles the next event. It returns false once the run is over.
func (s *Simulation) Step() bool {
	if s.done {
		return false
	}
	at, priority, ok := s.kernel.Next()
	if limit := s.config.Duration; limit > 0 {
		if !ok || at > limit || at == limit && (priority > atSample || at == horizon) {
			return s.stop(limit)
		}
	} else if !ok || s.nothingLeft(at) {
		return s.stop(s.kernel.Now())
	}
	if at >= horizon {
		return s.fail(fault.Inputf("the run would last more than 100 years; set a duration, or check the tasks' lengths"))
	}
	if at > s.tariffEnd {
		return s.fail(s.uncovered(at))
	}
	if s.records != nil {
		s.recordPeriods(at)
	}
	s.billBefore(at)
	s.events++
	s.kernel.Step()
	s.settle()
	return s.err == nil
}

func (s *Simulation) nothingLeft(next time.Duration) bool {
	feed := &s.tasks
	if s.seriesLeft > 0 || s.vmsWait() || feed.next < len(s.config.Tasks) || s.jobs.next < len(s.jobs.vms) {
		return false
	}
	jobsLeft := s.jobs.ended < len(s.jobs.vms)
	trafficLeft, trafficMoves := s.traffic()
	if feed.ended == len(s.config.Tasks) && !jobsLeft && !trafficLeft {
		// VMs due at time 0 are placed even when there is nothing to run.
		return next > 0 || s.kernel.Now() > 0
	}
	if feed.stalled < feed.running || s.jobs.running() || s.jobsDeferred() || trafficMoves || s.market != nil && s.market.booting > 0 || s.arrivals.next < len(s.arrivals.order) {
		s.stuckSince = Never
		return false
	}
	if feed.stalled > 0 && s.config.Shortfall == Report && !jobsLeft && !trafficLeft && len(s.outages.homeless)+len(s.arrivals.awaitingBoot) == 0 {
		// Memory holds nothing back, so these tasks use no CPU and no move can help.
		return next > s.kernel.Now()
	}
	if s.stuckSince == Never {
		s.stuckSince = s.kernel.Now()
	}
	return s.kernel.Now()-s.stuckSince > patience && (s.outages.hostsDown == 0 || s.kernel.Now()-s.stuckSince > 30*patience)
}

func (s *Simulation) stop(end time.Duration) bool {
	if s.records != nil {
		s.recordPeriods(end)
	}
	s.billBefore(end)
	s.done, s.end = true, end
	return false
}

func (s *Simulation) fail(err error) bool {
	s.err = err
	return s.stop(s.kernel.Now())
}

// after returns the time some nanoseconds from now, at most the horizon.
func (s *Simulation) after(nanoseconds float64) time.Duration {
	if !(nanoseconds < float64(horizon)) {
		return horizon
	}
	return min(s.kernel.Now()+time.Duration(nanoseconds+0.5), horizon)
}

func (s *Simulation) progress() float64 {
	done := 1.0
	if s.config.Duration > 0 || s.seriesLeft > 0 {
		done = float64(s.Now()) / float64(s.rounds.knownEnd)
	}
	if total := len(s.config.Tasks); total > 0 && s.config.Duration == 0 {
		done = min(done, float64(s.tasks.ended)/float64(total))
	}
	return done
}
