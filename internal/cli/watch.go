package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/live/watch"
)

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch SOURCE",
		Short: "Plan for a real cluster round after round",
		Long:  "Plan for a real cluster round after round. Without --apply it only advises, in its log.\n\n" + sourceHelp(),
		Example: `  tonnage watch site.yaml --once
  tonnage watch site.yaml --goal energy --apply --hours 22:00-06:00 --listen 127.0.0.1:9750`,
		Args: arguments("SOURCE"),
	}
	o, flags := app.WatchOptions{Options: watch.Options{Every: 5 * time.Minute}}, cmd.Flags()
	addPlanFlags(cmd, &o.Plan)
	addSourceFlags(cmd, &o.Source, &o.Apply.State)
	addActFlags(cmd, &o.Apply, "apply")
	flags.Var(durationFlag(&o.Every), "every", "time between rounds")
	flags.BoolVar(&o.Once, "once", false, "make one round and stop")
	flags.Var(unitFlag[watch.Hours]{&o.Hours, "span", watch.ParseHours, watch.Hours.String}, "hours", "move VMs and switch hosts only at these local times, such as 22:00-06:00")
	listen := flags.String("listen", "", "serve /metrics and /healthz on this loopback `address`")
	logJSON := flags.Bool("json", false, "log one JSON object a line in place of text")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(settlePlanFlags(cmd, &o.Plan), checkActFlags(o.Apply)); err != nil {
			return err
		}
		o.Source.Name, o.Monitor = args[0], watch.NewMonitor()
		if o.Log = slog.New(slog.NewTextHandler(cmd.OutOrStdout(), nil)); *logJSON {
			o.Log = slog.New(slog.NewJSONHandler(cmd.OutOrStdout(), nil))
		}
		if *listen != "" {
			address, stop, err := o.Monitor.Serve(*listen)
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			defer stop()
			o.Log.Info("listening", "address", address)
		}
		return app.Watch(cmd.Context(), o, newTerminal(cmd))
	}
	return cmd
}
