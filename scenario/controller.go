package scenario

import (
	"cmp"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/sim"
)

// controller holds the keys that watch has as flags.
type controller struct {
	Goal     string             `yaml:"goal" enum:"energy,balance,pack,repair"`
	Policy   string             `yaml:"policy" default:"best"`
	Cooldown *yamlfile.Duration `yaml:"cooldown"`
	MaxMoves *int               `yaml:"max_moves"`
	Hourly   int                `yaml:"moves_per_hour"`
	MinGain  *yamlfile.Share    `yaml:"min_gain"`
	Drains   []drain            `yaml:"drain"`
}

type drain struct {
	Host  string             `yaml:"host,shorthand"`
	At    yamlfile.Duration  `yaml:"at"`
	Until *yamlfile.Duration `yaml:"until"`
}

func (l *loader) readController() *plan.Options {
	f := &l.file
	o := plan.LoopOptions(cmp.Or(plan.Goal(f.Goal), plan.Energy))
	checkPolicy(l, "policy", &f.Policy, consolidate.Policies(), consolidate.New)
	form.Assign(&o.Cooldown, f.Cooldown)
	form.Assign(&o.MaxMoves, f.MaxMoves)
	form.Assign(&o.MinGain, f.MinGain)
	o.Policy, o.Seed, o.MovesPerHour = f.Policy, l.options.Seed, f.Hourly
	l.require(f.Hourly >= 0, "moves_per_hour", "it cannot be negative; 0 means any number")
	l.require(f.MaxMoves == nil || *f.MaxMoves >= 0, "max_moves", "it cannot be negative; leave it out for any number")
	l.require(f.MinGain == nil || o.Goal == plan.Balance, "min_gain", "it needs goal: balance")
	if policy, err := PolicyFor(o.Goal, f.Policy, 0); err != nil && l.doc.Err() == nil {
		l.doc.Errorf("policy", "%w", err)
	} else if _, off := policy.(consolidate.None); off && (o.Goal != plan.Energy || len(f.Drains) > 0) {
		l.warn("policy", "none turns the controller off, so no VM moves for the goal or for a drain")
	}
	return &o
}

// PolicyFor returns a [sim.Config]'s policy. Under a goal other than energy, "best" is the
// controller's own search and "none" turns it off.
func PolicyFor(goal plan.Goal, spec string, seed uint64) (consolidate.Policy, error) {
	if goal != plan.Energy && strings.EqualFold(strings.TrimSpace(spec), "best") {
		return nil, nil
	}
	policy, err := consolidate.New(spec, seed)
	if _, off := policy.(consolidate.None); err == nil && goal != plan.Energy && !off {
		return nil, fault.Inputf("the policy %s consolidates, so it needs the goal energy; under %s, choose best or none", spec, goal)
	}
	return policy, fault.Input(err)
}

// Options returns how the scenario runs its controller.
func (s *Scenario) Options() plan.Options { return *s.config.Controller }

func (l *loader) addDrains(config *sim.Config) error {
	if len(l.file.Drains) == 0 {
		return nil
	}
	hosts := form.Hosts(l.doc, &cluster.Snapshot{Hosts: config.Hosts})
	for i, d := range l.file.Drains {
		path, until := form.Item("drain", i), *cmp.Or(d.Until, &d.At)
		l.require(d.Until == nil || until > d.At, path+".until", "it must come after at")
		l.require(time.Duration(max(d.At, until)) <= horizon, path, "it must lie within 99 years")
		config.Drains = append(config.Drains, sim.Drain{Host: hosts.Find(path, d.Host), At: time.Duration(d.At), Lasts: time.Duration(until - d.At)})
	}
	return nil
}
