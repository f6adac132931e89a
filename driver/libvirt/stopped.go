package libvirt

import (
	"cmp"
	"slices"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/cluster"
)

// readResting reads the definitions of the stopped VMs, and leaves out those that have just gone.
func (s *survey) readResting(conn *virt.Libvirt) error {
	for _, domain := range s.stopped {
		g := &guest{after: reading{domain: domain}, presence: settled, stopped: true}
		switch err := g.describeStopped(conn); {
		case err == nil:
			s.resting = append(s.resting, g)
		case !virt.IsNotFound(err):
			return err
		}
	}
	return nil
}

func (g *guest) describeStopped(conn *virt.Libvirt) error {
	text, err := conn.DomainGetXMLDesc(g.after.domain, virt.DomainXMLInactive)
	if err != nil {
		return err
	}
	saved, errSaved := conn.DomainHasManagedSaveImage(g.after.domain, 0)
	err = cmp.Or(errSaved, g.parse(text), g.readHindrance(conn))
	if saved != 0 {
		g.hindrance = "its saved memory would be left behind"
	}
	return err
}

// addState notes what a live migration carries along with the memory, and an offline one does not.
func (d *demands) addState(g *guest) {
	if d.fixed != "" && d.bound {
		d.fixed += ", and libvirt moves only the definition of a stopped VM"
	}
	if g.OS != nil && g.OS.NVRam != nil {
		d.addFile("NVRAM", g.OS.NVRam.NVRam)
		d.addDisk(g.OS.NVRam.Source)
	}
	if len(g.Devices.TPMs) > 0 {
		d.fix("the state of its TPM would be left behind")
	}
}

// addStopped leaves out the spare definitions of VMs that run elsewhere.
func (n *builder) addStopped() {
	runs, uses := map[virt.UUID]bool{}, map[any]int{}
	for _, s := range n.surveys {
		for i := 0; s != nil && i < len(s.guests); i++ {
			domain := s.guests[i].after.domain
			runs[domain.UUID], uses[domain.Name] = true, uses[domain.Name]+1
		}
		for i := 0; s != nil && i < len(s.stopped); i++ {
			uses[s.stopped[i].Name]++
			uses[s.stopped[i].UUID]++
		}
	}
	for host, s := range n.surveys {
		for i := 0; s != nil && i < len(s.stopped); i++ {
			domain := s.stopped[i]
			read := slices.IndexFunc(s.resting, func(g *guest) bool { return g.after.domain == domain })
			switch {
			case runs[domain.UUID]:
			case !n.moves.MoveStopped || read < 0:
				n.snapshot.Stopped = append(n.snapshot.Stopped, cluster.StoppedVM{ID: domain.Name, Host: host})
			case uses[domain.Name] > 1 || uses[domain.UUID] > 1:
				s.resting[read].Name += "@" + n.daemons[host].id
				n.addVM(s.resting[read], "another host has a VM of its name or UUID")
				n.snapshot.VMs[len(n.snapshot.VMs)-1].Name = domain.Name
			default:
				n.addVM(s.resting[read], "")
			}
		}
	}
}
