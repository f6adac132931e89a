package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/console"
	"github.com/tonnage/tonnage/internal/live/watch"
)

func newServe() *cobra.Command {
	cmd := command("serve SOURCE|SNAPSHOT", "Run the controller with a web console, where plans are approved",
		`  tonnage serve sim:examples/fleet.yaml --apply --approve all --speed 600
  tonnage serve examples/cluster.yaml
  tonnage serve site.yaml --apply --users users.yaml`)
	cmd.Long = cmd.Short + `. It prints its address.
Without --apply it only advises. With it, a step is made once a person or the site file has approved it.

` + sourceHelp()
	var o app.ServeOptions
	var web console.Options
	flags, begin, run := cmd.Flags(), addLoopFlags(cmd, &o.WatchOptions), addHostWorkFlags(cmd, &o.Settle, &o.Timeout)
	flags.StringVar(&web.Listen, "listen", "127.0.0.1:9750", "the `address` of the console; any but loopback needs TLS")
	flags.StringVar(&web.CertFile, "tls-cert", "", "serve TLS with the certificates in this PEM `file`")
	flags.StringVar(&web.KeyFile, "tls-key", "", "the PEM `file` of that certificate's key")
	flags.StringVar(&web.URL, "url", "", "the https `URL` at which people find the console, if a proxy stands in front")
	flags.StringVar(&web.Users, "users", "", "let in those of this `file`, which tonnage user writes (default one approver, whose token is printed)")
	flags.Var(unitFlag[[]watch.Kind]{&o.Approve, "kinds", watch.ParseKinds, func([]watch.Kind) string { return "" }}, "approve",
		"kinds of step that need no person: power_on, repair, move, power_off, all or none (default the site file's, or none)")
	flags.Var(numberFlag(&o.Speed), "speed", "run a simulation's clock this many times faster than the wall's (default 60)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		end, err := begin(args[0], cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		defer end()
		if o.Command, err = splitCommand(*run); err != nil {
			return err
		}
		web.Log = o.Log
		server, err := console.Listen(web)
		if err != nil {
			return err
		}
		defer server.Close()
		c, err := app.OpenConsole(cmd.Context(), o, newTerminal(cmd))
		if err != nil {
			return err
		}
		defer c.Close()
		fmt.Fprintln(cmd.OutOrStdout(), server.FirstLogin())
		return server.Serve(cmd.Context(), c, o.Monitor.Handler())
	}
	return cmd
}
