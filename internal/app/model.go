package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// This file reads the models of hosts and VMs that size and what-if are given as key=value.

// decodeKeys reads a flag's key=value pairs as a file's keys would be.
func decodeKeys(flag, pairs string, out any) (*yamlfile.Document, error) {
	set := map[string]string{}
	for pair := range strings.SplitSeq(pairs, ",") {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || set[key] != "" {
			return nil, fault.Inputf("%s takes each key once, as in cpu=64,memory=512, not %q", flag, pair)
		}
		set[key] = value
	}
	doc, err := yamlfile.Parse(flag, "{}")
	if err == nil {
		err = doc.Decode(out, set)
	}
	return doc, err
}

// usualSpeed is that of the middle host, so that a core which states none is like those of today.
func usualSpeed(s *cluster.Snapshot) float64 {
	speeds := make([]float64, len(s.Hosts))
	for i := range speeds {
		speeds[i] = s.Hosts[i].CoreSpeed()
	}
	slices.Sort(speeds)
	return speeds[len(speeds)/2]
}

// usualLimits returns how many pods and attached volumes the middle node of a cluster takes.
func usualLimits(s *cluster.Snapshot) (limits cluster.Amounts) {
	amounts := map[string][]int64{}
	for i := range s.Hosts {
		for _, a := range s.Hosts[i].Named {
			if s.Migration.Restart && (a.Name == driver.Pods || strings.HasPrefix(a.Name, driver.Attachments)) {
				amounts[a.Name] = append(amounts[a.Name], a.Amount)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		slices.Sort(amounts[name])
		limits = append(limits, cluster.Amount{Name: name, Amount: amounts[name][len(amounts[name])/2]})
	}
	return limits
}

// addUsualLimits gives a model those that it does not state, and returns them.
func addUsualLimits(model *cluster.Host, s *cluster.Snapshot) cluster.Amounts {
	added := slices.DeleteFunc(usualLimits(s), func(limit cluster.Amount) bool {
		return slices.ContainsFunc(model.Named, func(a cluster.Amount) bool { return a.Name == limit.Name })
	})
	model.Named = append(model.Named, added...)
	return added
}

func parseModel(pairs string, s *cluster.Snapshot) (cluster.Host, float64, error) {
	var keys struct {
		Name      string  `yaml:"name"`
		Price     float64 `yaml:"price"`
		form.Host `require:"cpu,memory"`
	}
	doc, err := decodeKeys("--host", pairs, &keys)
	if err != nil {
		return cluster.Host{}, 0, err
	}
	model := cluster.Host{ID: keys.Name, Speed: usualSpeed(s)}
	if keys.Check(doc, ""); !(keys.Price >= 0 && keys.Price < 1e15) {
		doc.Errorf("price", "it must be from 0 to 1e15")
	}
	keys.Apply(&model)
	return model, keys.Price, doc.Err()
}

// parseVM returns a VM that is yet to be placed, with all its memory in use.
func parseVM(pairs string, s *cluster.Snapshot) (cluster.VM, error) {
	var keys struct {
		form.VM `require:"cpu,memory"`
	}
	doc, err := decodeKeys("--vm", pairs, &keys)
	if err != nil {
		return cluster.VM{}, err
	}
	vm := keys.Model(doc, "", "new")
	if vm.Speed = cmp.Or(vm.Speed, usualSpeed(s)); doc.Err() != nil {
		return cluster.VM{}, doc.Err()
	}
	if usualLimits(s).Of(driver.Pods) > 0 {
		if vm.Needs = cmp.Or(vm.Needs, new(cluster.Needs)); vm.Needs.Named.Of(driver.Pods) == 0 {
			vm.Needs.Named = vm.Needs.Named.Plus(cluster.Amounts{{Name: driver.Pods, Amount: cluster.Whole}}, +1)
		}
	}
	vm.History.Memory = []float32{1}
	if s.Overcommit.CPU == cluster.Unlimited() {
		vm.History.CPU = []float32{usualUse(s)}
	}
	return vm, nil
}

// usualUse returns the share of their CPU that the fleet's VMs use.
func usualUse(s *cluster.Snapshot) float32 {
	used, size := 0.0, 0.0
	for i := range s.VMs {
		used, size = used+s.VMs[i].Demand(), size+s.VMs[i].MIPS()
	}
	if size == 0 {
		return 1
	}
	return float32(used / size)
}
