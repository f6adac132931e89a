package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/study"
	"github.com/tonnage/tonnage/workload"
)

func newInit() *cobra.Command {
	cmd := command("init [DIR]", "Write a commented scenario, or a published study, to start from",
		`  tonnage init
  tonnage init study --examples
  tonnage init --list
  tonnage init paper --study planetlab --trace workload/planetlab`)
	cmd.Long = cmd.Short + `, in DIR or the current
folder. No file is ever overwritten.`
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	var o app.InitOptions
	cmd.Flags().BoolVar(&o.Examples, "examples", false, "write examples/ instead, with the sample files of the help and the manual")
	cmd.Flags().StringVar(&o.Study, "study", "", "write the files of the published study with this `name` instead")
	cmd.Flags().StringVar(&o.Trace, "trace", "", "the `path` of the data that the study needs")
	list := cmd.Flags().Bool("list", false, "list the studies, and write nothing")
	addJSONFlag(cmd)
	write := performs(cmd, app.Init, &o, func(s *app.Starter) output {
		return output{text: report.Table{Title: strings.Join(s.Files, "\n"), Notes: nextSteps(s, o.Folder)}.Write, json: asJSON(s)}
	}, &o.Folder).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch chosen := cmd.Flags().Changed("study"); {
		case chosen && (o.Examples || *list) || o.Examples && *list:
			return fault.Inputf("choose one of --examples, --list and --study")
		case o.Study == "" && (chosen || o.Trace != ""):
			return fault.Inputf("name a study with --study; tonnage init --list shows them")
		case *list:
			return output{text: studiesTable().Write, json: asJSON(map[string]any{"studies": study.All()})}.write(cmd)
		}
		return write(cmd, args)
	}
	return cmd
}

func nextSteps(s *app.Starter, folder string) []string {
	lines := []string{"These files are ready. Next, run:"}
	if s.Study == nil {
		return append(lines, "  tonnage compare "+shellWord(s.Scenario), "For published experiments that are ready to run, see tonnage init --list.")
	}
	if filepath.Clean(folder) != "." {
		lines = append(lines, "  cd "+shellWord(folder))
	}
	for _, command := range s.Study.Commands {
		lines = append(lines, "  "+command)
	}
	lines = append(lines, "", "The paper is "+s.Study.Paper+". This departs from it:")
	for _, departure := range s.Study.Departures {
		lines = append(lines, "- "+departure)
	}
	return lines
}

func studiesTable() report.Table {
	t := report.Table{Header: []string{"Study", "What it is", "Paper"}, Notes: []string{"tonnage init DIR --study NAME writes one. These also need --trace:"}}
	for _, s := range study.All() {
		authors, _, _ := strings.Cut(s.Paper, `, "`)
		if t.Rows = append(t.Rows, []string{s.Name, s.Summary, authors}); s.Trace != "" {
			t.Notes = append(t.Notes, "  "+s.Name+": "+s.Trace)
		}
	}
	return t
}

// shellWord quotes a path, where it must, so that it can be pasted into a shell.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"`$&|;<>()[]{}*?!#~") {
		return path
	}
	return fmt.Sprintf("'%s'", strings.ReplaceAll(path, "'", `'\''`))
}

func newGenerate() *cobra.Command {
	return group("generate", "Write seeded tasks, jobs or usage as CSV",
		"  tonnage generate usage --vms 200 --out usage.csv",
		newGenerateTasks(), newGenerateJobs(), newGenerateUsage())
}

func newGenerateJobs() *cobra.Command {
	cmd := command("jobs", "Write sets of jobs with deadlines, for a pool of cpu=20,memory=20,storage=20",
		"  tonnage generate jobs --count 20000 --logs 0 --out jobs.csv")
	mix := workload.JobMix{Logs: 0.25}
	cmd.Flags().IntVar(&mix.Jobs, "count", 10_000, "`number` of jobs")
	cmd.Flags().Var(shareFlag(&mix.Logs), "logs", "share of the jobs in sets like the log of an HPC machine")
	return generator(cmd, &mix, report.JobsCSV)
}

func newGenerateTasks() *cobra.Command {
	cmd := command("tasks", "Write tasks that arrive at random",
		"  tonnage generate tasks --count 5000 --gap 2s --cores 1,1,2,4 --out tasks.csv")
	mix := workload.TaskMix{Gap: time.Second, Length: 60_000, Distribution: workload.Exponential}
	flags := cmd.Flags()
	flags.IntVar(&mix.Count, "count", 1000, "`number` of tasks")
	flags.Var(durationFlag(&mix.Gap), "gap", "mean time between arrivals; with 0, all arrive at the start")
	flags.Var(numberFlag(&mix.Length), "length", "mean work for each core, in millions of instructions")
	flags.Var(choice((*string)(&mix.Distribution), "distribution", workload.Exponential, workload.Uniform, workload.Fixed),
		"distribution", "spread of the lengths: exponential, uniform or fixed")
	flags.IntSliceVar(&mix.Cores, "cores", []int{1}, "`sizes` to draw from; repeat one to make it likelier")
	cmd.Flag("cores").DefValue = "1"
	return generator(cmd, &mix, report.TasksCSV)
}

func newGenerateUsage() *cobra.Command {
	cmd := command("usage", "Write the demand of VMs that are busy by day and quiet by night",
		"  tonnage generate usage --vms 200 --duration 7d --memory 60% --out usage.csv")
	pattern := workload.DefaultDayNight()
	flags := cmd.Flags()
	flags.IntVar(&pattern.VMs, "vms", pattern.VMs, "`number` of VMs")
	flags.Var(durationFlag(&pattern.Duration), "duration", "time covered")
	flags.Var(durationFlag(&pattern.Step), "step", "time between samples")
	flags.Var(shareFlag(&pattern.Mean), "mean", "mean share of its CPU that a VM uses on a weekday")
	flags.Var(shareFlag(&pattern.Swing), "swing", "how far day and night lie from a VM's mean, as a part of it")
	flags.Var(shareFlag(&pattern.Noise), "noise", "standard deviation around the daily curve, as a part of it")
	flags.Var(numberFlag(&pattern.Bursts), "bursts", "jumps in a VM's demand a day")
	flags.Var(shareFlag(&pattern.Memory), "memory", "mean share of its memory that a VM uses; with 0, no memory column")
	return generator(cmd, &pattern, report.UsageCSV)
}

// generator completes a command that makes data from a seed and writes it out.
func generator[T any](cmd *cobra.Command, from app.Generator[T], write func(io.Writer, T) error) *cobra.Command {
	o := app.GenerateOptions[T]{Generator: from}
	addSeedFlag(cmd, &o.Seed)
	addFileFlag(cmd, "out", "write to this `file` in place of standard output")
	return performs(cmd, app.Generate, &o, func(data *T) output {
		table := func(w io.Writer) error { return write(w, *data) }
		if flagText(cmd, "out") == "" {
			return output{text: table}
		}
		return output{text: silence, file: table}
	})
}
