package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/app/backtest"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/schedule"
)

type quiet struct{}

func (quiet) Warn(...string)                                   {}
func (quiet) Note(string)                                      {}
func (quiet) Log(string)                                       {}
func (quiet) Progress(string, int, int) func(float64)          { return nil }
func (quiet) CheckOutputs(report.Files, func() []string) error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome runs a use case, and says whether it had a result.
func outcome[O, R any](use func(context.Context, O, Front) (*R, error), options O) func(context.Context, Front) (bool, error) {
	return func(ctx context.Context, front Front) (bool, error) {
		result, err := use(ctx, options, front)
		return result != nil, err
	}
}

// endless generates nothing until it is closed.
type endless chan int

func (e endless) Generate(uint64) (int, error) { return <-e, nil }

func TestInputThatNeverEndsCanBeInterrupted(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer w.Close()
	os.Stdin = r // It is never put back, as the readers that are left behind still use it.
	never := make(endless)
	defer close(never)
	const in = source.Stdin
	search, out := Search{Policies: []string{"best"}}, filepath.Join(t.TempDir(), "out")
	requests := AdmitOptions{Requests: in, Machines: 1, Search: search}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, use := range map[string]func(context.Context, Front) (bool, error){
		"plan":     outcome(Plan, PlanOptions{Snapshot: in}),
		"check":    outcome(Check, CheckOptions{Snapshot: in}),
		"replay":   outcome(Replay, ReplayOptions{Snapshot: in}),
		"simulate": outcome(Simulate, SimulateOptions{Scenario: Scenario{Path: in}}),
		"compare":  outcome(Compare, SimulateOptions{Scenario: Scenario{Path: in}}),
		"rate":     outcome(Rate, RateOptions{Scenario: Scenario{Path: in}}),
		"snapshot": outcome(Snapshot, SnapshotOptions{Source: Source{Name: in}}),
		"apply":    outcome(Apply, ApplyOptions{Plan: in}),
		"admit":    outcome(Admit, requests),
		"fleet":    outcome(SizeFleet, FleetOptions{requests, 1, 2}),
		"place":    outcome(Place, PlaceOptions{Requests: in, Search: search}),
		"schedule": outcome(Schedule, ScheduleOptions{Jobs: Jobs{Path: in}, Search: search}),
		"train":    outcome(Train, TrainOptions{Jobs: Jobs{Path: in}, Out: out}),
		"forecast": outcome(Forecast, ForecastOptions{Trace: in, Options: backtest.Options{Resource: "cpu", Band: 0.5}}),
		"sweep":    outcome(Sweep, SweepOptions{Path: in, Out: out}),
		"generate": outcome(Generate, GenerateOptions[int]{Generator: never}),
	} {
		if hasResult, err := use(ctx, quiet{}); hasResult || !errors.Is(err, interrupt.Err) {
			t.Errorf("%s: has a result: %v, error: %v", name, hasResult, err)
		}
	}
	options := watch.Options{Every: time.Minute, Log: slog.New(slog.NewTextHandler(io.Discard, nil))}
	if err := Watch(ctx, WatchOptions{Source: Source{Name: in}, Options: options}, quiet{}); err != nil {
		t.Errorf("watch: %v", err)
	}
}

// stalling cancels as the second of two policies begins, and holds it up until the test is over.
type stalling struct {
	quiet
	cancel func()
	over   <-chan struct{}
}

func (s stalling) Progress(_ string, job, _ int) func(float64) {
	return func(float64) {
		if job == 1 {
			s.cancel()
			<-s.over
		}
	}
}

func TestAPolicyThatHangsLosesNoOtherPolicysAnswer(t *testing.T) {
	const examples = "../../examples/"
	interrupted := func() (context.Context, Front) {
		ctx, cancel := context.WithCancel(t.Context())
		return ctx, stalling{cancel: cancel, over: t.Context().Done()}
	}
	// On one core the first run is over before the second begins.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, front := interrupted()
	compared, err := Compare(ctx, SimulateOptions{
		Scenario: Scenario{examples + "day-night.yaml", scenario.Options{Seed: 1}}, Policies: []string{"none", "thr-mmt", "lr-mmt", "best"},
	}, front)
	if compared == nil || len(compared.Runs) != 1 || !strings.HasSuffix(fmt.Sprint(err), "cut off in a round: thr-mmt; not started: lr-mmt, best") {
		t.Errorf("compare: got %v, %v", compared, err)
	}
	ctx, front = interrupted()
	scheduled, err := Schedule(ctx, ScheduleOptions{
		Jobs: Jobs{Path: examples + "jobs.csv", Goal: schedule.Slowdown, Window: Window{0, 30}}, Search: Search{Policies: []string{"sjf", "best"}}, Offline: true,
	}, front)
	if scheduled == nil || len(scheduled.Table().Rows) != 1 || !errors.Is(err, interrupt.Err) {
		t.Errorf("schedule: got %v, %v", scheduled, err)
	}
}
