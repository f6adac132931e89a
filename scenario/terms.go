package scenario

import (
	"time"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
)

// terms holds the keys on which the VMs of a type are sold.
type terms struct {
	Wait      yamlfile.Duration `yaml:"wait"`
	Boot      yamlfile.Duration `yaml:"boot"`
	Price     float64           `yaml:"price"`
	BillEvery yamlfile.Duration `yaml:"bill_every"`
	Spot      bool              `yaml:"spot"`
}

func (l *loader) checkTerms(t *terms, path string) {
	const tooLong = "it must be at most 99 years"
	l.require(time.Duration(t.Wait) <= horizon, path+".wait", tooLong)
	l.require(time.Duration(t.Boot) <= horizon, path+".boot", tooLong)
	l.require(time.Duration(t.BillEvery) <= horizon, path+".bill_every", tooLong)
	l.require(t.Price >= 0 && t.Price < 1e15, path+".price", "it must be from 0 to 1e15, for an hour")
	l.require(t.BillEvery == 0 || t.Price > 0, path+".bill_every", "it needs a price")
}

// sold returns nil if no key is set.
func (t *terms) sold(name string) *sim.Terms {
	if *t == (terms{}) {
		return nil
	}
	return &sim.Terms{Type: name, Wait: time.Duration(t.Wait), Boot: time.Duration(t.Boot), Price: t.Price, BillEvery: time.Duration(t.BillEvery), Spot: t.Spot}
}
