package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

// priceList gives what a request pays for one period.
type priceList struct {
	file   string
	listed map[offer]float64
	unit   map[string]float64
}

// offer is what a row of a price file is for: a type, or else a size.
type offer struct {
	kind        string
	cpu, memory int64
}

func newPriceList(options RequestOptions) (*priceList, []string, error) {
	for _, name := range slices.Sorted(maps.Keys(options.Prices)) {
		if !slices.Contains([]string{"cpu", "memory", "storage", "capacity"}, name) {
			return nil, nil, fault.Inputf("a price is for cpu, memory, storage or capacity, not %.60q", name)
		}
		if price := options.Prices[name]; !(price >= 0 && price <= maxWeight) {
			return nil, nil, fault.Inputf("the price of %s must be from 0 to %g", name, maxWeight)
		}
	}
	if options.Per < 0 {
		return nil, nil, fault.Inputf("the time that a price pays for cannot be negative")
	}
	list := &priceList{file: options.PriceFile, unit: options.Prices}
	if list.file != "" {
		warnings, err := list.readFile()
		return list, warnings, err
	}
	if len(list.unit) == 0 {
		list.unit = map[string]float64{"cpu": 1, "capacity": 1}
	}
	return list, nil, nil
}

func (p *priceList) readFile() ([]string, error) {
	const price, kind, cpu, memory = 0, 1, 2, 3
	r, err := table.Open(p.file, table.Column{Name: "price", Required: true}, typeColumn, cpuColumn, memoryColumn)
	if err != nil {
		return nil, err
	}
	p.listed = map[offer]float64{}
	for r.Next() {
		amount := readUpTo(r, price, maxWeight)
		var key offer
		switch {
		case !r.Empty(cpu):
			key = offer{cpu: r.Cores(cpu), memory: r.Memory(memory)}
		case r.Empty(kind):
			r.Fail(price, "give the price a type, or cpu and memory")
		}
		if !r.Empty(kind) {
			// Types may share a size, and a request of that size alone pays the first's price.
			if _, taken := p.listed[key]; !taken && !r.Empty(cpu) {
				p.listed[key] = amount
			}
			key = offer{kind: strings.ToLower(r.Text(kind))}
		}
		if earlier, ok := p.listed[key]; ok && earlier != amount {
			r.Fail(price, "a row above gives the same type or size the price %g", earlier)
		}
		p.listed[key] = amount
	}
	return r.Ignored(), r.Err()
}

func (p *priceList) of(size cluster.Resources, kind string, shares bool) (float64, error) {
	if price, ok := p.listed[offer{kind: strings.ToLower(kind)}]; ok && kind != "" {
		return price, nil
	}
	cpu, memory := size[cluster.CPU], size[cluster.Memory]
	if price, ok := p.listed[offer{cpu: cpu, memory: memory}]; ok && !shares {
		return price, nil
	}
	machine, byMachine := p.unit["capacity"]
	switch {
	case len(p.unit) == 0 && (kind != "" || shares):
		return 0, fmt.Errorf("there is no weight, and %s has no price for the type %.60q", p.file, kind)
	case len(p.unit) == 0:
		return 0, fmt.Errorf("there is no weight, and %s has no price for %s with %s", p.file, cluster.CPU.Format(cpu), cluster.Memory.Format(memory))
	case shares && !byMachine:
		return 0, errors.New("there is no weight, and sizes are shares: give a price for capacity")
	case shares:
		return machine * float64(cpu) / float64(WholeMachine), nil
	case byMachine && len(p.unit) == 1:
		return 0, errors.New("there is no weight, and sizes are not shares: give a price for cpu, memory or storage")
	}
	// The conversions keep each product from being fused, so every machine agrees.
	cost := func(name string, amount, unit int64) float64 {
		return float64(p.unit[name] * (float64(amount) / float64(unit)))
	}
	return cost("cpu", cpu, cluster.Core) + cost("memory", memory, cluster.GiB) + cost("storage", size[cluster.Storage], cluster.GiB), nil
}

// addUnweighted adds a request with its price for a weight, until fillWeights.
func (f *requestRows) addUnweighted(request workload.Request, kind string) (err error) {
	request.Weight, err = f.prices.of(request.Size, kind, f.Shares)
	f.rated = append(f.rated, int32(len(f.Requests)))
	f.Requests = append(f.Requests, request)
	return err
}

// fillWeights turns prices into weights, once the file's unit of time is known.
func (f *requestRows) fillWeights(per time.Duration) error {
	switch {
	case f.ticks && per%time.Second != 0:
		return errors.New("its times are bare whole numbers, so a price must pay for a whole number of them")
	case f.ticks:
		per /= time.Second
	case f.Clock.Zone != nil:
		per = cmp.Or(per, time.Hour)
	}
	per = cmp.Or(per, f.Clock.Unit, time.Second)
	for _, i := range f.rated {
		request := &f.Requests[i]
		if request.Weight *= periods(request.Duration(), per); request.Weight > 1000*maxWeight {
			return fmt.Errorf("the price of %.60q comes to more than %g: use a larger unit", request.ID, 1000*maxWeight)
		}
	}
	f.Priced = len(f.rated)
	return nil
}
