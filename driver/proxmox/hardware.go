package proxmox

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// askNodes returns each node's answer, or nil where there is none. It reports whether the
// server knows the call.
func askNodes[T any](ctx context.Context, c *Cluster, s *survey, leaf, query string) (answers []*T, known bool) {
	answers, known = make([]*T, len(s.Hosts)), true
	for host, h := range s.Hosts {
		if h.State == cluster.Unknown {
			continue
		}
		path, answer, age := nodePath(h.ID, leaf)+query, new(T), localFactsAge
		if s.nodes[host].booted() {
			age = sightAge
		}
		switch err := c.getAged(ctx, path, path, age, answer); {
		case err == nil:
			answers[host] = answer
		case unknownCall(err):
			known = false
		default:
			s.warn("guests that depend on the %s of node %s stay off it: %v", leaf, h.ID, err)
		}
	}
	return answers, known
}

type bridge struct {
	Iface  string
	Active number
}

// readBridges pins guests to the nodes that have their bridges. Proxmox's pre-check does not look.
func (c *Cluster) readBridges(ctx context.Context, s *survey) error {
	if !slices.ContainsFunc(s.ties, func(t ties) bool { return len(t.bridges) > 0 }) {
		return nil
	}
	lists, known := askNodes[[]bridge](ctx, c, s, "network", "?type=any_bridge")
	if !known {
		return nil
	}
	type port struct {
		host   int
		bridge string
	}
	listed, inUse, unlisted := map[port]bridge{}, map[port]bool{}, map[string]bool{}
	for host, list := range lists {
		if list != nil {
			for _, b := range *list {
				listed[port{host, b.Iface}] = b
			}
		}
	}
	for vm, t := range s.ties {
		for _, name := range t.bridges {
			inUse[port{s.VMs[vm].Host, name}] = true
		}
	}
	for vm, t := range s.ties {
		for _, name := range t.bridges {
			own, seen := listed[port{s.VMs[vm].Host, name}]
			if !seen {
				unlisted[name] = true
			}
			limit.Run(s.Snapshot, vm, limit.Needs+"bridge "+name, func(host int) bool {
				// A bridge is listed, but not active, until its node's changes are applied.
				other, has := listed[port{host, name}]
				return inUse[port{host, name}] || has && other.Active >= own.Active
			})
		}
	}
	if len(unlisted) > 0 {
		s.warn("guests on %.200s go only to nodes that list or use the same bridge: the token may lack SDN.Audit on /sdn",
			strings.Join(slices.Sorted(maps.Keys(unlisted)), ", "))
	}
	return nil
}

type nodeStatus struct{ CPUInfo struct{ Model, Flags string } }

// telltales has, for each family of CPU types, flags that set it apart from older ones and from
// the other maker's. Proxmox starts a guest only where its type has every flag.
var telltales = []struct{ prefix, flags string }{
	{"x86-64-v3", "avx2"}, {"x86-64-v4", "avx512f"},
	{"SandyBridge", "avx"}, {"IvyBridge", "f16c"}, {"Haswell", "avx2 erms"}, {"Broadwell", "adx erms"},
	{"Skylake-Client", "xsavec erms"}, {"Skylake-Server", "avx512f"}, {"Cascadelake", "avx512_vnni"}, {"Cooperlake", "avx512_bf16"},
	{"Icelake", "avx512_vbmi2"}, {"SapphireRapids", "amx_tile"}, {"GraniteRapids", "amx_tile"},
	{"EPYC-Genoa", "sse4a avx512f"}, {"EPYC-Milan", "sse4a invpcid"}, {"EPYC-Rome", "sse4a clwb"}, {"EPYC", "sse4a sha_ni"}, {"Opteron_G", "sse4a"},
}

func flagsOf(cpuType string) []string {
	for _, family := range telltales {
		if strings.HasPrefix(cpuType, family.prefix) {
			return strings.Fields(family.flags)
		}
	}
	return nil
}

// seesHostCPU is true of a custom type too, whose flags are not known.
func (t ties) seesHostCPU() bool {
	return t.cpuType == "host" || t.cpuType == "max" || strings.HasPrefix(t.cpuType, "custom-")
}

// readProcessors keeps guests off the nodes whose CPUs they could not go on running on.
func (c *Cluster) readProcessors(ctx context.Context, s *survey) error {
	statuses := make([]*nodeStatus, len(s.Hosts))
	if slices.ContainsFunc(s.ties, func(t ties) bool { return t.seesHostCPU() || flagsOf(t.cpuType) != nil }) {
		statuses, _ = askNodes[nodeStatus](ctx, c, s, "status", "")
	}
	has := func(host int, flag string) bool {
		return statuses[host] != nil && slices.Contains(strings.Fields(statuses[host].CPUInfo.Flags), flag)
	}
	for vm, t := range s.ties {
		home := s.VMs[vm].Host
		if own := statuses[home]; t.seesHostCPU() && !s.VMs[vm].Stopped {
			limit.Migrate(s.Snapshot, vm, limit.Needs+"the same CPU model as its node, for cpu: "+t.cpuType, func(host int) bool {
				return own != nil && own.CPUInfo.Model != "" && statuses[host] != nil && statuses[host].CPUInfo.Model == own.CPUInfo.Model
			})
		} else if flags := flagsOf(t.cpuType); flags != nil {
			limit.Run(s.Snapshot, vm, limit.Needs+"CPU type "+t.cpuType, func(host int) bool {
				return statuses[host] != nil && !slices.ContainsFunc(flags, func(flag string) bool { return has(home, flag) && !has(host, flag) })
			})
		}
		if first, pinned := firstCPU(t.affinity); pinned {
			limit.Run(s.Snapshot, vm, limit.Needs+"CPUs "+t.affinity, func(host int) bool { return number(first) < s.nodes[host].MaxCPU })
		}
	}
	return nil
}

// firstCPU returns the lowest number of a list such as "8-11,4". A guest starts if its node has that one.
func firstCPU(list string) (first int, found bool) {
	for _, span := range split(list) {
		from, _, _ := strings.Cut(span, "-")
		if cpu, err := strconv.Atoi(from); err == nil && (!found || cpu < first) {
			first, found = cpu, true
		}
	}
	return first, found
}
