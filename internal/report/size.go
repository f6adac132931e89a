package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/plan"
)

// Purchase is the hosts that a fleet needs. Its first keys are those of the cheapest model or,
// without prices, of the one that takes the fewest hosts.
type Purchase struct {
	Version int `json:"version"`
	sized
	Placed []placedVM `json:"placed,omitzero"`
	// Grown holds the copies that stand for growth.
	Grown  []placedVM `json:"grown,omitzero"`
	Models []sized    `json:"models,omitzero"`
	// PriceBound is a price below which no mix of the models could do.
	PriceBound float64 `json:"price_bound,omitempty"`
	// Trends has what runs out first at its head.
	Trends  []trend `json:"trends,omitzero"`
	MoreVMs *int    `json:"more_vms,omitempty"`
	// Misfits are the VMs that are far too large or too small for their history.
	Misfits []misfit `json:"misfits"`
	Notes   []string `json:"notes"`

	fleet *cluster.Snapshot
}

type sized struct {
	Model string  `json:"model,omitempty"`
	Hosts int     `json:"hosts,omitempty"`
	Bound int     `json:"bound,omitempty"`
	Price float64 `json:"price,omitempty"`
	// Mix counts the hosts of each model.
	Mix map[string]int `json:"mix,omitempty"`
}

type trend struct {
	Resource string  `json:"resource"`
	Measure  string  `json:"measure"`
	Full     float64 `json:"full"`
	Daily    float64 `json:"daily_growth"`
	// DaysLeft is left out where nothing grows.
	DaysLeft *float64 `json:"days_left,omitempty"`
}

type placedVM struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	GPUs []int  `json:"gpu_devices,omitempty"`
}

type misfit struct {
	ID       string  `json:"id"`
	Resource string  `json:"resource"`
	Use      float32 `json:"use"`
	TooLarge bool    `json:"too_large"`
	title    string
}

// A VM is too large if its high use is below largeBelow of its size, and too small if that is above
// smallAbove. It takes a day of history to tell.
const (
	largeBelow, smallAbove = 0.25, 0.95
	leastHistory           = 24 * time.Hour
	// mostDaysLeft is ten years, beyond which a trend of some weeks says nothing.
	mostDaysLeft = 3650
)

// HighUse returns the 95th percentile of a VM's CPU and the peak of its memory, as shares of its
// size, or NaN for what was never measured. A short peak of CPU only slows a VM.
func HighUse(vm *cluster.VM) (cpu, memory float32) {
	quantile := func(series []float32, q float64) float32 {
		sorted := slices.DeleteFunc(slices.Sorted(slices.Values(series)), func(x float32) bool { return math.IsNaN(float64(x)) })
		if len(sorted) == 0 {
			return float32(math.NaN())
		}
		return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
	}
	return quantile(vm.History.CPU, 0.95), quantile(vm.History.Memory, 1)
}

// NewPurchase finds the misfits and the trends of a snapshot.
func NewPurchase(s *cluster.Snapshot) *Purchase {
	result := &Purchase{Version: 1, Misfits: []misfit{}, Notes: []string{}}
	for i := range s.VMs {
		vm := &s.VMs[i]
		cpu, memory := HighUse(vm)
		judge := func(r cluster.Resource, use float32, samples int, least int64) {
			if large := use < largeBelow && vm.Size[r] > least; time.Duration(samples)*s.Step >= leastHistory && (large || use > smallAbove) {
				result.Misfits = append(result.Misfits, misfit{vm.ID, r.String(), use, large, vm.Title()})
			}
		}
		judge(cluster.CPU, cpu, len(vm.History.CPU), 2*cluster.Core)
		judge(cluster.Memory, memory, len(vm.History.Memory), 2*cluster.GiB)
	}
	trends := plan.Trends(s)
	slices.SortStableFunc(trends, func(a, b plan.Trend) int { return cmp.Compare(a.DaysLeft(), b.DaysLeft()) })
	for _, t := range trends {
		row := trend{t.What, map[cluster.Cause]string{cluster.Allocated: "allocated", cluster.InUse: "used"}[t.Cause], t.Full, t.Daily, nil}
		if days := t.DaysLeft(); days < mostDaysLeft {
			row.DaysLeft = new(math.Floor(days))
		}
		result.Trends = append(result.Trends, row)
	}
	return result
}

// Add notes a model's hosts, of whose VMs those from some number on stand for growth.
func (z *Purchase) Add(model string, price float64, sizing plan.Sizing, own int) {
	hosts := len(sizing.Fleet.Hosts)
	z.add(sized{Model: model, Hosts: hosts, Bound: sizing.Bound, Price: price * float64(hosts)}, sizing.Fleet, own)
}

// AddMix notes the cheapest mix of some offers.
func (z *Purchase) AddMix(offers []plan.Offer, m plan.Mixture, own int) {
	if z.PriceBound = m.LeastPrice; m.Fleet == nil {
		return
	}
	row := sized{Hosts: len(m.Fleet.Hosts), Bound: m.Bound, Mix: map[string]int{}}
	var parts []string
	for i, count := range m.Counts {
		if id := offers[i].Model.ID; count > 0 {
			row.Mix[id], row.Price, parts = count, row.Price+float64(count)*offers[i].Price, append(parts, fmt.Sprint(count, " x ", id))
		}
	}
	row.Model = strings.Join(parts, " + ")
	z.add(row, m.Fleet, own)
}

func (z *Purchase) add(row sized, fleet *cluster.Snapshot, own int) {
	unpriced := func(s sized) float64 { return cmp.Or(s.Price, math.Inf(1)) }
	if z.Models = append(z.Models, row); z.fleet != nil && cmp.Or(cmp.Compare(unpriced(row), unpriced(z.sized)), row.Hosts-z.Hosts) >= 0 {
		return
	}
	placed := make([]placedVM, len(fleet.VMs))
	for i, vm := range fleet.VMs {
		placed[i] = placedVM{vm.ID, fleet.Hosts[vm.Host].ID, vm.GPUs.Indices()}
	}
	z.sized, z.fleet, z.Placed, z.Grown = row, fleet, placed[:own], placed[own:]
}

// Table has a row for each model.
func (z Purchase) Table() Table {
	t := Table{Notes: slices.Clone(z.Notes)}
	if z.fleet != nil {
		t.Title = fmt.Sprintf("It takes %s of %s to hold %s", NumberOf(z.Hosts, "host"), z.Model, NumberOf(len(z.Placed), "VM"))
		if len(z.Grown) > 0 {
			t.Title += fmt.Sprintf(" and %d more for growth", len(z.Grown))
		}
		for _, spare := range z.fleet.HardSpares() {
			t.Title += ", with " + spare.String()
		}
		if z.PriceBound > 0 && z.PriceBound < z.Price {
			t.Title += fmt.Sprintf(", at a price of %s. No mix of these models costs less than %s. ", money(z.Price), money(z.PriceBound))
		} else if z.PriceBound > 0 {
			t.Title += fmt.Sprintf(", at a price of %s. No mix of these models costs less. ", money(z.Price))
		} else if z.Hosts > z.Bound {
			t.Title += fmt.Sprintf(". No placement needs fewer than %d. ", z.Bound)
		} else {
			t.Title += ". No placement needs fewer. "
		}
		t.Header, t.Figures = []string{"Model", "Hosts", "Bound", "Price"}, []int{1, 2, 3}
	}
	for _, m := range z.Models {
		price := "-"
		if m.Price > 0 {
			price = money(m.Price)
		}
		t.Rows = append(t.Rows, []string{m.Model, Count(m.Hosts), Count(m.Bound), price})
	}
	if z.MoreVMs != nil {
		t.Title += fmt.Sprintf("Today's hosts take %s more VMs of that size, with no VM moved. ", Count(*z.MoreVMs))
	}
	t.Notes = append(t.Notes, z.outlook())
	if t.Title = t.Title[:len(t.Title)-1]; len(z.Misfits) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("%s far too large or too small for the VM's history; --html and --json list them.", NumberOf(len(z.Misfits), "size")+" found"))
	}
	return t
}

func (z Purchase) outlook() string {
	if len(z.Trends) == 0 {
		return fmt.Sprintf("With %s of history it would also say when today's hosts fill.", Span(plan.TrendHistory.Seconds()))
	}
	switch first := z.Trends[0]; {
	case first.DaysLeft == nil:
		return "At the present growth today's hosts do not fill within ten years."
	case first.Full >= 1:
		return fmt.Sprintf("Today's hosts are full: %s %s has reached %s of what they have without the spare ones.", first.Measure, first.Resource, Percent(first.Full))
	default:
		return fmt.Sprintf("At the present growth today's hosts fill in %s: %s %s is at %s of what they have without the spare ones, and gains %s a week.",
			NumberOf(int(*first.DaysLeft), "day"), first.Measure, first.Resource, Percent(first.Full), Percent(7*first.Daily))
	}
}

// Page adds how full the new hosts are, the placement and the misfits.
func (z Purchase) Page() page.Page {
	var charts []page.Chart
	if z.fleet != nil {
		charts = hostBars(z.fleet)
	}
	shown := z.Table().Page("Models", charts...)
	placed, misfits := Table{Header: []string{"VM", "Host"}}, Table{Header: []string{"VM", "Resource", "High use", "It is"}, Figures: []int{2}}
	for _, vm := range slices.Concat(z.Placed, z.Grown) {
		placed.Rows = append(placed.Rows, []string{vm.ID, vm.Host})
	}
	for _, m := range z.Misfits {
		misfits.Rows = append(misfits.Rows, []string{m.title, m.Resource, Percent(float64(m.Use)), map[bool]string{true: "too large", false: "too small"}[m.TooLarge]})
	}
	shown.Tables = append(shown.Tables, misfits.Headed("VMs that do not suit their history"), placed.Headed("A placement that shows it"))
	return shown
}
