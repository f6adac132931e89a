package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

const defaultPool = "cpu=20,memory=20,storage=20"

// jobInput holds the flags that say which jobs run, on what, and to what end.
type jobInput struct {
	capacity       capacityFlag
	hosts, goal    string
	maxWait        time.Duration
	options        trace.JobOptions
	window, except windowFlag
}

func (in *jobInput) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&in.capacity, "capacity", "the size of one pool; what is left out has no limit (default an SWF header's, or else "+defaultPool+")")
	flags.StringVar(&in.hosts, "hosts", "", "read the hosts, in place of a pool, from this `file`: id, cpu, memory and, optionally, storage")
	in.goal = string(schedule.Slowdown)
	flags.Var(choice(&in.goal, "goal", schedule.Slowdown, schedule.Deadlines), "goal", "slowdown runs every job; deadlines drops those that can no longer finish in time")
	flags.Var(durationFlag(&in.maxWait), "max-wait", "give a job a reservation once it has waited this long")
	flags.Var(numberFlag(&in.options.Slack), "slack", "give each job without a deadline this many times its expected run time to finish")
	flags.Var(&in.window, "window", "take only COUNT jobs, in order of submission, from the 0-based index FIRST")
	markExclusive(cmd, "capacity", "hosts")
}

func (in *jobInput) read(cmd *cobra.Command, path string) (*schedule.Problem, *trace.JobFile, error) {
	for name, zero := range map[string]bool{"max-wait": in.maxWait == 0, "slack": in.options.Slack == 0} {
		if zero && cmd.Flags().Changed(name) {
			return nil, nil, fault.Inputf("--max-wait and --slack must be above 0: leave one out to do without it")
		}
	}
	file, warnings, err := trace.Jobs(path, in.options)
	if err != nil {
		return nil, nil, err
	}
	warn(cmd, warnings...)
	p := &schedule.Problem{Goal: schedule.Goal(in.goal), MaxWait: in.maxWait, Bounded: file.Log}
	if p.Jobs, err = in.choose(cmd, &file); err != nil {
		return nil, nil, err
	}
	if p.Hosts, err = in.readHosts(cmd, &file, p.Jobs); err != nil {
		return nil, nil, err
	}
	if p.Goal == schedule.Deadlines && !slices.ContainsFunc(p.Jobs, func(j workload.Job) bool { return j.Deadline > 0 }) {
		return nil, nil, fault.Inputf("no job in %s has a deadline: add the column deadline, or derive them with --slack", path)
	}
	return p, &file, p.Validate()
}

func (in *jobInput) choose(cmd *cobra.Command, file *trace.JobFile) ([]workload.Job, error) {
	w, flag := in.window, "--window"
	if in.except.count > 0 {
		w, flag = in.except, "--except"
	}
	if w.count == 0 {
		return file.Jobs, nil
	}
	inside, outside, err := file.Window(w.first, w.count)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if len(inside) < w.count {
		warn(cmd, fmt.Sprintf("%s: only %d jobs are left from index %d", flag, len(inside), w.first))
	}
	if in.except.count > 0 {
		return outside, nil
	}
	return inside, nil
}

// readHosts takes the memory out of the jobs if the pool sets no limit to it.
func (in *jobInput) readHosts(cmd *cobra.Command, file *trace.JobFile, jobs []workload.Job) ([]cluster.Host, error) {
	if in.hosts != "" {
		hosts, warnings, err := trace.Hosts(in.hosts)
		warn(cmd, warnings...)
		return hosts, err
	}
	pool := cmp.Or(in.capacity, capacityFlag(file.Capacity))
	if pool == (capacityFlag{}) {
		note(cmd, "the pool is %s; --capacity or --hosts sets another", defaultPool)
		if err := pool.Set(defaultPool); err != nil {
			return nil, err
		}
	}
	if pool[cluster.Memory] == 0 {
		for i := range jobs {
			jobs[i].Size[cluster.Memory] = 0
		}
	}
	return []cluster.Host{{ID: "pool", Size: cluster.Resources(pool)}}, nil
}

// capacityFlag is a size written as cpu=20,memory=64GiB.
type capacityFlag cluster.Resources

func (*capacityFlag) Type() string   { return "sizes" }
func (*capacityFlag) String() string { return "" }

func (c *capacityFlag) Set(text string) (err error) {
	for part := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(part, "=")
		resource, parse := cluster.CPU, units.Bytes
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "cpu":
			parse = units.Cores
		case "memory":
			resource = cluster.Memory
		case "storage":
			resource = cluster.Storage
		default:
			return errors.New("write it like cpu=128 or cpu=20,memory=64GiB,storage=1TiB")
		}
		if c[resource], err = parse(amount); err != nil {
			return err
		}
		if c[resource] == 0 {
			return fmt.Errorf("the %s must be above 0", resource)
		}
	}
	if c[cluster.CPU] == 0 {
		return errors.New("give the cpu too, as in cpu=128")
	}
	return nil
}

// windowFlag is a run of jobs written as FIRST:COUNT.
type windowFlag struct{ first, count int }

func (*windowFlag) Type() string   { return "FIRST:COUNT" }
func (*windowFlag) String() string { return "" }

func (w *windowFlag) Set(text string) error {
	before, after, _ := strings.Cut(text, ":")
	first, firstErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	if cmp.Or(firstErr, countErr) != nil || first < 0 || count < 1 {
		return errors.New("write the first index, from 0, and a count above 0, as in 2000:1024")
	}
	*w = windowFlag{first, count}
	return nil
}
