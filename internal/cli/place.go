package cli

import (
	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
)

func newPlace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "place REQUESTS --hosts FILE",
		Short: "Give each VM a host, with the load spread evenly",
		Long:  placeHelp + policyHelp(place.Policies()),
		Example: `  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv
  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv --policy list,isaps:psi=0.2,best`,
		Args: arguments("REQUESTS"),
	}
	var o app.PlaceOptions
	cmd.Flags().StringVar(&o.Hosts, "hosts", "", "read the hosts from this `file`: id, cpu, memory and, optionally, storage and failure_rate")
	cobra.CheckErr(cmd.MarkFlagRequired("hosts"))
	addSearchFlags(cmd, &o.Search, "placement", report.PlacementFiles)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := settleSearchFlags(cmd, &o.Search); err != nil {
			return err
		}
		o.Requests = args[0]
		return perform(cmd, app.Place, o, sideBySide)
	}
	return cmd
}

const placeHelp = `Give each VM a host, with the load spread evenly, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration), cpu and memory, and
optionally storage, host, user, price and eta. A load is GiB x duration.`
