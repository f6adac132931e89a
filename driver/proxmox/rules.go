package proxmox

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
)

// haRule is a rule of version 9, or a group of version 8.
type haRule struct {
	Rule, Group, Type, Nodes, Resources, Affinity string
	Strict, Disable, Restricted, NoFailback       number
}

type haService struct {
	SID, Group, State string
	Failback          *number
}

func (c *Cluster) fetchHA(ctx context.Context) (services []haService, rules, groups []haRule, err error) {
	if err = c.get(ctx, "/cluster/ha/resources", &services); err != nil || len(services) == 0 {
		return nil, nil, nil, err
	}
	err = c.get(ctx, "/cluster/ha/rules", &rules)
	hasRules := err == nil
	if !hasRules && !refused(err, http.StatusNotImplemented) {
		return nil, nil, nil, err
	}
	// Once groups have been converted to rules, asking for them is an error.
	if err = c.get(ctx, "/cluster/ha/groups", &groups); hasRules && refused(err, http.StatusInternalServerError) {
		err = nil
	}
	return services, rules, groups, err
}

func (c *Cluster) readHA(ctx context.Context, s *survey) error {
	services, rules, groups, err := c.fetchHA(ctx)
	if refused(err, http.StatusForbidden) {
		s.warn("HA rules are hidden, so HA guests stay where they are: the token lacks Sys.Audit on /")
		for vm, guest := range s.guests {
			if guest.HAState != "" {
				s.fix(vm, "the token cannot see its HA rules")
			}
		}
		return nil
	}
	vmOf, managed, staysPut, inGroup := map[string]int{}, map[string]int{}, map[int]bool{}, map[string][]int{}
	for vm, guest := range s.guests {
		vmOf[guest.service()] = vm
	}
	for _, service := range services {
		if vm, runs := vmOf[service.SID]; runs && service.State != "ignored" {
			managed[service.SID], staysPut[vm] = vm, service.Failback != nil && *service.Failback == 0
			inGroup[service.Group] = append(inGroup[service.Group], vm)
		}
	}
	slices.SortFunc(groups, func(a, b haRule) int { return cmp.Compare(a.Group, b.Group) })
	for _, group := range groups {
		s.pinByPriority("HA group "+group.Group, inGroup[group.Group], group.Nodes, group.Restricted != 0, group.NoFailback == 0)
	}
	slices.SortFunc(rules, func(a, b haRule) int { return cmp.Compare(a.Rule, b.Rule) })
	for _, rule := range rules {
		var vms []int
		for _, service := range split(rule.Resources) {
			if vm, ok := managed[service]; ok {
				vms = append(vms, vm)
			}
		}
		if rule.Disable == 0 {
			s.addHARule(rule, vms, staysPut)
		}
	}
	return err
}

func (s *survey) addHARule(rule haRule, vms []int, staysPut map[int]bool) {
	switch name := "HA rule " + rule.Rule; {
	case rule.Type == "node-affinity" && rule.Affinity != "negative":
		for _, failback := range []bool{true, false} {
			some := slices.DeleteFunc(slices.Clone(vms), func(vm int) bool { return staysPut[vm] == failback })
			s.pinByPriority(name, some, rule.Nodes, rule.Strict != 0, failback)
		}
	case rule.Type == "resource-affinity" && rule.Affinity == "positive":
		s.relate(cluster.Together, name, vms)
	case rule.Type == "resource-affinity" && rule.Affinity == "negative":
		s.relate(cluster.Apart, name, vms)
	default:
		s.warn("%s is of an unknown kind, so its guests stay where they are", name)
		for _, vm := range vms {
			s.fix(vm, name+" is of an unknown kind")
		}
	}
}

// pinByPriority pins guests to where the HA manager would leave them. With failback
// that is the usable nodes of the highest priority in a list such as "a:2,b:1".
func (s *survey) pinByPriority(name string, vms []int, nodes string, strict, failback bool) {
	priorities, highest := map[string]int{}, math.MinInt
	for _, entry := range split(nodes) {
		node, text, _ := strings.Cut(entry, ":")
		priorities[node], _ = strconv.Atoi(text) // None means 0.
		if host, ok := s.hostOf[node]; ok && s.Hosts[host].Usable() {
			highest = max(highest, priorities[node])
		}
	}
	returns := failback && highest != math.MinInt
	if strict || returns {
		s.pin(name, vms, func(host *cluster.Host) bool {
			priority, member := priorities[host.ID]
			return member && (!returns || priority >= highest)
		})
	}
}

// readTags follows ProxLB's tags, and the include and exclude of its version 1.0.
func (s *survey) readTags() {
	tagged := map[string][]int{}
	for vm, guest := range s.guests {
		var pins []string
		for _, tag := range split(strings.ToLower(guest.Tags)) {
			tagged[tag] = append(tagged[tag], vm)
			if strings.HasPrefix(tag, "plb_pin_") {
				pins = append(pins, tag)
			} else if strings.HasPrefix(tag, "plb_ignore") {
				s.fix(vm, "it is tagged "+tag)
			}
		}
		if len(pins) > 0 {
			s.pin("tag "+strings.Join(pins, ", "), []int{vm}, func(host *cluster.Host) bool {
				return slices.Contains(pins, "plb_pin_"+strings.ToLower(host.ID))
			})
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(tagged)) {
		switch {
		case strings.HasPrefix(tag, "plb_affinity"), strings.HasPrefix(tag, "plb_include_"):
			s.relate(cluster.Together, "tag "+tag, tagged[tag])
		case strings.HasPrefix(tag, "plb_anti_affinity"), strings.HasPrefix(tag, "plb_exclude_"):
			s.relate(cluster.Apart, "tag "+tag, tagged[tag])
		}
	}
}

func (s *survey) relate(kind cluster.RuleKind, name string, vms []int) {
	if vms = slices.Compact(slices.Sorted(slices.Values(vms))); len(vms) > 1 {
		s.Rules = append(s.Rules, cluster.Rule{Kind: kind, Name: name, VMs: vms})
	}
}

// pin adds a rule, unless it would allow every host.
func (s *survey) pin(name string, vms []int, allowed func(*cluster.Host) bool) {
	rule := cluster.Rule{Kind: cluster.Pin, Name: name, VMs: slices.Compact(slices.Sorted(slices.Values(vms)))}
	for host := range s.Hosts {
		if allowed(&s.Hosts[host]) {
			rule.Hosts = append(rule.Hosts, host)
		}
	}
	switch {
	case len(vms) == 0 || len(rule.Hosts) == len(s.Hosts):
	case len(rule.Hosts) == 0:
		s.warn("%s allows no node of this cluster, so its guests stay where they are", name)
		for _, vm := range vms {
			s.fix(vm, name+" allows no node")
		}
	default:
		s.Rules = append(s.Rules, rule)
	}
}

// settleRules drops each rule that contradicts others, and fixes its guests in its
// place: a snapshot with a contradiction could not be read back.
func (s *survey) settleRules() {
	for found := form.Contradictions(s.Snapshot); len(found) > 0; found = form.Contradictions(s.Snapshot) {
		rule := found[0].Rule
		s.warn("%s. The first rule's guests stay where they are", found[0].Text)
		for _, vm := range s.Rules[rule].VMs {
			s.fix(vm, s.Rules[rule].Name+" contradicts another rule")
		}
		s.Rules = slices.Delete(s.Rules, rule, rule+1)
	}
}
