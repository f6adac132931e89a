package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

const groupsPath = "/cluster/ha/groups"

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
	if err = c.getKept(ctx, "/cluster/ha/resources", &services); err != nil || len(services) == 0 {
		return nil, nil, nil, err
	}
	err = c.getKept(ctx, "/cluster/ha/rules", &rules)
	hasRules := err == nil
	if !hasRules && !unknownCall(err) {
		return nil, nil, nil, err
	}
	// Once groups have been converted to rules, asking for them is an error.
	if err = c.getKept(ctx, groupsPath, &groups); hasRules && refused(err, http.StatusInternalServerError) {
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
			s.avoidStopped(rule, vms, services)
		}
	}
	return err
}

func (s *survey) addHARule(rule haRule, vms []int, staysPut map[int]bool) {
	for _, vm := range vms {
		// HA would take others along, or refuse, and plans relate only the guests that run.
		if s.VMs[vm].Stopped && rule.Type == "resource-affinity" {
			s.fix(vm, "HA rule "+rule.Rule+" ties it to other guests")
		}
	}
	switch name := "HA rule " + rule.Rule; {
	case rule.Type == "node-affinity" && rule.Affinity != "negative":
		for _, failback := range []bool{true, false} {
			some := slices.DeleteFunc(slices.Clone(vms), func(vm int) bool { return staysPut[vm] == failback })
			s.pinByPriority(name, some, rule.Nodes, rule.Strict != 0, failback)
		}
	case rule.Type == "resource-affinity" && rule.Affinity == "positive":
		limit.Relate(s.Snapshot, cluster.Together, name, vms)
	case rule.Type == "resource-affinity" && rule.Affinity == "negative":
		limit.Relate(s.Snapshot, cluster.Apart, name, vms)
	default:
		s.warn("%s is of an unknown kind, so its guests stay where they are", name)
		for _, vm := range vms {
			s.fix(vm, name+" is of an unknown kind")
		}
	}
}

// avoidStopped keeps a rule's guests off the nodes of its stopped ones, which the HA manager counts too.
func (s *survey) avoidStopped(rule haRule, vms []int, services []haService) {
	if rule.Type != "resource-affinity" || rule.Affinity != "negative" {
		return
	}
	for _, other := range s.stopped {
		if !slices.Contains(split(rule.Resources), other.service()) ||
			!slices.ContainsFunc(services, func(h haService) bool { return h.SID == other.service() && h.State != "ignored" }) {
			continue
		}
		for _, vm := range vms {
			limit.Migrate(s.Snapshot, vm, apartFromStopped(other.service()), func(host int) bool { return s.Hosts[host].ID != other.Node })
		}
	}
}

// pinByPriority reads a list of nodes such as "a:2,b:1". A strict one is a pin. With failback
// the usable nodes of the highest priority are a preference, as HA returns guests to them.
func (s *survey) pinByPriority(name string, vms []int, nodes string, strict, failback bool) {
	priorities, highest := map[string]int{}, math.MinInt
	for _, entry := range split(nodes) {
		node, text, _ := strings.Cut(entry, ":")
		priorities[node], _ = strconv.Atoi(text) // None means 0.
		if host, ok := s.hostOf[node]; ok && s.Hosts[host].State == cluster.On && !s.Hosts[host].Maintenance {
			highest = max(highest, priorities[node])
		}
	}
	if strict {
		s.pin(name, vms, func(host *cluster.Host) bool { _, member := priorities[host.ID]; return member })
	}
	if !failback || highest == math.MinInt {
		return
	}
	var hosts []int
	var homes []string
	members := 0
	for host, h := range s.Hosts {
		if priority, member := priorities[h.ID]; member {
			if members++; priority >= highest {
				hosts, homes = append(hosts, host), append(homes, h.ID)
			}
		}
	}
	if len(hosts) == len(s.Hosts) || strict && len(hosts) == members {
		return
	}
	unless := homes[0] + " is"
	if len(homes) > 1 {
		unless = strings.Join(homes, " and ") + " are"
	}
	for _, vm := range slices.Compact(slices.Sorted(slices.Values(vms))) {
		s.Rules = append(s.Rules, cluster.Rule{
			Kind: cluster.Pin, Prefer: true, VMs: []int{vm}, Hosts: slices.Clone(hosts),
			Name: fmt.Sprintf("%s: HA moves %s back unless %s in maintenance", name, s.VMs[vm].ID, unless),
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
			limit.Relate(s.Snapshot, cluster.Together, "tag "+tag, tagged[tag])
		case strings.HasPrefix(tag, "plb_anti_affinity"), strings.HasPrefix(tag, "plb_exclude_"):
			limit.Relate(s.Snapshot, cluster.Apart, "tag "+tag, tagged[tag])
		}
	}
}

// pin adds a rule, unless it would allow every host, or joins one of the same name and hosts.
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
		for _, vm := range rule.VMs {
			limit.To(s.Snapshot, vm, name, rule.Hosts)
		}
	}
}
