package libvirt

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

const (
	// readingGap is the least time between the two readings of CPU time.
	readingGap = time.Second
	// balloonAge is the oldest report of a guest's memory that is believed. A balloon
	// that is not polled keeps repeating what the guest said as it booted.
	balloonAge = 10 * time.Minute
)

// survey is what one host said of itself.
type survey struct {
	size         cluster.Resources
	capabilities libvirtxml.Caps
	guests       []*guest
	stopped      []virt.Domain
	// resting has their definitions, and volumes and room describe the local pools. They are
	// read only for the moves that need them.
	resting            []*guest
	volumes            map[volume]bool
	room               cluster.Amounts
	ownMemory, hugeKiB int64
	pages              cluster.Amounts
	// offers holds the networks, interfaces and pools that VMs can use there.
	offers   map[need]bool
	pools    []libvirtxml.StoragePool
	warnings []string
}

// guest is a VM as one host sees it.
type guest struct {
	libvirtxml.Domain
	host          int
	presence      presence
	before, after reading
	// hindrance is what, beside its definition, keeps it from migrating.
	hindrance string
	// noted says that it carries an autostart setting from another host.
	persistent, noted bool
	stopped           bool
	copyNote          copyNote
	// capacities has the bytes of its disks by device, and nextDisks those of its stored definition.
	capacities map[string]int64
	nextDisks  []libvirtxml.DomainDisk
}

// reading is a guest's statistics at one instant.
type reading struct {
	domain virt.Domain
	at     time.Time
	values map[string]int64
}

func surveyHost(conn *virt.Libvirt, gap time.Duration, moves driver.Moves) (*survey, error) {
	first, err := readGuests(conn)
	if err != nil {
		return nil, err
	}
	due := time.After(gap)
	s := &survey{offers: map[need]bool{}}
	if err := errors.Join(s.readNode(conn), s.readOffers(conn)); err != nil {
		return nil, err
	}
	if len(first) > 0 {
		<-due
	}
	second, err := readGuests(conn)
	if err != nil {
		return nil, err
	}
	for uuid, after := range second {
		g := &guest{before: first[uuid], after: after}
		err := g.describe(conn)
		if err == nil && moves.CopyLocalDisks && (g.presence == settled || g.presence == leaving) {
			err = g.readDisks(conn)
		}
		if err != nil {
			return nil, fmt.Errorf("VM %s: %w", after.domain.Name, err)
		}
		if g.presence != absent {
			s.guests = append(s.guests, g)
			s.offerInterfacesOf(g)
		}
	}
	if s.stopped, _, err = conn.ConnectListAllDomains(1, virt.ConnectListDomainsInactive); err != nil {
		return nil, err
	}
	slices.SortFunc(s.stopped, func(a, b virt.Domain) int { return cmp.Compare(a.Name, b.Name) })
	if err := errors.Join(s.readTopology(conn), s.readOwnMemory(conn)); err != nil {
		return nil, err
	}
	if moves.CopyLocalDisks || moves.MoveStopped {
		err = s.readResting(conn)
	}
	if err == nil && moves.CopyLocalDisks {
		err = s.readVolumes(conn)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// clashesWith reports whether a stopped VM stands in a guest's way. The guest's own definition
// is simply replaced, but would make a transient guest persistent.
func (s *survey) clashesWith(g *guest) bool {
	return slices.ContainsFunc(s.stopped, func(other virt.Domain) bool {
		name, uuid := other.Name == g.after.domain.Name, other.UUID == g.after.domain.UUID
		return name != uuid || name && (!g.persistent || g.stopped)
	})
}

func (s *survey) readNode(conn *virt.Libvirt) error {
	_, kib, threads, _, _, _, _, _, err := conn.NodeGetInfo()
	if err != nil {
		return err
	}
	s.size = cluster.Resources{cluster.CPU: int64(threads) * cluster.Core, cluster.Memory: int64(kib) * cluster.KiB}
	text, err := conn.ConnectGetCapabilities()
	if err != nil {
		return err
	}
	return s.capabilities.Unmarshal(text)
}

func readGuests(conn *virt.Libvirt) (map[virt.UUID]reading, error) {
	const stats = virt.DomainStatsState | virt.DomainStatsCPUTotal | virt.DomainStatsBalloon | virt.DomainStatsVCPU
	const flags = virt.ConnectGetAllDomainsStatsActive | virt.ConnectGetAllDomainsStatsNowait
	records, err := conn.ConnectGetAllDomainStats(nil, uint32(stats), uint32(flags))
	readings, now := map[virt.UUID]reading{}, time.Now()
	for _, record := range records {
		readings[record.Dom.UUID] = reading{record.Dom, now, numbers(record.Params)}
	}
	return readings, err
}

// describe leaves a guest absent if it has gone since it was listed.
func (g *guest) describe(conn *virt.Libvirt) error {
	text, err := conn.DomainGetXMLDesc(g.after.domain, 0)
	if virt.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := g.parse(text); err != nil {
		return err
	}
	if g.presence, err = presenceOf(conn, g.after.domain); g.presence != settled {
		return err
	}
	g.noted = g.Metadata != nil && strings.Contains(g.Metadata.XML, noteSpace)
	if g.Metadata != nil && strings.Contains(g.Metadata.XML, copySpace) {
		g.copyNote, _ = readCopyNote(conn, g.after.domain) // It serves only a warning.
	}
	if err = g.readHindrance(conn); refusedWith(err, virt.ErrNoDomain, virt.ErrOperationInvalid) {
		return nil // It has just stopped or left.
	}
	return err
}

func (g *guest) readHindrance(conn *virt.Libvirt) error {
	domain := g.after.domain
	persistent, errPersistent := conn.DomainIsPersistent(domain)
	snapshots, errSnapshots := conn.DomainSnapshotNum(domain, 0)
	job, _, _, _, _, _, _, _, _, _, _, _, errJob := conn.DomainGetJobInfo(domain)
	_, checkpoints, _ := conn.DomainListAllCheckpoints(domain, 0, 0) // An old daemon has none.
	switch g.persistent = persistent != 0; {
	case snapshots > 0:
		g.hindrance = "libvirt migrates no VM that has snapshots"
	case checkpoints > 0:
		g.hindrance = "its backup checkpoints would be left behind"
	case !g.stopped && (errJob != nil || virt.DomainJobType(job) != virt.DomainJobNone):
		g.hindrance = "a job, such as a backup, runs on it"
	}
	return cmp.Or(errPersistent, errSnapshots)
}

// parse reads a running guest's definition. That shows a card on a network as plugged
// into the bridge behind it, which may differ on a target, so the network is put back.
func (g *guest) parse(text string) error {
	var live struct {
		Cards []struct {
			Source struct {
				Network string `xml:"network,attr"`
			} `xml:"source"`
		} `xml:"devices>interface"`
	}
	if err := errors.Join(g.Unmarshal(text), xml.Unmarshal([]byte(text), &live)); err != nil {
		return err
	}
	if g.Devices == nil {
		g.Devices = &libvirtxml.DomainDeviceList{}
	}
	for i, card := range live.Cards {
		if source := g.Devices.Interfaces[i].Source; card.Source.Network != "" && source.Hostdev == nil {
			*source = libvirtxml.DomainInterfaceSource{Network: &libvirtxml.DomainInterfaceSourceNetwork{Network: card.Source.Network}}
		}
	}
	return nil
}

func (g *guest) vm() cluster.VM {
	if g.stopped {
		return cluster.VM{ID: g.Name, Host: g.host, Stopped: true, Labels: map[string]string{"uuid": g.UUID}}
	}
	now := g.after.values
	// A balloon can give memory back to its guest at any time, so the maximum is what is allocated.
	vcpus, kib := max(now["vcpu.current"], 1), now["balloon.maximum"]
	if kib == 0 && g.Memory != nil {
		kib = int64(g.Memory.Value)
	}
	vm := cluster.VM{
		ID: g.Name, Host: g.host,
		Size:   cluster.Resources{cluster.CPU: vcpus * cluster.Core, cluster.Memory: kib * cluster.KiB},
		Labels: map[string]string{"uuid": g.UUID},
	}
	if pages := g.pages(); pages != nil {
		vm.Needs = &cluster.Needs{Named: pages}
	}
	if virt.DomainState(now["state.state"]) == virt.DomainPaused {
		vm.Labels["state"] = "paused"
	}
	if cores, ok := coresUsed(g.before, g.after); ok {
		vm.History.CPU = []float32{float32(min(cores/float64(vcpus), 1))}
	}
	if used, ok := kibUsed(g.after); ok && kib > 0 {
		vm.History.Memory = []float32{float32(min(float64(used)/float64(kib), 1))}
	}
	return vm
}

// coresUsed fails if the counter restarted, as it does with each new QEMU process.
func coresUsed(before, after reading) (float64, bool) {
	from, hadFrom := before.values["cpu.time"]
	to, hadTo := after.values["cpu.time"]
	if !hadFrom || !hadTo || to < from || before.domain.ID != after.domain.ID {
		return 0, false
	}
	return float64(to-from) / float64(after.at.Sub(before.at)), true
}

func kibUsed(r reading) (int64, bool) {
	free, ok := r.values["balloon.usable"]
	if !ok {
		free, ok = r.values["balloon.unused"]
	}
	fresh := r.at.Sub(time.Unix(r.values["balloon.last-update"], 0)) < balloonAge
	return max(r.values["balloon.current"]-free, 0), ok && fresh
}
