package cli

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/watch"
)

type watchFlags struct {
	options watch.Options
	plan    *planFlags
	act     *actFlags
	listen  string
	json    bool
}

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch SOURCE",
		Short: "Plan for a real cluster round after round",
		Long:  "Plan for a real cluster round after round. Without --apply it only advises, in its log.\n\n" + sourceHelp,
		Example: `  tonnage watch site.yaml --once
  tonnage watch site.yaml --goal energy --apply --hours 22:00-06:00 --listen 127.0.0.1:9750`,
		Args: arguments("SOURCE"),
	}
	f := &watchFlags{options: watch.Options{Every: 5 * time.Minute}, plan: addPlanFlags(cmd), act: addActFlags(cmd)}
	flags := cmd.Flags()
	flags.Var(durationFlag(&f.options.Every), "every", "time between rounds")
	flags.BoolVar(&f.options.Once, "once", false, "make one round and stop")
	flags.BoolVar(&f.act.options.Act, "apply", false, "really move VMs and switch hosts")
	flags.Var(unitFlag[watch.Hours]{&f.options.Hours, "span", watch.ParseHours, watch.Hours.String}, "hours", "move VMs and switch hosts only at these local times, such as 22:00-06:00")
	flags.StringVar(&f.listen, "listen", "", "serve /metrics and /healthz on this loopback `address`")
	flags.BoolVar(&f.json, "json", false, "log one JSON object a line in place of text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) }
	return cmd
}

func (f *watchFlags) run(cmd *cobra.Command, name string) error {
	if err := f.plan.prepare(cmd); err != nil {
		return err
	}
	o := f.options
	if o.Every < time.Second || o.Every > 24*time.Hour {
		return fault.Inputf("--every must be from 1s to 24h")
	}
	s, err := f.act.open(cmd, name)
	if err != nil {
		return err
	}
	defer s.Close()
	o.Plan, o.Apply, o.Seed, o.Monitor = f.plan.options, f.act.options, s.History(), watch.NewMonitor()
	if o.Log = slog.New(slog.NewTextHandler(cmd.OutOrStdout(), nil)); f.json {
		o.Log = slog.New(slog.NewJSONHandler(cmd.OutOrStdout(), nil))
	}
	if f.listen != "" {
		address, stop, err := o.Monitor.Serve(f.listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer stop()
		o.Log.Info("listening", "address", address)
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	return watch.Run(ctx, s, o)
}
