package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/trace"
)

const maxMachines = 100_000

// admitInput holds the flags that say what is asked for and what is on offer.
type admitInput struct {
	machines sizeRange
	fleet    sizeRange
	hosts    string
	prices   trace.RequestOptions
}

func (in *admitInput) addFlags(cmd *cobra.Command) {
	in.prices.Prices = map[string]float64{}
	flags := cmd.Flags()
	flags.Var(&in.machines, "machines", "how many equal machines there are, or a range to try, such as 5..20")
	flags.StringVar(&in.hosts, "hosts", "", "read the hosts from this `file`: id, cpu, memory and, optionally, storage")
	flags.Var(&in.fleet, "fleet", "with --hosts, a range of fleet sizes to try, such as 5..20: the first hosts, repeated as needed")
	flags.Var(pricesFlag(in.prices.Prices), "price", "for missing weights, the price of a core, a GiB or a machine: cpu=4,memory=1,storage=0.1 or capacity=8")
	flags.StringVar(&in.prices.PriceFile, "price-file", "", "for missing weights, a `file` with the price of each type, or of each cpu and memory")
	flags.Var(durationFlag(&in.prices.Per), "price-per", "the time that a price pays for (default 1h with dates, or else one of the file's units)")
	markExclusive(cmd, "machines", "hosts", "fleet")
}

// sizes returns the fleet sizes to try, if the flags ask for that.
func (in *admitInput) sizes() (sizeRange, bool) {
	if in.machines.isRange {
		return in.machines, true
	}
	return in.fleet, in.fleet.to > 0
}

func (in *admitInput) read(cmd *cobra.Command, path string) (*admit.Problem, *trace.RequestFile, error) {
	file, warnings, err := trace.Requests(path, in.prices)
	if err != nil {
		return nil, nil, err
	}
	warn(cmd, warnings...)
	switch {
	case file.Shares && in.machines.to == 0:
		return nil, nil, fault.Inputf("%s gives sizes as shares of a machine: use --machines in place of --hosts, or give it the columns cpu and memory", path)
	case !file.Shares && in.machines.to > 0:
		return nil, nil, fault.Inputf("%s gives sizes in cores, so the machines need sizes too: use --hosts with a file of id,cpu,memory", path)
	}
	switch priced := len(in.prices.Prices) > 0 || in.prices.PriceFile != ""; {
	case file.Priced > 0 && !priced:
		warn(cmd, fmt.Sprintf("%s: %d of %d requests have no weight, and earn their share or cores times their duration; --price sets prices", source.Name(path), file.Priced, len(file.Requests)))
	case file.Priced == 0 && priced:
		warn(cmd, path+": every request has a weight, so the prices are not used")
	}
	problem := &admit.Problem{Requests: file.Requests, Hosts: trace.Machines(in.machines.to)}
	if !file.Shares {
		problem.Hosts, warnings, err = trace.Hosts(in.hosts)
		warn(cmd, warnings...)
	}
	return problem, &file, err
}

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
