package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/internal/live/watch"
)

// addLoopFlags adds the flags that watch and serve share. The function that it returns
// completes the options, with a log that goes to a writer; call its result when the loop ends.
func addLoopFlags(cmd *cobra.Command, o *app.WatchOptions) (begin func(source string, log io.Writer) (end func(), err error)) {
	flags, settle := cmd.Flags(), addPlanFlags(cmd, &o.Control)
	addSourceFlags(cmd, &o.Source, &o.Apply.State)
	addActFlags(cmd, &o.Apply, "apply")
	flags.Var(durationFlag(&o.Every), "every", "time between rounds (default 5m)")
	flags.Var(unitFlag[calendar.Hours]{&o.Hours, "span", calendar.ParseHours, calendar.Hours.String}, "hours", "move VMs and switch hosts only at these local times, such as 22:00-06:00")
	settleBudget := addBudgetFlag(cmd, &o.Control)
	logJSON := flags.Bool("json", false, "log one JSON object a line in place of text")
	return func(source string, log io.Writer) (func(), error) {
		if err := settle(); err != nil {
			return nil, err
		} else if flags.Changed("every") && (o.Every < time.Second || o.Every > 24*time.Hour) {
			return nil, fault.Inputf("--every must be from 1s to 24h")
		}
		settleBudget()
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		o.Source.Name, o.Monitor, o.Forgive = source, watch.NewMonitor(), hangUps
		if o.Log = slog.New(slog.NewTextHandler(log, nil)); *logJSON {
			o.Log = slog.New(slog.NewJSONHandler(log, nil))
		}
		return func() { signal.Stop(hangUps) }, nil
	}
}

func newWatch() *cobra.Command {
	cmd := command("watch SOURCE", "Run the controller on a cluster, round after round",
		`  tonnage watch sim:examples/day-night.yaml --once
  tonnage watch site.yaml --once
  tonnage watch site.yaml --goal energy --apply --hours 22:00-06:00 --listen 127.0.0.1:9750`)
	cmd.Long = cmd.Short + ". Without --apply it only advises, in its log.\n\n" + sourceHelp()
	var o app.WatchOptions
	begin := addLoopFlags(cmd, &o)
	cmd.Flags().BoolVar(&o.Once, "once", false, "make one round and stop")
	listen := cmd.Flags().String("listen", "", "serve /metrics and /healthz on this loopback `address`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		end, err := begin(args[0], cmd.OutOrStdout())
		if err != nil {
			return err
		}
		defer end()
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
