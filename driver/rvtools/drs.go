package rvtools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// drsRule is one of a cluster's rules. The export gives no more of it than each VM's row does.
type drsRule struct {
	pool place
	kind cluster.RuleKind
	name string
}

var drsKinds = map[string]cluster.RuleKind{"affinity": cluster.Together, "antiaffinity": cluster.Apart}

// addRules reads the DRS rules between VMs. A VM under any other stays where it is.
func (in *inventory) addRules() {
	var rules []drsRule
	members := map[drsRule][]int{}
	for vm, g := range in.vms {
		kinds, names := list(g.ruleKinds), list(g.ruleNames)
		// With one kind throughout it does not matter that a name may hold a comma.
		if len(slices.Compact(slices.Clone(kinds))) == 1 && len(names) > 0 {
			kinds = slices.Repeat(kinds[:1], len(names))
		}
		if len(kinds) != len(names) {
			in.keepInPlace(vm, "the kinds and names of its DRS rules do not pair up")
			continue
		}
		for i, name := range names {
			kind, known := drsKinds[strings.ToLower(strings.NewReplacer(" ", "", "-", "", "_", "").Replace(kinds[i]))]
			if !known {
				in.keepInPlace(vm, fmt.Sprintf("the export does not say what its DRS rule %.60q (%.40s) allows", name, kinds[i]))
				continue
			}
			rule := drsRule{in.hosts[in.s.VMs[vm].Host].pool(), kind, name}
			if members[rule] == nil {
				rules = append(rules, rule)
			}
			members[rule] = append(members[rule], vm)
		}
	}
	for _, rule := range rules {
		limit.Relate(in.s, rule.kind, "DRS rule "+rule.name, members[rule])
	}
}

func (in *inventory) keepInPlace(vm int, reason string) {
	limit.Fix(in.s, vm, reason)
	in.warn("VM %q (vInfo row %d) is not moved: %s", in.s.VMs[vm].ID, in.vms[vm].row, reason)
}
