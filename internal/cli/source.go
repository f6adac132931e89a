package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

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
