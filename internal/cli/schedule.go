package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
)

func newSchedule() *cobra.Command {
	cmd := command("schedule JOBS", "Decide when each batch job starts",
		`  tonnage schedule examples/jobs.csv --capacity cpu=20,memory=20,storage=20
  tonnage schedule examples/jobs.csv --goal deadlines --policy edf,sjf,best
  tonnage schedule examples/jobs.csv --offline --time 5s`)
	cmd.Long = cmd.Short + `, and report slowdown, waits and missed deadlines.

JOBS is an SWF log, the output of Slurm's sacct, or a table with the columns id,
submit, runtime and cpu and, optionally, memory, storage, deadline, expected and set.
With --hosts, it may also have nodes, gpu, gpu_models, resources.NAME and where.NAME.` + policyHelp(schedule.Policies())
	var o app.ScheduleOptions
	addJobFlags(cmd, &o.Jobs)
	addSearchFlags(cmd, &o.Search, "scheduling", report.ScheduleFiles)
	cmd.Flags().StringVar(&o.Model, "model", "", "use the model in this `file`, from tonnage train")
	cmd.Flags().BoolVar(&o.Offline, "offline", false, "let best and drltc know every job beforehand; --time and --effort limit the search of best")
	cmd.PreRun = func(*cobra.Command, []string) {
		if o.Policies = trimList(o.Policies); o.Model != "" && !cmd.Flags().Changed("policy") {
			o.Policies = nil
		}
	}
	return performs(cmd, app.Schedule, &o, sideBySide, &o.Path)
}

// addJobFlags adds the flags that say which jobs run, on what, and to what end.
func addJobFlags(cmd *cobra.Command, o *app.Jobs) {
	o.Goal = schedule.Slowdown
	flags := cmd.Flags()
	flags.Var((*capacityFlag)(&o.Capacity), "capacity", "the size of one pool; memory or storage that is left out has no limit (default an SWF header's, or for a table "+app.DefaultPool+")")
	flags.StringVar(&o.Hosts, "hosts", "", "read the hosts, in place of a pool, from this `file`: id, cpu, memory and, optionally, storage")
	flags.BoolVar(&o.Span, "span", false, "let the cores of a table's jobs lie on several hosts, as those of a log may")
	flags.Var(choice((*string)(&o.Goal), "goal", schedule.Slowdown, schedule.Deadlines), "goal", "slowdown runs every job; deadlines drops those that can no longer finish in time")
	flags.Var(durationFlag(&o.MaxWait), "max-wait", "give a job a reservation once it has waited this long")
	flags.Var(numberFlag(&o.Slack), "slack", "give each job without a deadline this many times its expected run time to finish")
	flags.Var((*windowFlag)(&o.Window), "window", "take only COUNT jobs, in order of submission, from the 0-based index FIRST")
	markExclusive(cmd, "capacity", "hosts")
}

// capacityFlag is a size written as cpu=20,memory=64GiB.
type capacityFlag app.Pool

func (*capacityFlag) Type() string   { return "sizes" }
func (*capacityFlag) String() string { return "" }

func (c *capacityFlag) Set(text string) (err error) {
	for part := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(part, "=")
		size, parse := &c.Size[cluster.CPU], units.Cores
		switch name = strings.ToLower(strings.TrimSpace(name)); name {
		case "cpu":
		case "memory":
			size, parse = &c.Size[cluster.Memory], units.Memory
		case "storage":
			size, parse = &c.Size[cluster.Storage], units.Bytes
		case "gpu", "gpus":
			size = &c.GPUs // in millionths, as cores are
		default:
			return errors.New("write it like cpu=128 or cpu=20,memory=64GiB,storage=1TiB,gpu=8")
		}
		if *size, err = parse(amount); err != nil {
			return err
		}
		if *size == 0 {
			return fmt.Errorf("the %s must be above 0", name)
		}
	}
	if c.Size[cluster.CPU] == 0 {
		return errors.New("give the cpu too, as in cpu=128")
	}
	return nil
}

// windowFlag is a run of jobs written as FIRST:COUNT.
type windowFlag app.Window

func (*windowFlag) Type() string   { return "FIRST:COUNT" }
func (*windowFlag) String() string { return "" }

func (w *windowFlag) Set(text string) error {
	before, after, _ := strings.Cut(text, ":")
	first, firstErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	if cmp.Or(firstErr, countErr) != nil || first < 0 || count < 1 {
		return errors.New("write the first index, from 0, and a count above 0, as in 2000:1024")
	}
	*w = windowFlag{First: first, Count: count}
	return nil
}
