package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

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
	options := addSiteFlags(cmd)
	var history time.Duration
	var asJSON bool
	var folder, out string
	addStateFlag(cmd, &folder)
	cmd.Flags().Var(durationFlag(&history), "history", "how much history to take, where the source has any (default 7d)")
	addFileFlag(cmd, &out, "out", "write the snapshot to this `file`, as JSON")
	addJSONFlag(cmd, &asJSON)
	addHTMLFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := openSite(cmd, args[0], *options)
		if err != nil {
			return err
		}
		defer source.Close()
		if !cmd.Flags().Changed("history") {
			history = source.History()
		}
		if folder, err = stateFolder(folder, source); err != nil {
			return err
		}
		s, err := apply.Remember(source, folder).Snapshot(cmd.Context(), history)
		if err != nil {
			return err
		}
		warn(cmd, s.Warnings...)
		write := func(w io.Writer) error { return snapshot.Write(w, s) }
		if err := saveFile(cmd, "out", write); err != nil {
			return err
		}
		if err := savePage(cmd, func() page.Page { return report.SnapshotPage(s) }); err != nil {
			return err
		}
		if asJSON {
			return write(cmd.OutOrStdout())
		}
		return report.SnapshotTable(s, out).Write(cmd.OutOrStdout())
	}
	return cmd
}

func readSnapshot(cmd *cobra.Command, path string) (*cluster.Snapshot, error) {
	s, warnings, err := snapshot.Read(path)
	if err == nil {
		warn(cmd, warnings...)
	}
	return s, withMixUp(err, path, snapshotFile.name)
}
