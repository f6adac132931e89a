package libvirt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// usualHugePage, in KiB, is what x86 hosts mount by default. Smaller pages are ordinary ones.
	usualHugePage = 2048
	// mostCPUs is libvirt's own limit on a CPU set.
	mostCPUs = 16384
)

func cpuNeed(id int) need  { return need{"the CPUs that it is pinned to", strconv.Itoa(id)} }
func cellNeed(id int) need { return need{"the NUMA nodes that it is pinned to", strconv.Itoa(id)} }

// hugePages names the resource that counts pages of a size.
func hugePages(kib int64) string { return fmt.Sprintf("hugepages_%dk", kib) }

// members reads a set such as "0-3,^2,8".
func members(set string) (ids []int) {
	for part := range strings.SplitSeq(set, ",") {
		span, excluded := strings.CutPrefix(strings.TrimSpace(part), "^")
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for id := first; err == nil && id <= min(last, mostCPUs); id++ {
			if excluded {
				ids = slices.DeleteFunc(ids, func(other int) bool { return other == id })
			} else {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (d *demands) addPinning(domain *libvirtxml.Domain) {
	add := func(set string, needOf func(int) need) {
		for _, id := range members(set) {
			d.needs = append(d.needs, needOf(id))
		}
	}
	if domain.VCPU != nil {
		add(domain.VCPU.CPUSet, cpuNeed)
	}
	if tune := domain.CPUTune; tune != nil {
		for _, pin := range tune.VCPUPin {
			add(pin.CPUSet, cpuNeed)
		}
		for _, pin := range tune.IOThreadPin {
			add(pin.CPUSet, cpuNeed)
		}
		if tune.EmulatorPin != nil {
			add(tune.EmulatorPin.CPUSet, cpuNeed)
		}
	}
	if tune := domain.NUMATune; tune != nil {
		for _, node := range tune.MemNodes {
			add(node.Nodeset, cellNeed)
		}
		if tune.Memory != nil {
			add(tune.Memory.Nodeset, cellNeed)
		}
	}
}

// pages returns the huge pages that back a guest, or nil. A running guest's sizes are in KiB.
func (g *guest) pages() cluster.Amounts {
	if g.MemoryBacking == nil || g.MemoryBacking.MemoryHugePages == nil || g.Memory == nil {
		return nil
	}
	size := int64(usualHugePage)
	if listed := g.MemoryBacking.MemoryHugePages.Hugepages; len(listed) > 0 {
		size = int64(listed[0].Size)
	}
	if size < usualHugePage {
		return nil
	}
	return cluster.Amounts{{Name: hugePages(size), Amount: (int64(g.Memory.Value) + size - 1) / size * cluster.Whole}}
}

// readTopology notes the host's CPUs and NUMA nodes, and the huge pages that are free or its guests'.
func (s *survey) readTopology(conn *virt.Libvirt) error {
	numa := s.capabilities.Host.NUMA
	if numa == nil || numa.Cells == nil {
		return nil
	}
	pages := map[string]int64{}
	for _, cell := range numa.Cells.Cells {
		if s.offers[cellNeed(cell.ID)] = true; cell.CPUS != nil {
			for _, cpu := range cell.CPUS.CPUs {
				s.offers[cpuNeed(cpu.ID)] = true
			}
		}
		for _, kind := range cell.PageInfo {
			if kind.Size < usualHugePage || kind.Count == 0 {
				continue
			}
			free, err := conn.NodeGetFreePages([]uint32{uint32(kind.Size)}, int32(cell.ID), 1, 0)
			if lost(err) {
				return err
			}
			for _, count := range free {
				pages[hugePages(int64(kind.Size))] += int64(count) * cluster.Whole
			}
			s.hugeKiB += int64(kind.Count) * int64(kind.Size)
		}
	}
	for _, g := range s.guests {
		for _, held := range g.pages() {
			pages[held.Name] += held.Amount
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		s.pages = append(s.pages, cluster.Amount{Name: name, Amount: pages[name]})
	}
	return nil
}

// readOwnMemory finds what the host uses beside its guests, caches and huge pages.
func (s *survey) readOwnMemory(conn *virt.Libvirt) error {
	const allCells, figures = -1, 4
	stats, _, err := conn.NodeGetMemoryStats(figures, allCells, 0)
	if lost(err) {
		return err
	}
	kib := -s.hugeKiB
	for _, stat := range stats {
		if stat.Field == "total" {
			kib += int64(stat.Value)
		} else { // free, buffers and cached
			kib -= int64(stat.Value)
		}
	}
	for _, g := range s.guests {
		kib -= cmp.Or(g.after.values["balloon.rss"], g.after.values["balloon.current"])
	}
	s.ownMemory = min(max(kib*cluster.KiB, 0), s.size[cluster.Memory])
	return nil
}
