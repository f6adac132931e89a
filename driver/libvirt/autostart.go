package libvirt

import (
	virt "github.com/digitalocean/go-libvirt"
)

// libvirt leaves autostart behind when a VM moves. So the setting travels as a note in the
// VM's metadata, where it outlasts this process, until it is set on the target.
const (
	noteSpace       = "https://github.com/tonnage/tonnage/autostart"
	noteOn, noteOff = "<on/>", "<off/>"
	metadataElement = int32(virt.DomainMetadataElement)
)

// readNote returns whether a VM carries a note, and whether that asks for autostart.
func readNote(conn *virt.Libvirt, domain virt.Domain) (on, found bool, err error) {
	text, err := conn.DomainGetMetadata(domain, metadataElement, virt.OptString{noteSpace}, virt.DomainAffectCurrent)
	if refusedWith(err, virt.ErrNoDomainMetadata) {
		return false, false, nil
	}
	return text == noteOn, err == nil, err
}

func writeNote(conn *virt.Libvirt, domain virt.Domain, on bool) error {
	note := noteOff
	if on {
		note = noteOn
	}
	return conn.DomainSetMetadata(domain, metadataElement, virt.OptString{note}, virt.OptString{"tonnage"}, virt.OptString{noteSpace}, virt.DomainAffectCurrent)
}

// redeemNote gives a VM the setting of its note, if it has one, and takes the note off.
func redeemNote(conn *virt.Libvirt, domain virt.Domain) error {
	on, found, err := readNote(conn, domain)
	if !found {
		return err
	}
	var setting int32
	if on {
		setting = 1
	}
	if err := conn.DomainSetAutostart(domain, setting); err != nil {
		return err
	}
	return conn.DomainSetMetadata(domain, metadataElement, nil, nil, virt.OptString{noteSpace}, virt.DomainAffectCurrent)
}

// startsItself is false of a VM that the daemon does not know.
func startsItself(conn *virt.Libvirt, vm string) (bool, error) {
	domain, err := conn.DomainLookupByName(vm)
	if virt.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	setting, err := conn.DomainGetAutostart(domain)
	return setting != 0, err
}
