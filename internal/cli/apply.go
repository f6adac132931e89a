package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/snapshot"
)

// actFlags are the flags of the commands that can change a cluster.
type actFlags struct {
	options apply.Options
	site    *site.Options
}

func addActFlags(cmd *cobra.Command) *actFlags {
	f := &actFlags{options: apply.Options{MoveTimeout: apply.DefaultMoveTimeout}, site: addSiteFlags(cmd)}
	cmd.Flags().IntVar(&f.options.Parallel, "parallel", apply.DefaultParallel, "keep this `number` of moves going at once")
	cmd.Flags().Var(durationFlag(&f.options.MoveTimeout), "move-timeout", "call a move failed if its VM is not on the target by then")
	addStateFlag(cmd, &f.options.State)
	return f
}

func addStateFlag(cmd *cobra.Command, folder *string) {
	cmd.Flags().StringVar(folder, "state", "", "`folder` of what tonnage remembers of this cluster (default under ~/.local/state/tonnage)")
}

// stateFolder returns the folder that was given, or else the site's own.
func stateFolder(given string, s *site.Site) (string, error) {
	if given != "" {
		return given, nil
	}
	folder, err := state.Default(s.Key)
	return string(folder), err
}

// open checks the flags, opens the source and settles its state folder.
func (f *actFlags) open(cmd *cobra.Command, name string) (*site.Site, error) {
	if f.options.Parallel < 1 || f.options.MoveTimeout <= 0 {
		return nil, fault.Inputf("--parallel and --move-timeout must be above 0")
	}
	s, err := openSite(cmd, name, *f.site)
	if err != nil {
		return nil, err
	}
	if f.options.State, err = stateFolder(f.options.State, s); err == nil && f.options.Act {
		err = s.Writable()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply PLAN --to SOURCE",
		Short: "Carry a plan out on a real cluster",
		Long: `Carry a plan out on a real cluster. Without --yes it only says what it would do.

A plan whose cluster has changed is refused, and each move is checked again just
before it starts. If a run is stopped, the same command finishes the rest.

` + sourceHelp,
		Example: `  tonnage apply plan.json --to site.yaml
  tonnage apply plan.json --to site.yaml --yes --parallel 4`,
		Args: arguments("PLAN"),
	}
	f := addActFlags(cmd)
	var to string
	var asJSON bool
	cmd.Flags().StringVar(&to, "to", "", "the `source` that the plan's snapshot was taken from")
	cmd.Flags().BoolVar(&f.options.Act, "yes", false, "really move VMs and switch hosts")
	addJSONFlag(cmd, &asJSON)
	addHTMLFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runApply(cmd, f, args[0], to, asJSON) }
	return cmd
}

func runApply(cmd *cobra.Command, f *actFlags, path, to string, asJSON bool) error {
	p, err := snapshot.ReadPlan(path, nil)
	if err != nil {
		return err
	}
	s, err := f.open(cmd, to)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Writable(); err != nil {
		return err
	}
	f.options.Progress = func(step apply.Step) {
		fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", step, step.Status, step.Cause), ": "))
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	steps, err := apply.Run(ctx, s, p, f.options)
	result := report.Applied{Version: 1, Acted: f.options.Act && steps != nil, Steps: append([]apply.Step{}, steps...)}
	if err != nil {
		result.Error = err.Error()
	}
	if asJSON || steps != nil {
		err = errors.Join(err, show(cmd, asJSON, result, result.Table()))
	}
	if steps != nil {
		err = errors.Join(err, savePage(cmd, result.Page))
	}
	return err
}
