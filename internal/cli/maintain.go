package cli

import (
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

func newMaintain() *cobra.Command {
	cmd := command("maintain SNAPSHOT|SOURCE", "Take every host out of service once, in the fewest waves",
		`  tonnage maintain examples/cluster.yaml
  tonnage maintain site.yaml --hosts pve2,pve3 --run "ssh root@{host} patch-and-reboot" --yes`)
	cmd.Long = cmd.Short + `. Without --yes it only plans them.

With --yes it drains each wave, runs the command for its hosts, waits until they are back,
and lets them take VMs again. It stops at the first failure, and the same command goes on.

` + sourceHelp()
	var o app.MaintainOptions
	o.Plan = plan.DefaultOptions()
	flags := cmd.Flags()
	flags.StringSliceVar(&o.Hosts, "hosts", nil, "only these `hosts`, with commas between (default all)")
	run := addHostWorkFlags(cmd, &o.Settle, &o.Timeout)
	addEffortFlag(cmd, &o.Plan.Effort)
	addSeedFlag(cmd, &o.Plan.Seed)
	addSourceFlags(cmd, &o.Source, &o.Apply.State)
	addActFlags(cmd, &o.Apply, "yes")
	addReportFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if o.Hosts = trimList(o.Hosts); flags.Changed("hosts") && len(o.Hosts) == 0 {
			return fault.Inputf("--hosts is empty")
		}
		o.Command, err = splitCommand(*run)
		return err
	}
	return performs(cmd, app.Maintain, &o, func(m *report.Maintenance) output {
		shown := tabulate(m)
		shown.findings = len(m.Left) > 0
		return shown
	}, &o.Source.Name)
}

// addHostWorkFlags adds those of the work on each host.
func addHostWorkFlags(cmd *cobra.Command, settle, timeout *time.Duration) (run *string) {
	flags := cmd.Flags()
	*settle, *timeout = time.Minute, time.Hour
	run = flags.String("run", "", "the `command` for each host, run without a shell; {host} stands for its id, which is otherwise added")
	flags.Var(durationFlag(settle), "settle", "a host is back once it has answered for this long")
	flags.Var(durationFlag(timeout), "host-timeout", "how long the command may take, and the host after it")
	return run
}

var (
	word   = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// splitCommand splits a command at the spaces outside quotes, and gives no other character a meaning.
func splitCommand(command string) (words []string, err error) {
	if strings.TrimSpace(word.ReplaceAllString(command, "")) != "" {
		return nil, fault.Inputf("--run has a quote that is not closed")
	}
	for _, w := range word.FindAllString(command, -1) {
		if w == "&&" || w == "||" || w == "|" || w == ";" {
			return nil, fault.Inputf("--run is not given to a shell, so %s would be one more argument: put the steps in a script, or quote them for ssh", w)
		}
		words = append(words, quoted.ReplaceAllString(w, "$1$2"))
	}
	return words, nil
}
