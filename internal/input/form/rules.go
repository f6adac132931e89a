package form

import (
	"cmp"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Rule is one item of the key "rules".
type Rule struct {
	Apart      []string `yaml:"apart"`
	Together   []string `yaml:"together"`
	Pin        []string `yaml:"pin"`
	Hosts      []string `yaml:"hosts"`
	NeverMove  []string `yaml:"never_move"`
	SpareHosts *int     `yaml:"spare_hosts"`
	Name       string   `yaml:"name"`
}

// AddRules adds the rules of the list at path to a snapshot that has its hosts
// and VMs. It records unknown ids, and rules that contradict each other or those
// that the snapshot had.
func AddRules(doc *yamlfile.Document, path string, rules []Rule, s *cluster.Snapshot) {
	hosts, vms := Hosts(doc, s), VMs(doc, s)
	places := map[int]string{}
	for i, r := range rules {
		at := Item(path, i)
		add := func(kind cluster.RuleKind, ids []string) {
			places[len(s.Rules)] = at
			s.Rules = append(s.Rules, cluster.Rule{
				Kind: kind, Name: r.Name,
				VMs: vms.FindAll(at+"."+string(kind), ids), Hosts: hosts.FindAll(at+".hosts", r.Hosts),
			})
		}
		switch fault := r.fault(); {
		case fault != "":
			doc.Errorf(at, "%s", fault)
		case r.Apart != nil:
			add(cluster.Apart, r.Apart)
		case r.Together != nil:
			add(cluster.Together, r.Together)
		case r.Pin != nil:
			add(cluster.Pin, r.Pin)
		case r.SpareHosts != nil:
			if *r.SpareHosts > 0 {
				s.Spares = append(s.Spares, cluster.Spare{Count: *r.SpareHosts})
			}
		default:
			for _, vm := range vms.FindAll(at+".never_move", r.NeverMove) {
				s.VMs[vm].Fixed = cmp.Or(s.VMs[vm].Fixed, r.Name, "a never_move rule names it")
			}
		}
	}
	if doc.Err() != nil {
		return
	}
	for _, c := range Contradictions(s) {
		doc.Errorf(cmp.Or(places[c.Rule], path), "%s", c.Text)
	}
}

func (r *Rule) fault() string {
	kinds := 0
	for _, given := range []bool{r.Apart != nil, r.Together != nil, r.Pin != nil, r.NeverMove != nil, r.SpareHosts != nil} {
		if given {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return "a rule has exactly one of apart, together, pin, never_move and spare_hosts"
	case r.Pin != nil && len(r.Hosts) == 0:
		return `a pin needs "hosts", with at least one host`
	case r.Pin == nil && r.Hosts != nil:
		return `only a pin takes "hosts"`
	case r.SpareHosts != nil && *r.SpareHosts < 0:
		return "the number of spare hosts cannot be negative"
	}
	return ""
}
