package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/trace"
)

func newAdmit() *cobra.Command {
	cmd := command("admit REQUESTS (--machines M | --hosts FILE)", "Choose the reservations that earn the most",
		`  tonnage admit examples/bookings.csv --hosts examples/bookings-hosts.csv --time 2s
  tonnage admit examples/bookings-shares.csv --machines 2 --policy fcfs,sawis,best
  tonnage admit examples/bookings-shares.csv --machines 1..5`)
	cmd.Long = cmd.Short + `, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration) and weight, and either
capacity (a share of one of --machines) or cpu and memory (on --hosts), and
optionally gpu, gpu_models, resources.NAME and where.NAME.` + policyHelp(admit.Policies())
	o, flags := app.AdmitOptions{Prices: trace.RequestOptions{Prices: map[string]float64{}}}, cmd.Flags()
	var machines, fleet sizeRange
	flags.Var(&machines, "machines", "how many equal machines there are, or a range to try, such as 5..20")
	flags.StringVar(&o.Hosts, "hosts", "", "read the hosts from this `file`: id, cpu, memory and, optionally, storage, gpus, labels.NAME and more")
	flags.Var(&fleet, "fleet", "with --hosts, a range of fleet sizes to try, such as 5..20: the first hosts, repeated as needed")
	flags.Var(pricesFlag(o.Prices.Prices), "price", "for missing weights, the price of a core, a GiB or a machine: cpu=4,memory=1,storage=0.1 or capacity=8")
	flags.StringVar(&o.Prices.PriceFile, "price-file", "", "for missing weights, a `file` with the price of each type, or of each cpu and memory")
	flags.Var(durationFlag(&o.Prices.Per), "price-per", "the time that a price pays for (default 1h with dates, or else one of the file's units)")
	addOvercommitFlag(cmd, &o.Overcommit)
	markExclusive(cmd, "machines", "hosts", "fleet")
	addSearchFlags(cmd, &o.Search, "admission", report.AdmissionFiles)
	addFileFlag(cmd, "export-lp", "also write the problem to this `file`, in the LP format of general solvers")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Requests, o.Machines, o.ExportLP = args[0], machines.to, flagText(cmd, "export-lp"); machines.isRange {
			fleet = machines
		}
		switch o.Policies = trimList(o.Policies); {
		case o.Machines == 0 && o.Hosts == "":
			return fault.Inputf("--machines or --hosts is missing: say how many equal machines there are, or name a file of hosts")
		case fleet.to == 0:
			return perform(cmd, app.Admit, o, sideBySide)
		case len(o.Policies) > 1 || flagText(cmd, "out") != "" || o.ExportLP != "":
			return fault.Inputf("a range of fleet sizes takes one policy, and no --out or --export-lp: choose a size for those")
		}
		return perform(cmd, app.SizeFleet, app.FleetOptions{AdmitOptions: o, From: fleet.from, To: fleet.to}, tabulate)
	}
	return cmd
}

// maxMachines bounds the memory that a slip of the keyboard can ask for.
const maxMachines = 100_000

// sizeRange is a flag for a number of machines, or a range of them.
type sizeRange struct {
	from, to int
	isRange  bool
}

func (*sizeRange) Type() string   { return "count" }
func (*sizeRange) String() string { return "" }

func (s *sizeRange) Set(text string) error {
	first, last, isRange := strings.Cut(text, "..")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.Atoi(strings.TrimSpace(first))
	to, toErr := strconv.Atoi(strings.TrimSpace(last))
	if cmp.Or(fromErr, toErr) != nil || from < 1 || to < from || to > maxMachines {
		return fmt.Errorf("write a number from 1 to %d, or a rising range such as 5..20", maxMachines)
	}
	*s = sizeRange{from, to, isRange}
	return nil
}

// pricesFlag gathers prices written as cpu=4,memory=1.
type pricesFlag map[string]float64

func (pricesFlag) Type() string   { return "prices" }
func (pricesFlag) String() string { return "" }

func (p pricesFlag) Set(text string) (err error) {
	for part := range strings.SplitSeq(text, ",") {
		name, price, ok := strings.Cut(part, "=")
		if !ok {
			return errors.New("write it like cpu=0.04,memory=0.005; for a file, use --price-file")
		}
		if p[strings.ToLower(strings.TrimSpace(name))], err = units.Number(price); err != nil {
			return err
		}
	}
	return nil
}
