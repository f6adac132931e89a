package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
)

func newCordon(lift bool) *cobra.Command {
	o := app.CordonOptions{Lift: lift}
	cmd := command("uncordon SOURCE HOSTS", "Let drained or cordoned hosts take VMs again", "  tonnage uncordon site.yaml pve2,pve3")
	if !lift {
		cmd = command("cordon SOURCE HOSTS", "Keep VMs off some hosts", "  tonnage cordon site.yaml pve2,pve3 --drain")
		cmd.Flags().BoolVar(&o.Drain, "drain", false, "also have every later plan move their VMs away")
	}
	cmd.Long = cmd.Short + ". This is noted in the state folder, for every later snapshot, and changes nothing in the cluster.\n\n" + sourceHelp()
	addSourceFlags(cmd, &o.Source, &o.State)
	addWhyFlag(cmd, &o.Why)
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Source.Name, o.Hosts = args[0], trimList(strings.Split(args[1], ","))
		return perform(cmd, app.Cordon, o, plain[*report.Cordons])
	}
	return cmd
}

func addWhyFlag(cmd *cobra.Command, why *string) {
	cmd.Flags().StringVar(why, "why", "", "give the audit log this `reason`")
}

func newPause(lift bool) *cobra.Command {
	o := app.PauseOptions{Lift: lift}
	cmd := command("resume [SOURCE]", "Let changes be made again", "  tonnage resume site.yaml")
	if !lift {
		cmd = command("pause [SOURCE]", "Keep every command from beginning a step", `  tonnage pause site.yaml --why "the storage is degraded"`)
	}
	cmd.Long = cmd.Short + ". This is noted in the state folder, for apply, watch, maintain and serve.\nWith --state it needs no SOURCE.\n\n" + sourceHelp()
	addSourceFlags(cmd, &o.Source, &o.State)
	addWhyFlag(cmd, &o.Why)
	addJSONFlag(cmd)
	return performs(cmd, app.Pause, &o, plain[*report.Paused], &o.Source.Name)
}
