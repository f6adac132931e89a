// Package scenario reads the YAML file that describes a data centre and its
// load, and turns it into runs of the simulator.
package scenario

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

const version = 1

// Options changes a scenario without editing its file.
type Options struct {
	// Tasks and Usage are paths, from the working folder, that replace the file's.
	Tasks, Usage string
	// Seed feeds the generators, the random utilisation models and the policies.
	Seed uint64
	// Set gives keys new values, in YAML, as if the file said so. An item of a list
	// goes by its index or name: "hosts.0.count" or "hosts.g5.count".
	Set map[string]string
	// AllowPrograms lets the file, and Set, name policies that run as programs, such as "mine.py".
	AllowPrograms bool
}

// Scenario is a file and its traces, read and checked. Any number of runs may
// use it at once.
type Scenario struct {
	// Policy is the consolidation policy that the file names, or "best". Any path in
	// it starts from the working folder.
	Policy string
	// Warnings tell of input that was read but may not mean what its writer thinks.
	Warnings []string

	config    sim.Config
	placement string
	jobPolicy string
}

// Load reads the scenario at path and the traces that it names. An error in the
// file gives its line and column. Load also admits the reservations, which can be
// slow; if ctx ends meanwhile, it returns the context's error.
func Load(ctx context.Context, path string, options Options) (*Scenario, error) {
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return fromDocument(ctx, doc, filepath.Dir(path), options)
}

// Parse is [Load] for a scenario that is in no file. Errors call it by the name, and its paths start from the working folder.
func Parse(ctx context.Context, name, text string, options Options) (*Scenario, error) {
	doc, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return fromDocument(ctx, doc, ".", options)
}

func fromDocument(ctx context.Context, doc *yamlfile.Document, folder string, options Options) (*Scenario, error) {
	l, err := read(ctx, doc, folder, options, "")
	if err == nil {
		err = l.addReservations(ctx, &l.scenario.config)
	}
	if err = cmp.Or(err, doc.Err(), ctx.Err()); err != nil {
		return nil, err
	}
	return &l.scenario, nil
}

// read does all but admission, which comes last, as it is slow.
func read(ctx context.Context, doc *yamlfile.Document, folder string, options Options, varied Decider) (*loader, error) {
	if err := doc.CheckVersion(version); err != nil {
		return nil, err
	}
	l := &loader{doc: doc, folder: folder, options: options, consent: process.ConsentOf(ctx), varied: varied}
	l.consent.All = l.consent.All || options.AllowPrograms
	if err := doc.Decode(&l.file, options.Set); err != nil {
		return nil, err
	}
	return l, l.load(ctx)
}

// Config returns one run under a new policy such as "thr-mmt:threshold=0.9", or
// under the scenario's own if policy is empty. All runs share the hosts, VMs and
// tasks: copy a slice before changing it.
func (s *Scenario) Config(policy string) (sim.Config, error) {
	config := s.config
	var err error
	if config.Policy, err = PolicyFor(config.Controller.Goal, cmp.Or(policy, s.Policy), config.Seed); err != nil {
		return sim.Config{}, err
	}
	if s.placement != "" {
		if config.Placement, err = place.New(s.placement, config.Seed); err != nil {
			return sim.Config{}, fault.Input(err)
		}
	}
	if s.jobPolicy != "" {
		if config.Batch.Policy, err = schedule.New(s.jobPolicy, config.Seed); err != nil {
			return sim.Config{}, fault.Input(err)
		}
	}
	return config, nil
}

// A loader builds a scenario from its file, and records faults in doc.
type loader struct {
	doc      *yamlfile.Document
	folder   string
	options  Options
	consent  process.Consent
	file     file
	scenario Scenario
	// varied is the key, if any, whose policy the caller will give.
	varied Decider

	work work
	// standIns holds each request as the rules see it, if there are rules.
	standIns []cluster.VM
	// timed and signals hold what may have dates, and start is the date of time 0, if there is one.
	timed   []timed
	signals []tariffPart
	start   time.Time
}

// check judges the whole file, before any trace is read or fleet allocated.
func (l *loader) check() error {
	l.readSettings()
	l.chooseSources()
	l.checkHosts()
	l.checkSites()
	l.checkVMs()
	l.checkAutoscale()
	l.checkReservations()
	l.checkJobs()
	l.checkFailures()
	l.checkNetwork()
	return l.doc.Err()
}

func (l *loader) load(ctx context.Context) error {
	if err := l.check(); err != nil {
		return err
	}
	for _, add := range []func(*sim.Config) error{l.addHosts, l.addNetwork, l.addSites, l.addDrains, l.readTariff, l.readWork, l.addTariff, l.inheritTariff, l.addFailures, l.addVMs, l.addJobs} {
		if err := cmp.Or(add(&l.scenario.config), l.doc.Err(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addVMs(config *sim.Config) error {
	config.Tasks, config.VMs = l.work.tasks, l.vms(l.work.series)
	l.addRules(config)
	l.checkTaskVMs()
	l.checkUsage()
	return nil
}

// note keeps a reader's warnings.
func (l *loader) note(warnings []string) {
	l.scenario.Warnings = append(l.scenario.Warnings, warnings...)
}

func (l *loader) warn(path, message string) {
	l.scenario.Warnings = append(l.scenario.Warnings, l.doc.Where(path)+": "+message)
}

// require records a fault at path unless ok.
func (l *loader) require(ok bool, path, format string, args ...any) {
	if !ok {
		l.doc.Errorf(path, format, args...)
	}
}

const aboveZero = "it must be above 0"

func (l *loader) readSettings() {
	f := &l.file
	l.require(f.Version == version, "version", "this tonnage reads version %d", version)
	l.require(f.Interval >= yamlfile.Duration(time.Millisecond), "interval", "it must be at least 1ms")
	l.require(f.Duration == nil || *f.Duration > 0, "duration", aboveZero)
	l.require(f.SwapPenalty > 0 && f.SwapPenalty <= 1e9, "swap_penalty", "it must be above 0 and at most a billion; for no penalty, use shortfall: report")
	controller := l.readController()
	if f.Placement != "" {
		checkPolicy(l, "placement", &f.Placement, place.Policies(), place.New)
	}
	l.scenario.Policy, l.scenario.placement = f.Policy, f.Placement
	l.scenario.config = sim.Config{
		Controller:  controller,
		Overcommit:  f.Overcommit.Model(),
		Migration:   l.migration(),
		Shortfall:   map[string]sim.Shortfall{"wait": sim.Wait, "swap": sim.Swap}[f.Shortfall],
		Binding:     map[string]sim.Binding{"min-min": sim.MinMin, "max-min": sim.MaxMin, "genetic": sim.Genetic, "heft": sim.HEFT, "best": sim.BestPlan}[f.Binding],
		SwapPenalty: f.SwapPenalty,
		Interval:    time.Duration(f.Interval),
		Seed:        l.options.Seed,
	}
	form.Assign(&l.scenario.config.Duration, f.Duration)
	if m := f.Migration; m != nil {
		l.scenario.config.PreCopy = sim.PreCopy{DirtyRate: int64(m.DirtyRate), Downtime: time.Duration(m.Downtime)}
		l.require(m.Kind != "instant" || m.DirtyRate == 0, "migration.dirty_rate", "an instant move takes no other settings")
		l.require(m.Downtime == 0 || m.DirtyRate > 0 || slices.ContainsFunc(f.VMs, func(t vmType) bool { return t.DirtyRate > 0 }),
			"migration.downtime", "it needs a dirty_rate, here or of a VM, since a pause is for the memory that was dirtied")
	}
	if c := f.Checkpoints; c != nil {
		l.scenario.config.Checkpoints = sim.Checkpoints{Every: time.Duration(c.Every), Takes: time.Duration(c.Takes)}
		l.require(c.Every > 0, "checkpoints.every", aboveZero)
	}
}

func (l *loader) migration() *cluster.Migration {
	given := l.file.Migration
	if given == nil {
		return nil
	}
	m := given.Model(l.doc, "migration")
	l.require(m.LinkShare > 0 || given.Kind == "instant", "migration.link_share", "it must be above 0; for moves that take no time, use migration: instant")
	return &m
}
