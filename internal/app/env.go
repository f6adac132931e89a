package app

import (
	"cmp"
	"context"
	"io"
	"maps"
	"sync"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/gym"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// EnvOptions says what an agent learns on: a scenario, which may be given as Text, or jobs. With neither, the load is generated.
type EnvOptions struct {
	gym.Simulated
	Envs     int
	Scenario Scenario
	Text     string
	Jobs     Jobs
	// Requests is a file to place on the hosts of Jobs.
	Requests string
	// EpisodeJobs, if above 0, is the most jobs or requests of a file in one episode.
	EpisodeJobs int
}

// Env serves Gymnasium's environments until its input ends.
func Env(ctx context.Context, o EnvOptions, in io.Reader, out io.Writer, front Front) error {
	switch {
	case o.Slots < 1 || o.Slots > gym.MostSlots:
		return fault.Inputf("--slots must be from 1 to %d", gym.MostSlots)
	case o.Penalty < 0 || o.Penalty > 1e15:
		return fault.Inputf("--penalty must be from 0 to 1e15")
	case o.EpisodeJobs < 0:
		return fault.Inputf("--episode-jobs cannot be negative")
	}
	return interrupt.Do(ctx, func() error {
		game, err := o.game(ctx, front)
		if err != nil {
			return err
		}
		return gym.Serve(ctx, game, o.Envs, in, out)
	})
}

// Simulates reports whether the episodes are runs of a scenario.
func (o EnvOptions) Simulates() bool {
	return o.Decider != gym.Schedule && o.Requests == "" || o.Scenario.Path != "" || o.Text != ""
}

func (o EnvOptions) game(ctx context.Context, front Front) (gym.Game, error) {
	switch {
	case o.Simulates():
		if o.Decider == gym.Place {
			// Unless the scenario names a placement, reservations keep the hosts that admission gave them.
			o.Scenario.Set = maps.Collect(maps.All(o.Scenario.Set))
			o.Scenario.Set["placement"] = "fcfs"
		}
		var warned sync.Once
		o.Config = func(seed uint64) (sim.Config, error) {
			s, err := o.load(ctx, seed)
			if err != nil {
				return sim.Config{}, err
			}
			warned.Do(func() { front.Warn(s.Warnings...) })
			return s.Config("")
		}
		return o.Game()
	case o.Requests != "":
		if o.Jobs.Hosts == "" {
			return gym.Game{}, fault.Inputf("--requests needs --hosts")
		}
		problem, _, err := PlaceOptions{Requests: o.Requests, Hosts: o.Jobs.Hosts}.read(front)
		if err != nil {
			return gym.Game{}, err
		}
		return gym.Requests(*problem, o.EpisodeJobs), problem.Validate()
	case o.Jobs.Path == "":
		pool := cluster.Host{ID: "pool", Size: defaultPool}
		return gym.Jobs(schedule.Problem{Hosts: []cluster.Host{pool}, Goal: o.Jobs.Goal, MaxWait: o.Jobs.MaxWait}, gym.Generated, o.Slots), nil
	}
	problem, _, err := o.Jobs.read(front)
	if err != nil {
		return gym.Game{}, err
	}
	return gym.Jobs(*problem, gym.From(problem.Jobs, o.EpisodeJobs, o.Jobs.Window.First), o.Slots), nil
}

func (o EnvOptions) load(ctx context.Context, seed uint64) (*scenario.Scenario, error) {
	if o.Scenario.Seed = seed; o.Scenario.Path != "" {
		return scenario.Load(ctx, o.Scenario.Path, o.Scenario.Options)
	}
	return scenario.Parse(ctx, "scenario", cmp.Or(o.Text, gym.UsualScenario(o.Decider)), o.Scenario.Options)
}
