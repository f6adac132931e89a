package site

import (
	"fmt"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/shift"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// tariffKeys are those of the whole cluster, or of the hosts with one label "site".
type tariffKeys struct {
	Price  *form.Signal `yaml:"price"`
	Carbon *form.Signal `yaml:"carbon"`
	PUE    float64      `yaml:"pue"`
}

type siteKeys struct {
	Name string `yaml:"name,required"`
	tariffKeys
}

// eachTariff visits the keys of the cluster, whose name is empty, and then those of each site.
func (f *file) eachTariff(visit func(name, path string, keys *tariffKeys)) {
	visit("", "", &f.tariffKeys)
	for i := range f.Sites {
		visit(f.Sites[i].Name, form.Item("sites", i)+".", &f.Sites[i].tariffKeys)
	}
}

func (k *tariffKeys) signals() [2]*form.Signal {
	return [...]*form.Signal{cluster.Price: k.Price, cluster.Carbon: k.Carbon}
}

var tariffNames = [...]string{cluster.Price: "price", cluster.Carbon: "carbon"}

type tariff struct {
	rates [2]*shift.Forecast
	pue   float64
}

// grid is the [cluster.Grid] of one snapshot.
type grid struct {
	now   time.Duration
	sites []tariff
	watts []float64
}

// addGrid reads the signals afresh, as another program may keep their files up to date. One
// that cannot be read is a warning, so that repairs go on without it.
func (s *Site) addGrid(snapshot *cluster.Snapshot) {
	now, tariffs, given := time.Unix(0, int64(snapshot.Time)), map[string]tariff{"": {pue: 1}}, false
	s.file.eachTariff(func(name, path string, keys *tariffKeys) {
		t := tariffs[""]
		for of, from := range keys.signals() {
			if from == nil {
				continue
			}
			signal, warnings, err := readSignal(from, now)
			if snapshot.Warnings, given = append(snapshot.Warnings, warnings...), true; err != nil {
				snapshot.Warnings = append(snapshot.Warnings, fmt.Sprintf("%s%s is not known: %v", path, tariffNames[of], err))
				t.rates[of] = nil
			} else {
				t.rates[of] = shift.NewForecast(&signal, 0)
			}
		}
		if keys.PUE > 0 {
			t.pue = keys.PUE
		}
		tariffs[name] = t
	})
	if !given {
		return
	}
	g := &grid{now: snapshot.Time, watts: make([]float64, len(snapshot.Hosts))}
	for i := range snapshot.VMs {
		if vm := &snapshot.VMs[i]; vm.Host != cluster.NoHost && len(vm.History.CPU) > 0 {
			if share := float64(vm.History.CPU[len(vm.History.CPU)-1]); !math.IsNaN(share) {
				g.watts[vm.Host] += share * vm.MIPS()
			}
		}
	}
	for i := range snapshot.Hosts {
		h := &snapshot.Hosts[i]
		t, listed := tariffs[h.Labels[cluster.SiteLabel]]
		if !listed {
			t = tariffs[""]
		}
		if g.sites, g.watts[i] = append(g.sites, t), h.Power.Watts(g.watts[i]/h.MIPS()); !h.State.Awake() {
			g.watts[i] = h.Power.OffWatts
		}
	}
	snapshot.Grid = g
}

func readSignal(from *form.Signal, now time.Time) (signal workload.Signal, warnings []string, err error) {
	var file trace.SignalFile
	if from.IsFile() {
		if file, warnings, err = from.Read(from.Path); err != nil {
			return signal, nil, err
		} else if file.Origin.IsZero() && from.Period == nil {
			return signal, nil, fmt.Errorf("%s needs dates, or a period", from.Path)
		}
	}
	if signal, err = from.From(file, now, trace.Afterwards{Hold: true}); err == nil {
		err = signal.Validate()
	}
	if e := signal.Earlier; e != nil && len(signal.Times) == 1 && signal.Period == 0 && e.Times[len(e.Times)-1] < -24*time.Hour {
		warnings = append(warnings, from.Path+" has had no new value for over a day, so its last one holds")
	}
	return signal, warnings, err
}

func (g *grid) Now() time.Duration { return g.now }

func (g *grid) Rate(of cluster.Tariff, host int, at time.Duration) (float64, time.Duration) {
	rate := g.sites[host].rates[of]
	if rate == nil {
		return math.NaN(), workload.Forever
	}
	value, until := rate.At(0, at-g.now)
	return value, min(until, workload.Forever-g.now) + g.now
}

func (g *grid) PUE(host int) float64 { return g.sites[host].pue }

func (g *grid) Watts(host int) (watts float64) {
	if host != cluster.NoHost {
		return g.watts[host]
	}
	for _, each := range g.watts {
		watts += each
	}
	return watts
}
