package cli

import (
	"bufio"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/gym"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/printable"
)

func newEnv() *cobra.Command {
	cmd := command("env DECIDER", "Serve Gymnasium's environments to the Python package, over standard input and output",
		"  tonnage env schedule --jobs examples/jobs.csv --envs 64")
	cmd.Hidden, cmd.ValidArgs = true, []string{gym.Schedule, gym.Place, gym.Consolidate}
	o, flags := app.EnvOptions{Simulated: gym.Simulated{Objective: "energy", Penalty: 1}}, cmd.Flags()
	flags.IntVar(&o.Envs, "envs", 1, "the `number` of environments")
	flags.StringVar(&o.Scenario.Path, "scenario", "", "the scenario's `file`, or - for one in the first line of input")
	addScenarioFlags(cmd, &o.Scenario)
	flags.Var(choice(&o.Objective, "objective", "energy", "cost", "carbon"), "objective", "what placement and consolidation want low: energy, cost or carbon")
	flags.Var(numberFlag(&o.Penalty), "penalty", "the cost of a core-hour that is not served, or of a job that is left out")
	flags.StringVar(&o.Jobs.Path, "jobs", "", "schedule the jobs in this `file`")
	flags.StringVar(&o.Requests, "requests", "", "place the requests in this `file` on --hosts")
	addJobFlags(cmd, &o.Jobs)
	flags.IntVar(&o.EpisodeJobs, "episode-jobs", 0, "the largest `number` of the file's jobs in an episode")
	flags.IntVar(&o.Slots, "slots", gym.UsualSlots, "the `number` of jobs that the agent is shown")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in, out := bufio.NewReader(cmd.InOrStdin()), cmd.OutOrStdout()
		if o.Decider = args[0]; o.Scenario.Path == source.Stdin {
			if o.Text, err = in.ReadString('\n'); err != nil {
				return fault.Inputf("--scenario: the input has no first line")
			}
			o.Scenario.Path = ""
		}
		if err := checkEnvFlags(flags, o); err != nil {
			return err
		}
		if escaping, ok := out.(*printable.Writer); ok {
			out = escaping.To
		}
		front := newTerminal(cmd)
		defer front.close()
		return app.Env(cmd.Context(), o, in, out, front)
	}
	return cmd
}

// checkEnvFlags refuses the flags that this kind of environment would ignore.
func checkEnvFlags(flags *pflag.FlagSet, o app.EnvOptions) (err error) {
	ofFiles := []string{"requests", "jobs", "capacity", "hosts", "span", "slack", "window", "episode-jobs"}
	ofScenarios := []string{"set", "usage", "penalty", "objective"}
	kind, idle := "generated jobs", slices.Concat(ofFiles, ofScenarios)
	switch {
	case o.Decider == gym.Place && !o.Simulates():
		kind, idle = "a file of requests", append(ofScenarios, "jobs", "capacity", "span", "slack", "window", "goal", "max-wait", "slots")
	case o.Decider != gym.Schedule:
		kind, idle = "this environment", append(ofFiles, "goal", "max-wait", "slots")
	case o.Simulates():
		kind, idle = "the jobs of a scenario", append(ofFiles, "goal", "max-wait", "objective")
	case o.Jobs.Path != "":
		kind, idle = "a file of jobs", append(ofScenarios, "requests")
	}
	if i := slices.IndexFunc(idle, flags.Changed); i >= 0 {
		err = fault.Inputf("--%s does not apply to %s", idle[i], kind)
	}
	return err
}
