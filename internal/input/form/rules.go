package form

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Rule is one item of the key "rules".
type Rule struct {
	VMs        vmsByKind       `yaml:",inline"`
	SpareHosts *int            `yaml:"spare_hosts"`
	Hosts      []string        `yaml:"hosts"`
	Where      yamlfile.Labels `yaml:"where"`
	Across     string          `yaml:"across"`
	AtLeast    int             `yaml:"at_least"`
	MaxSkew    int             `yaml:"max_skew"`
	Prefer     bool            `yaml:"prefer"`
	Name       string          `yaml:"name"`
}

// vmsByKind has a key for each kind of rule that the model knows.
type vmsByKind map[string]yamlfile.Selection

// Keys implements [yamlfile.Keyed].
func (vmsByKind) Keys() (keys []string) {
	for _, kind := range cluster.RuleKinds() {
		keys = append(keys, string(kind))
	}
	return keys
}

// AddRules adds the rules of the list at path to the snapshot whose names are given. It
// records unknown ids, and rules that contradict each other or those that the snapshot had.
func AddRules(path string, rules []Rule, s *cluster.Snapshot, hosts, vms *Names) {
	doc, places := vms.doc, map[int]string{}
	for i, r := range rules {
		at := Item(path, i)
		switch kinds := slices.Collect(maps.Keys(r.VMs)); {
		case len(kinds) == 0 && r.SpareHosts != nil:
			r.addSpare(doc, at, s)
		case len(kinds) == 1 && r.SpareHosts == nil:
			places[len(s.Rules)] = at
			r.add(at, kinds[0], s, hosts, vms)
		default:
			doc.Errorf(at, "a rule has exactly one of %s and spare_hosts", strings.Join(r.VMs.Keys(), ", "))
		}
	}
	if doc.Err() != nil {
		return
	}
	for _, c := range Contradictions(s) {
		doc.Errorf(cmp.Or(places[c.Rule], path), "%s", c.Text)
	}
}

func (r *Rule) add(at, kind string, s *cluster.Snapshot, hosts, vms *Names) {
	rule := cluster.Rule{
		Kind: cluster.RuleKind(kind), Where: cluster.Labels(r.Where), Across: r.Across, AtLeast: r.AtLeast, MaxSkew: r.MaxSkew, Prefer: r.Prefer, Name: r.Name,
		Hosts: make([]int, len(r.Hosts)), // Unknown hosts are another fault than none.
	}
	if err := rule.Validate(); err != nil {
		vms.doc.Errorf(at, "%w", err)
		return
	}
	absent := vms.absent
	rule.VMs, rule.Hosts = vms.Select(at+"."+kind, r.VMs[kind], s), hosts.FindAll(at+".hosts", r.Hosts)
	switch {
	case rule.Kind == cluster.NeverMove && !rule.Prefer:
		for _, vm := range rule.VMs {
			s.VMs[vm].Fixed = cmp.Or(s.VMs[vm].Fixed, r.Name, "a never_move rule names it")
		}
	case vms.absent == absent || len(rule.VMs) > 1 || len(rule.VMs) == 1 && !rule.Kind.Takes(cluster.AcrossKey):
		s.Rules = append(s.Rules, rule)
	}
}

func (r *Rule) addSpare(doc *yamlfile.Document, at string, s *cluster.Snapshot) {
	spare := cluster.Spare{Count: *r.SpareHosts, Across: r.Across, Prefer: r.Prefer}
	same := slices.IndexFunc(s.Spares, func(other cluster.Spare) bool { return other.Across == r.Across && other.Prefer == r.Prefer })
	switch {
	case r.Hosts != nil || r.Where != nil || r.AtLeast != 0:
		doc.Errorf(at, `spare_hosts takes no "hosts", "where" or "at_least"`)
	case r.MaxSkew != 0:
		doc.Errorf(at, `spare_hosts takes no "max_skew"`)
	case spare.Count < 0:
		doc.Errorf(at, "the number of spare hosts cannot be negative")
	case unknownLabel(s, r.Across) != "":
		doc.Errorf(at+".across", "%s", unknownLabel(s, r.Across))
	case same >= 0:
		s.Spares[same].Count = max(s.Spares[same].Count, spare.Count)
	case spare.Count > 0:
		s.Spares = append(s.Spares, spare)
	}
}
