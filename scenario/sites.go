package scenario

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
)

const maxSites = 1000

type site struct {
	Name string `yaml:"name,required"`
	electricity
}

// electricity holds the keys that a site shares with the top level.
type electricity struct {
	Price    *signal         `yaml:"price"`
	Carbon   *signal         `yaml:"carbon"`
	PUE      *signal         `yaml:"pue"`
	PowerCap *yamlfile.Watts `yaml:"power_cap"`
	Solar    *signal         `yaml:"solar"`
	Battery  *battery        `yaml:"battery"`
}

type battery struct {
	Capacity    yamlfile.Energy `yaml:"capacity,shorthand"`
	Power       *yamlfile.Watts `yaml:"power"`
	Efficiency  yamlfile.Share  `yaml:"efficiency" default:"90%"`
	ChargeBelow float64         `yaml:"charge_below"`
}

// metered reports whether any figure follows from the hosts' watts.
func (f *file) metered() bool {
	uses := func(e electricity) bool { return e != electricity{PUE: e.PUE} }
	return f.RackPowerCap != nil || uses(f.electricity) || slices.ContainsFunc(f.Sites, func(s site) bool { return uses(s.electricity) })
}

func (l *loader) checkSites() {
	f := &l.file
	l.require(len(f.Sites) <= maxSites, "sites", "the limit is %d sites", maxSites)
	l.require(f.RackPowerCap == nil || *f.RackPowerCap > 0, "rack_power_cap", noCap)
	l.checkSupply("", &f.electricity)
	if len(f.Sites) > 0 {
		const perSite = "with sites, give it to each site that has one"
		l.require(f.PowerCap == nil, "power_cap", perSite)
		l.require(f.Solar == nil, "solar", perSite)
		l.require(f.Battery == nil, "battery", perSite)
	}
	names := map[string]bool{}
	for i := range f.Sites {
		s, path := &f.Sites[i], form.Item("sites", i)
		l.require(strings.TrimSpace(s.Name) != "" && len(s.Name) <= maxName, path+".name", "a name needs from 1 to %d bytes", maxName)
		l.require(!names[s.Name], path+".name", "the name %q is used twice", s.Name)
		names[s.Name] = true
		l.checkSupply(path+".", &s.electricity)
	}
	known := strings.Join(slices.Sorted(maps.Keys(names)), ", ")
	for i := range f.Hosts {
		t, path := &f.Hosts[i], form.Item("hosts", i)
		label := t.Labels[cluster.SiteLabel]
		l.require(t.Site == "" || label == "" || label == t.Site, path+".site", "its label site says %q: leave out one or the other", label)
		switch at := cmp.Or(t.Site, label); {
		case len(names) == 0 || names[at]:
		case at == "":
			l.doc.Errorf(path, "these hosts have no site: give site, as one of %.200s", known)
		case t.Site == "":
			l.doc.Errorf(path+".labels", "there is no site %.60q; the sites are %.200s", at, known)
		default:
			l.doc.Errorf(path+".site", "there is no site %.60q; the sites are %.200s", at, known)
		}
	}
	l.require(len(names) == 0 || f.Topology == "", "topology", "its hosts have no site, so it cannot be combined with sites")
}

const noCap = "it must be above 0; leave it out for no limit"

func (l *loader) checkSupply(prefix string, e *electricity) {
	l.require(e.PowerCap == nil || *e.PowerCap > 0, prefix+"power_cap", noCap)
	b, path := e.Battery, prefix+"battery"
	if b == nil {
		return
	}
	l.require(b.Capacity > 0, path+".capacity", "it must be above 0, as in 10kWh")
	l.require(b.Power == nil || *b.Power > 0, path+".power", aboveZero)
	l.require(b.Efficiency > 0, path+".efficiency", aboveZero)
	l.require(b.ChargeBelow >= 0, path+".charge_below", "it cannot be negative")
	l.require(b.ChargeBelow == 0 || e.Carbon != nil || l.file.Carbon != nil, path+".charge_below", "it needs carbon")
	if e.Solar == nil && b.ChargeBelow == 0 {
		l.warn(path, "it has no effect, because nothing charges it: give solar or charge_below")
	}
}

// placeAtSite gives a host its type's site as a label.
func (t *hostType) placeAtSite(h *cluster.Host) {
	if t.Site != "" {
		labels := cluster.Labels{}
		maps.Copy(labels, h.Labels)
		labels[cluster.SiteLabel], h.Labels = t.Site, labels
	}
}

// addSites comes once the hosts have their racks.
func (l *loader) addSites(config *sim.Config) error {
	f := &l.file
	config.Supply = l.supply("", "", &f.electricity)
	for i := range f.Sites {
		s := &f.Sites[i]
		config.Sites = append(config.Sites, sim.Site{Name: s.Name, Supply: l.supply(form.Item("sites", i)+".", s.Name, &s.electricity)})
	}
	form.Assign(&config.RackPowerCap, f.RackPowerCap)
	err := config.CheckRackPowerCap()
	l.require(err == nil, "rack_power_cap", "%w", err)
	return nil
}

func (l *loader) supply(prefix, name string, e *electricity) (supply sim.Supply) {
	form.Assign(&supply.PowerCap, e.PowerCap)
	err := l.scenario.config.CheckPowerCap(name, supply.PowerCap)
	l.require(err == nil, prefix+"power_cap", "%w", err)
	if b := e.Battery; b != nil {
		supply.Battery = sim.Battery{KWh: float64(b.Capacity), Efficiency: float64(b.Efficiency), ChargeBelow: b.ChargeBelow}
		form.Assign(&supply.Battery.Watts, b.Power)
	}
	return supply
}

// tariffParts returns every signal that may be given, with where it goes.
func (l *loader) tariffParts(config *sim.Config) []tariffPart {
	parts := l.file.parts("", &config.Tariff, &config.Supply)
	for i := range config.Sites {
		parts = append(parts, l.file.Sites[i].parts(form.Item("sites", i)+".", &config.Sites[i].Tariff, &config.Sites[i].Supply)...)
	}
	return parts
}

func (e *electricity) parts(prefix string, tariff *sim.Tariff, supply *sim.Supply) []tariffPart {
	return []tariffPart{
		{key: prefix + "price", signal: e.Price, to: &tariff.Price, least: math.Inf(-1)},
		{key: prefix + "carbon", signal: e.Carbon, to: &tariff.Carbon},
		{key: prefix + "pue", signal: e.PUE, to: &tariff.PUE, least: 1},
		{key: prefix + "solar", signal: e.Solar, to: &supply.Solar},
	}
}

// inheritTariff gives each site the signals of the top level that it lacks.
func (l *loader) inheritTariff(config *sim.Config) error {
	for i := range config.Sites {
		given, tariff := &l.file.Sites[i], &config.Sites[i].Tariff
		if given.Price == nil {
			tariff.Price = config.Tariff.Price
		}
		if given.Carbon == nil {
			tariff.Carbon = config.Tariff.Carbon
		}
		if given.PUE == nil {
			tariff.PUE = config.Tariff.PUE
		}
		// A site that lacked one would look free or clean to every policy.
		for _, other := range l.file.Sites {
			path := form.Item("sites", i)
			l.require(other.Price == nil || len(tariff.Price.Values) > 0, path, "it has no price, and %q has: give it one, or give a default at the top level", other.Name)
			l.require(other.Carbon == nil || len(tariff.Carbon.Values) > 0, path, "it has no carbon, and %q has: give it some, or give a default at the top level", other.Name)
		}
	}
	return nil
}
