package cli

import (
	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

func newSize() *cobra.Command {
	cmd := command("size SNAPSHOT|SOURCE", "Find how many hosts hold a fleet, and how much room it has left",
		`  tonnage size examples/cluster.yaml --host cpu=64,memory=512 --spare-hosts 1 --growth 20%
  tonnage size rvtools.xlsx --host name=a,cpu=64,memory=512,price=14000 --host name=b,cpu=96,memory=768,price=21000 --html sizing.html
  tonnage size examples/cluster.yaml --vm cpu=4,memory=16`)
	var o app.SizeOptions
	o.Plan, o.History = plan.DefaultOptions(), 2*plan.TrendHistory
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Models, "host", nil, "a `model` of host, as its keys and perhaps a name and a price (repeatable)")
	flags.StringVar(&o.VM, "vm", "", "count how many more VMs of this `size` fit on today's hosts")
	spare := flags.Int("spare-hosts", 0, "this `number` of hosts may fail at once (default the snapshot's rule)")
	flags.Var(shareFlag(&o.Growth), "growth", "leave room for this much more of the same VMs")
	flags.Var(choice(&o.By, "measure", "size", "use"), "by", "count VMs by their configured size (default), or by their measured use")
	flags.Var(durationFlag(&o.History), "history", "how much history to take, where the source has any")
	addEffortFlag(cmd, &o.Plan.Effort)
	addSeedFlag(cmd, &o.Plan.Seed)
	addSourceFlags(cmd, &o.Source, &o.State)
	addReportFlags(cmd)
	cmd.PreRun = func(*cobra.Command, []string) { o.SpareHosts = given(cmd, "spare-hosts", *spare) }
	return performs(cmd, app.Size, &o, tabulate[*report.Purchase], &o.Source.Name)
}
