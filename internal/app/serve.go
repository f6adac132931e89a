package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/maintain"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

// usualClockSpeed makes a simulated minute pass in a second.
const usualClockSpeed = 60

// ServeOptions says which cluster to show. Its Source may also name a snapshot file.
type ServeOptions struct {
	WatchOptions
	// Approve, if not nil, stands in for the site file's kinds of step that need no person.
	Approve []watch.Kind
	// Speed is that of a simulation's clock.
	Speed float64
	// Command, Settle and Timeout are those of rolling maintenance.
	Command         []string
	Settle, Timeout time.Duration
}

// Console is the controller with a desk, and all that people can ask of it. Its methods may be called from any goroutine.
type Console struct {
	*watch.Desk
	options ServeOptions
	// watched is nil for a snapshot file.
	watched   driver.Source
	simulated bool
	hangUp    func()

	// searches lets few questions that take a search be worked on at once, to leave the controller a core.
	searches chan struct{}

	mutex sync.Mutex
	// These are kept for as long as their sight or plan is the latest.
	latest *inspect.Cluster
	effect effect
	waves  waves
}

// OpenConsole returns a console whose controller has yet to be run.
func OpenConsole(ctx context.Context, o ServeOptions, front Front) (*Console, error) {
	c := &Console{Desk: &watch.Desk{Clock: driver.ClockOf(nil)}, hangUp: func() {}, searches: make(chan struct{}, 1)}
	var err error
	switch {
	case !o.Apply.Act && (o.Approve != nil || len(o.Command) > 0):
		err = fault.Inputf("--approve and --run need --apply")
	case o.Source.isSource():
		err = c.connect(ctx, &o, front)
	case o.Apply.Act:
		err = fault.Inputf("--apply needs a SOURCE, and %s is not one", o.Source.Name)
	default:
		err = c.display(ctx, &o, front)
	}
	if c.options = o; err == nil && (c.simulated || o.Speed != 0) {
		if err = c.SetSpeed(cmp.Or(o.Speed, usualClockSpeed)); err != nil {
			err = fault.Inputf("--speed: %w", err)
		}
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Console) connect(ctx context.Context, o *ServeOptions, front Front) error {
	s, watched, hangUp, err := o.open(ctx, front)
	if err != nil {
		return err
	}
	c.watched, c.hangUp, c.Folder, c.Clock, c.Acts = watched, hangUp, state.Folder(o.Apply.State), s.Clock(), o.Apply.Act
	o.Desk, o.Apply.Via = c.Desk, watch.Via
	if approve := o.Approve; approve != nil {
		o.Terms = func() watch.Terms { t := s.Terms(); t.Approve = approve; return t }
	}
	if c.simulated = s.Simulation() != nil; c.simulated {
		c.Pace = s.Simulation().Pace
	}
	return c.allowMaintenance(s, *o)
}

func (c *Console) allowMaintenance(s *site.Site, o ServeOptions) error {
	job := maintain.Options{Plan: plan.DefaultOptions(), Settle: o.Settle, Timeout: o.Timeout}
	switch {
	case len(o.Command) > 0:
		if err := setCommand(&job, o.Command); err != nil {
			return err
		}
	case c.simulated && c.Acts:
		// A simulated host has nothing to patch, and is away for about as long as a reboot takes.
		job.Job, job.Settle, job.Do = "simulated", max(o.Settle, 10*time.Minute), func(context.Context, string) error { return nil }
	default:
		return nil
	}
	c.Maintain = func(ctx context.Context, order maintain.Options) error {
		cluster, err := s.Cluster(false)
		if err == nil {
			order.Job, order.Do, order.Plan, order.Settle, order.Timeout = job.Job, job.Do, job.Plan, job.Settle, job.Timeout
			_, err = maintain.Run(ctx, cluster, order)
		}
		return err
	}
	return nil
}

// display plans once for a snapshot file.
func (c *Console) display(ctx context.Context, o *ServeOptions, front Front) (err error) {
	if o.Plan, err = o.Control.options(plan.DefaultOptions(), settleOptions); err != nil {
		return err
	}
	s, err := readSnapshot(ctx, o.Source.Name, front)
	if err != nil {
		return err
	}
	s.Source = cmp.Or(s.Source, o.Source.Name)
	return interrupt.Do(ctx, func() error {
		basis := s.ToDrain(o.Plan.Drain)
		result, err := plan.Make(ctx, basis, o.Plan)
		if err == nil {
			sight := watch.NewSight(s)
			o.Monitor.Show(sight, result)
			c.Display(sight, watch.NewOrder(report.StoredPlan(basis, o.Plan, result), result.Repaired))
		}
		return err
	})
}

// Run runs the controller until ctx ends, which is no error. What a simulation leaves stays on show until then.
func (c *Console) Run(ctx context.Context) error {
	if c.watched != nil {
		_, err := awaitBest(ctx, func() (any, error) { return nil, watch.Run(ctx, c.watched, c.options.Options) })
		if c.End(); err != nil && !errors.Is(err, interrupt.Err) {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// Close lets go of the cluster.
func (c *Console) Close() { c.hangUp() }

// ErrNotReady is the error of a question that comes before the cluster has been read.
var ErrNotReady = errors.New("the cluster has not been read yet")

// Cluster returns the cluster as it was last seen.
func (c *Console) Cluster() (*inspect.Cluster, error) {
	sight := c.Board().Sight
	if sight == nil {
		return nil, ErrNotReady
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.latest == nil || c.latest.Sight != sight {
		c.latest = inspect.New(sight)
	}
	return c.latest, nil
}

// Status is what every page shows.
type Status struct {
	// Kind is "cluster", "simulation" or "snapshot".
	Kind   string `json:"kind"`
	Source string `json:"source"`
	Goal   string `json:"goal"`
	// Time is by the cluster's clock, and Seen is when it was last read.
	Time  time.Time `json:"time"`
	Seen  time.Time `json:"seen,omitzero"`
	Speed float64   `json:"speed,omitempty"`
	// Acts says that approved steps are carried out, and Alone lists the kinds that need no person.
	Acts  bool         `json:"acts"`
	Alone []watch.Kind `json:"alone"`
	Pause *state.Pause `json:"pause"`
	// Closed says why nothing but waking hosts may begin, and Trouble why the latest round made no plan.
	Closed  string `json:"closed"`
	Trouble string `json:"trouble"`
	Ended   bool   `json:"ended"`
	// Faults counts the findings, and Waiting the steps that are proposed.
	Faults  int `json:"faults"`
	Waiting int `json:"waiting"`
	// Work is the order that is approved or runs.
	Work *Work `json:"work"`
}

// Work is how far an order has come.
type Work struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Running bool   `json:"running"`
	// Done and Of count steps, or for a maintenance hosts.
	Done int `json:"done"`
	Of   int `json:"of"`
}

func (c *Console) memory() (state.Memory, error) {
	if c.Folder == "" {
		return state.Memory{}, nil
	}
	return c.Folder.Memory()
}

// Status never fails: what is wrong is its Trouble.
func (c *Console) Status() Status {
	b := c.Board()
	s := Status{
		Kind: "cluster", Goal: string(c.options.Plan.Goal), Time: c.Clock.Now().UTC(), Speed: b.Speed, Acts: c.Acts,
		Alone: append([]watch.Kind{}, b.Alone...), Closed: b.Closed, Trouble: b.Trouble, Ended: b.Ended,
	}
	if c.simulated {
		s.Kind = "simulation"
	} else if c.watched == nil {
		s.Kind = "snapshot"
	}
	if b.Sight != nil {
		s.Source, s.Seen, s.Faults = b.Sight.Source, inspect.At(b.Sight.Time), len(b.Sight.Faults())
	}
	if b.Proposed != nil {
		s.Waiting = b.Proposed.Left()
	}
	memory, err := c.memory()
	if s.Pause = memory.Pause; err != nil {
		s.Trouble = err.Error()
	}
	if o := inspect.NewOrder(cmp.Or(b.Running, b.Approved)); o != nil {
		if s.Work = (&Work{o.ID, o.Kind, b.Running != nil, o.Done, o.Approved}); o.Kind != "plan" {
			p := progressOf(memory.Maintenance)
			s.Work.Of, s.Work.Done = len(p), len(slices.DeleteFunc(p, func(h HostProgress) bool { return h.Phase != state.Back }))
		}
	}
	return s
}

// search runs one question that takes a search, after those that came before it.
func search[T any](ctx context.Context, c *Console, work func(context.Context) (T, error)) (none T, _ error) {
	const patience = 45 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case c.searches <- struct{}{}:
	case <-ctx.Done():
		return none, ErrBusy
	}
	answer, err := interrupt.Await(ctx, func() (T, error) {
		defer func() { <-c.searches }()
		return work(ctx)
	})
	if ctx.Err() != nil {
		return none, ErrBusy
	}
	return answer, err
}

// ErrBusy is the error of a question that could not be answered in time.
var ErrBusy = errors.New("the search did not end in time; try again, or with fewer hosts")
