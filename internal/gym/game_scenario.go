package gym

import (
	"context"
	_ "embed"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// The deciders that an agent can stand in for.
const (
	Schedule    = "schedule"
	Place       = "place"
	Consolidate = "consolidate"
)

var (
	//go:embed place.yaml
	placeScenario string
	//go:embed consolidate.yaml
	consolidateScenario string
)

// UsualScenario returns the scenario of a decider for which the user gave none, or nothing.
func UsualScenario(decider string) string {
	return map[string]string{Place: placeScenario, Consolidate: consolidateScenario}[decider]
}

// Simulated is a game in the simulator.
type Simulated struct {
	Decider string
	// Config returns the run with a seed.
	Config func(seed uint64) (sim.Config, error)
	// Objective is energy, cost or carbon. Jobs have their scenario's goal instead.
	Objective string
	// Penalty is the cost of a core-hour that is not served or, in scheduling, of a job that the goal's figure leaves out.
	Penalty float64
	Slots   int
}

// itemsPerStep is how many hosts, VMs and jobs are summed up for a step. In a larger run, the cost is read less often.
const itemsPerStep = 4096

// hourOfWork is the millions of instructions of a core of the usual speed in an hour.
const hourOfWork = cluster.DefaultSpeed * 3600

// Game checks that the scenario has decisions of the kind.
func (g Simulated) Game() (Game, error) {
	config, err := g.Config(1)
	if err != nil {
		return Game{}, err
	}
	game := Game{slow: true, play: g.play}
	switch g.Decider {
	case Schedule:
		if game.Rows, game.Columns = g.Slots+1, scheduleColumns; len(config.Batch.Jobs) == 0 {
			err = fault.Inputf("the scenario has no jobs to schedule: add the key jobs")
		}
	case Place:
		game.Rows, game.Columns = len(config.Hosts), placeColumns
	case Consolidate:
		if game.Rows, game.Columns = 1+2*len(config.Hosts), consolidateColumns; config.Controller.Goal != plan.Energy {
			err = fault.Inputf("an agent consolidates, so the scenario needs the goal energy")
		}
	}
	return game, err
}

func (g Simulated) play(ctx context.Context, e *episode) error {
	config, err := g.Config(e.seed)
	if err != nil {
		return err
	}
	defer process.Close(config.Policy, config.Placement, config.Batch.Policy)
	var run *sim.Simulation
	var readAt time.Duration
	steps, every := 0, 1+(len(config.Hosts)+len(config.VMs)+len(config.Batch.Jobs))/itemsPerStep
	choose := func(v *view) (int, error) {
		if steps++; run != nil && run.Now() > readAt && steps >= every {
			steps, readAt, e.cost = 0, run.Now(), g.cost(config.Batch.Goal, new(run.Result()))
		}
		return e.choose(v)
	}
	switch {
	case g.Decider == Place:
		config.Placement = &placer{choose: choose}
	case g.Decider == Consolidate:
		config.Policy = &consolidator{choose: choose}
	case config.Batch.Goal == schedule.Slowdown:
		meter := newSlowdownMeter(config.Batch.Jobs, false)
		config.Batch.Policy = &scheduler{slots: g.Slots, choose: e.choose, before: func(s *schedule.State) { e.cost += meter.read(s) }}
	default:
		config.Batch.Policy = &scheduler{slots: g.Slots, choose: choose}
	}
	if run, err = sim.New(config); err != nil {
		return err
	}
	for ctx.Err() == nil && run.Step() {
	}
	if run.Err() != nil {
		return run.Err()
	}
	result := run.Result()
	e.cost, e.figures = g.cost(config.Batch.Goal, &result), result
	return ctx.Err()
}

func (g Simulated) cost(goal schedule.Goal, r *sim.Result) float64 {
	if g.Decider != Schedule {
		figure := map[string]float64{"energy": r.EnergyKWh, "cost": r.Cost, "carbon": r.CarbonKg}[g.Objective]
		return figure + g.Penalty*r.CPU.Short/hourOfWork
	}
	switch goal {
	case schedule.Deadlines:
		return r.MissedShare
	case schedule.Carbon:
		return r.CarbonKg + g.Penalty*float64(r.DeadlinesMissed)
	case schedule.Cost:
		return r.Cost + g.Penalty*float64(r.DeadlinesMissed)
	}
	return r.MeanSlowdown + g.Penalty*float64(r.JobsUnfinished)
}
