package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

// sourceHelp explains the SOURCE of every command that has one.
const sourceHelp = `A SOURCE is one of:
  proxmox://HOST[:PORT]        with an API token in ` + site.ProxmoxTokenVariable + `
  qemu+ssh://HOST/system,...   libvirt URIs, with commas between
  FILE.xlsx                    an RVTools workbook, which can only be read
  FILE.yaml                    a site file, which names one of those and adds rules`

func newSnapshot() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot SOURCE",
		Short: "Read a real cluster into a snapshot",
		Long:  "Read a real cluster into a snapshot. Nothing in the cluster is changed.\n\n" + sourceHelp,
		Example: `  tonnage snapshot proxmox://pve.example.org --history 30d --out snapshot.json
  tonnage snapshot qemu+ssh://a/system,qemu+ssh://b/system --site site.yaml --out snapshot.json
  tonnage snapshot rvtools.xlsx --json`,
		Args: arguments("SOURCE"),
	}
	var o app.SnapshotOptions
	var history time.Duration
	addSourceFlags(cmd, &o.Source, &o.State)
	cmd.Flags().Var(durationFlag(&history), "history", "how much history to take, where the source has any (default 7d)")
	addFileFlag(cmd, "out", "write the snapshot to this `file`, as JSON")
	addReportFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Source.Name, o.History = args[0], given(cmd, "history", history)
		return perform(cmd, app.Snapshot, o, func(s *cluster.Snapshot) output {
			stored := func(w io.Writer) error { return snapshot.Write(w, s) }
			return output{
				text: asText(func() report.Table { return report.SnapshotTable(s, flagText(cmd, "out")) }),
				page: func() page.Page { return report.SnapshotPage(s) },
				json: stored, file: stored,
			}
		})
	}
	return cmd
}

func addSourceFlags(cmd *cobra.Command, s *app.Source, state *string) {
	flags := cmd.Flags()
	flags.StringVar(&s.File, "site", "", "add the rules and host settings of this site `file`")
	flags.StringVar(&s.Prometheus, "prometheus", "", "take history from the Prometheus at this `URL`")
	flags.StringVar(&s.CAFile, "ca-file", "", "trust Proxmox's certificate if the CA in this `file` signed it")
	flags.StringVar(&s.Fingerprint, "fingerprint", "", "trust Proxmox's certificate if it has this `SHA-256`")
	flags.BoolVar(&s.RestartContainers, "restart-containers", false, "let containers move, which stops and restarts them")
	flags.StringVar(state, "state", "", "`folder` of what tonnage remembers of this cluster (default under ~/.local/state/tonnage)")
}
