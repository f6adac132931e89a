package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

// sourceHelp explains the SOURCE of every command that has one.
func sourceHelp() string {
	help := "A SOURCE is one of:\n"
	for _, d := range append(driver.All(), driver.Driver{Form: "FILE.yaml", Summary: "a site file, which names a cluster and adds rules"}) {
		help += fmt.Sprintf("  %-28s %s\n", d.Form, d.Summary)
	}
	return help + "'tonnage drivers' says what each can do."
}

func newDrivers() *cobra.Command {
	cmd := command("drivers", "List the kinds of cluster, and what tonnage can do on each", "  tonnage drivers --json")
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		table := report.Table{Header: []string{"Driver", "SOURCE", "Can"}, Notes: []string{"A site file can add power, by commands, and history, from Prometheus."}}
		for _, d := range driver.All() {
			can := "read"
			for _, c := range d.Can {
				can += ", " + string(c)
			}
			table.Rows = append(table.Rows, []string{d.Name, d.Form, can})
		}
		return output{text: table.Write, json: asJSON(map[string]any{"drivers": driver.All()})}.write(cmd)
	}
	return cmd
}

func newSnapshot() *cobra.Command {
	cmd := command("snapshot SOURCE", "Read a real cluster into a snapshot",
		`  tonnage snapshot proxmox://pve.example.org --history 30d --out snapshot.json
  tonnage snapshot qemu+ssh://a/system,qemu+ssh://b/system --site site.yaml --out snapshot.json
  tonnage snapshot rvtools.xlsx --json`)
	cmd.Long = cmd.Short + ". Nothing in the cluster is changed.\n\n" + sourceHelp()
	var o app.SnapshotOptions
	var history time.Duration
	addSourceFlags(cmd, &o.Source, &o.State)
	cmd.Flags().Var(durationFlag(&history), "history", "how much history to take, where the source has any (default 7d)")
	addFileFlag(cmd, "out", "write the snapshot to this `file`, as JSON")
	addReportFlags(cmd)
	cmd.PreRun = func(*cobra.Command, []string) { o.History = given(cmd, "history", history) }
	return performs(cmd, app.Snapshot, &o, func(s *cluster.Snapshot) output {
		stored := func(w io.Writer) error { return snapshot.Write(w, s) }
		text := asText(func() report.Table { return report.SnapshotTable(s, flagText(cmd, "out")) })
		return output{text: text, json: stored, file: stored, page: func() page.Page { return report.SnapshotPage(s) }}
	}, &o.Source.Name)
}

func addSourceFlags(cmd *cobra.Command, s *app.Source, state *string) {
	flags := cmd.Flags()
	s.Seed = 1 // as in simulate
	flags.StringVar(&s.File, "site", "", "add the rules and host settings of this site `file`")
	flags.StringVar(&s.Prometheus, "prometheus", "", "take history from the Prometheus at this `URL`")
	flags.StringVar(&s.CAFile, "ca-file", "", "trust the server's certificate if the CA in this `file` signed it")
	flags.StringVar(&s.Fingerprint, "fingerprint", "", "trust the server's certificate if it has this `SHA-256`")
	flags.BoolVar(&s.RestartContainers, "restart-containers", false, "let containers move, which stops and restarts them")
	flags.StringVar(state, "state", "", "`folder` of what tonnage remembers of this cluster (default under ~/.local/state/tonnage)")
}

func newApply() *cobra.Command {
	cmd := command("apply PLAN --to SOURCE", "Carry a plan out on a real cluster",
		`  tonnage apply plan.json --to site.yaml
  tonnage apply plan.json --to site.yaml --yes --parallel 4`)
	cmd.Long = cmd.Short + `. Without --yes it only says what it would do.

Steps that are no longer safe are refused, and each move is checked again just
before it starts. If a run is stopped, the same command finishes the rest.

` + sourceHelp()
	var o app.ApplyOptions
	addSourceFlags(cmd, &o.Source, &o.State)
	addActFlags(cmd, &o.Options, "yes")
	cmd.Flags().StringVar(&o.Source.Name, "to", "", "the `source` that the plan's snapshot was taken from")
	addJSONFlag(cmd)
	addFileFlag(cmd, "html", "also write a report of the steps to this `file`")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return performs(cmd, app.Apply, &o, func(a *report.Applied) output {
		if len(a.Steps) == 0 && a.Error != "" { // The error says it all.
			return output{text: silence, json: asJSON(a)}
		}
		return tabulate(a)
	}, &o.Plan)
}

// addActFlags adds the flags of a command that changes a cluster, once the flag named consent is given.
func addActFlags(cmd *cobra.Command, o *apply.Options, consent string) {
	o.MoveTimeout = apply.DefaultMoveTimeout
	cmd.Flags().BoolVar(&o.Act, consent, false, "really move VMs and switch hosts")
	cmd.Flags().IntVar(&o.Parallel, "parallel", 0, "keep this `number` of moves going at once (default 2)")
	cmd.Flags().Var(durationFlag(&o.MoveTimeout), "move-timeout", "call a move failed if its VM is not on the target by then")
}

// addBudgetFlag adds the flag of a loop's budget. The function that it returns notes whether it was given.
func addBudgetFlag(cmd *cobra.Command, c *app.Control) (settle func()) {
	moves := cmd.Flags().Int("moves-per-hour", 0, "make at most this `number` of moves an hour; 0 for any (default a twentieth of the VMs, and at least 30)")
	return func() { c.MovesPerHour = given(cmd, "moves-per-hour", *moves) }
}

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
