package libvirt

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/driver"
)

const (
	copySpace = "https://github.com/tonnage/tonnage/copy"
	// letGoTime is how long the host that a VM has not ended on may take to let go of it.
	letGoTime = 15 * time.Second
)

// copyNote travels in a running VM's metadata while its disks are on two hosts. libvirt deletes
// neither set, and the note says which are this VM's, to whichever process sees the move end.
type copyNote struct {
	XMLName xml.Name `xml:"copy"`
	From    string   `xml:"from,attr"`
	To      string   `xml:"to,attr"`
	Volumes []volume `xml:"volume"`
}

// stale returns the host whose volumes are not the VM's own, given where it runs.
func (n *copyNote) stale(host string) string {
	return map[string]string{n.From: n.To, n.To: n.From}[host]
}

// readCopyNote returns an empty note if the VM has none.
func readCopyNote(conn *virt.Libvirt, domain virt.Domain) (note copyNote, err error) {
	text, err := conn.DomainGetMetadata(domain, metadataElement, virt.OptString{copySpace}, virt.DomainAffectCurrent)
	if refusedWith(err, virt.ErrNoDomainMetadata) {
		return note, nil
	} else if err != nil {
		return note, err
	}
	err = xml.Unmarshal([]byte(text), &note)
	return note, err
}

// writeCopyNote takes the note off if it names no volumes.
func writeCopyNote(conn *virt.Libvirt, domain virt.Domain, note copyNote) error {
	if len(note.Volumes) == 0 {
		return conn.DomainSetMetadata(domain, metadataElement, nil, nil, virt.OptString{copySpace}, virt.DomainAffectCurrent)
	}
	text, err := xml.Marshal(note)
	if err != nil {
		return err
	}
	return conn.DomainSetMetadata(domain, metadataElement, virt.OptString{string(text)}, virt.OptString{"tonnagecopy"}, virt.OptString{copySpace}, virt.DomainAffectCurrent)
}

// makeVolumes makes the empty disks on a target, all or none, and notes them on the VM. Unlike a
// migration, which would make them too, this fails if a file is in the way.
func (c *Cluster) makeVolumes(ctx context.Context, vm, from string, target *daemon, copies []localDisk) error {
	// Once begun it is seen through, lest volumes be left that no note names.
	ctx, cancel := within(context.WithoutCancel(ctx), surveyTimeout)
	defer cancel()
	_, err := ask(ctx, target, func(conn *virt.Libvirt) (_ any, err error) {
		note := copyNote{From: from, To: target.id}
		for i := 0; i < len(copies) && err == nil; i++ {
			if err = makeVolume(conn, copies[i]); err == nil {
				note.Volumes = append(note.Volumes, copies[i].volume)
			}
		}
		if err == nil {
			err = c.onVM(ctx, from, vm, func(conn *virt.Libvirt, domain virt.Domain) error { return writeCopyNote(conn, domain, note) })
		}
		if err != nil {
			err = errors.Join(err, deleteVolumes(conn, note.Volumes))
		}
		return nil, err
	})
	if err != nil {
		return fmt.Errorf("making its disks on %s: %w", target.id, err)
	}
	return nil
}

func makeVolume(conn *virt.Libvirt, disk localDisk) error {
	pool, err := conn.StoragePoolLookupByName(disk.Pool)
	if err != nil {
		return err
	}
	wanted := libvirtxml.StorageVolume{
		Name: disk.Name, Capacity: &libvirtxml.StorageVolumeSize{Value: uint64(disk.bytes)}, Allocation: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: disk.format}},
	}
	if disk.format == "qcow2" {
		wanted.Target.Compat = "1.1"
	}
	text, err := wanted.Marshal()
	if err == nil {
		_, err = conn.StorageVolCreateXML(pool, text, 0)
	}
	return err
}

func deleteVolumes(conn *virt.Libvirt, volumes []volume) error {
	for _, v := range volumes {
		pool, err := conn.StoragePoolLookupByName(v.Pool)
		if err != nil {
			return err
		}
		handle, err := conn.StorageVolLookupByName(pool, v.Name)
		if err == nil {
			err = conn.StorageVolDelete(handle, 0)
		}
		if err != nil && !refusedWith(err, virt.ErrNoStorageVol) {
			return err
		}
	}
	return nil
}

// copyParams names the disks to copy. Left to itself, libvirt would copy shared ones onto themselves.
func copyParams(target *daemon, copies []localDisk) (params []virt.TypedParam) {
	for _, disk := range copies {
		params = append(params, stringParam(virt.MigrateParamMigrateDisks, disk.device))
	}
	if len(copies) > 0 && strings.HasPrefix(target.migrateURI, "unix:") {
		params = append(params, stringParam(virt.MigrateParamDisksURI, target.migrateURI+"-disks"))
	}
	return params
}

var errHeld = errors.New("it is not yet let go")

// dropStaleCopy deletes the disks that a move has left on its other host, if the VM has come to
// rest on this one: the old ones after an arrival, and the half-made ones after a failure.
func (c *Cluster) dropStaleCopy(ctx context.Context, vm, host string) error {
	var note copyNote
	err := c.onVM(ctx, host, vm, func(conn *virt.Libvirt, domain virt.Domain) (err error) {
		note, err = readCopyNote(conn, domain)
		return err
	})
	if err != nil || note.stale(host) == "" {
		return err
	}
	for began := time.Now(); ; time.Sleep(letGoTime / 50) {
		if err = c.deleteCopy(ctx, vm, host, note); !errors.Is(err, errHeld) || time.Since(began) > letGoTime {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%s may be left on %s: %w", note.Volumes[0], note.stale(host), err)
	}
	return c.onVM(ctx, host, vm, func(conn *virt.Libvirt, domain virt.Domain) error { return writeCopyNote(conn, domain, copyNote{}) })
}

func (c *Cluster) deleteCopy(ctx context.Context, vm, host string, note copyNote) error {
	other, err := c.daemon(note.stale(host))
	if err != nil {
		return err
	}
	if err := c.onVM(ctx, host, vm, func(conn *virt.Libvirt, domain virt.Domain) error {
		how, err := presenceOf(conn, domain)
		if err == nil && how != settled {
			err = fmt.Errorf("%w: the VM is not at rest", errHeld)
		}
		return err
	}); err != nil {
		return err
	}
	_, err = ask(ctx, other, func(conn *virt.Libvirt) (any, error) {
		s, err := surveyHost(conn, 0, driver.Moves{CopyLocalDisks: true})
		if err != nil {
			return nil, err
		}
		for _, v := range note.Volumes {
			if user := s.userOf(v, nil); user != "" {
				return nil, fmt.Errorf("%w: %s has it there", errHeld, user)
			}
		}
		return nil, deleteVolumes(conn, note.Volumes)
	})
	return err
}
