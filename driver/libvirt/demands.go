package libvirt

import (
	"cmp"
	"reflect"
	"slices"

	"libvirt.org/go/libvirtxml"
)

// demands is what a VM's devices ask of a host that is to receive it.
type demands struct {
	sharedPaths []string
	pools       []libvirtxml.StoragePool // of its present host

	needs  []need
	copies []localDisk
	// fixed is the first reason found why it cannot migrate, and bound says that it could
	// not start on another host either.
	fixed string
	bound bool
}

func demandsOf(domain *libvirtxml.Domain, pools []libvirtxml.StoragePool, sharedPaths []string) *demands {
	d := &demands{sharedPaths: sharedPaths, pools: pools}
	devices := domain.Devices
	for _, disk := range devices.Disks {
		d.addDrive(disk)
	}
	d.addPinning(domain)
	for _, shared := range devices.Shmems {
		if shared.Role != "master" {
			d.fix("it shares memory with its host")
		}
	}
	if domain.OS != nil {
		d.addFile("kernel", domain.OS.Kernel)
		d.addFile("initrd", domain.OS.Initrd)
	}
	d.addInterfaces(devices.Interfaces)
	if len(devices.Hostdevs) > 0 {
		d.bind("a device of its host is passed through")
	}
	if len(devices.Filesystems) > 0 {
		d.fix("it mounts a folder of its host")
	}
	for _, tpm := range devices.TPMs {
		if tpm.Backend != nil && tpm.Backend.Passthrough != nil {
			d.bind("its host's TPM is passed through")
		}
	}
	if domain.LaunchSecurity != nil {
		d.fix("its memory is encrypted")
	}
	if domain.CPU != nil && slices.ContainsFunc(domain.CPU.Features, func(f libvirtxml.DomainCPUFeature) bool {
		return f.Name == "invtsc" && f.Policy == "require"
	}) && !hasFixedTSC(domain.Clock) {
		d.fix("its CPU has invtsc without a set frequency")
	}
	return d
}

func hasFixedTSC(clock *libvirtxml.DomainClock) bool {
	return clock != nil && slices.ContainsFunc(clock.Timer, func(t libvirtxml.DomainTimer) bool {
		return t.Name == "tsc" && t.Frequency > 0
	})
}

func (d *demands) fix(reason string) { d.fixed = cmp.Or(d.fixed, reason) }

func (d *demands) bind(reason string) {
	d.fix(reason)
	d.bound = true
}

func (d *demands) addDrive(disk libvirtxml.DomainDisk) {
	bound := d.bound
	d.addDisk(disk.Source)
	for layer := disk.BackingStore; layer != nil; layer = layer.BackingStore {
		d.addDisk(layer.Source)
	}
	if disk.Device == "cdrom" { // It can start without.
		d.bound = bound
	}
	if disk.Mirror != nil {
		d.fix("a block job runs on one of its disks")
	}
	if disk.Transient != nil {
		d.fix("it has a transient disk")
	}
	d.addSecrets(disk.Auth, disk.Encryption)
	if source := disk.Source; source != nil {
		d.addSecrets(cmp.Or(source.Network, new(libvirtxml.DomainDiskSourceNetwork)).Auth, source.Encryption)
	}
}

func (d *demands) addSecrets(auth *libvirtxml.DomainDiskAuth, encryption *libvirtxml.DomainDiskEncryption) {
	if auth != nil && auth.Secret != nil {
		d.needs = append(d.needs, secretNeed(cmp.Or(auth.Secret.UUID, auth.Secret.Usage)))
	}
	for i := 0; encryption != nil && i < len(encryption.Secrets); i++ {
		d.needs = append(d.needs, secretNeed(cmp.Or(encryption.Secrets[i].UUID, encryption.Secrets[i].Usage)))
	}
}

func (d *demands) addDisk(source *libvirtxml.DomainDiskSource) {
	switch {
	case source == nil, reflect.ValueOf(*source).IsZero(): // an empty drive, or the end of a chain
	case source.Network != nil:
	case source.File != nil:
		d.addFile("disk", source.File.File)
	case source.Block != nil:
		d.addFile("disk", source.Block.Dev)
	case source.Volume != nil:
		d.addVolume(source.Volume)
	default:
		d.fix("a disk is served by its host")
	}
}

func (d *demands) isShared(file string) bool {
	return slices.ContainsFunc(d.sharedPaths, func(folder string) bool { return under(file, folder) })
}

func (d *demands) addFile(kind, file string) {
	if file == "" || d.isShared(file) {
		return
	}
	for i := range d.pools {
		if pool := &d.pools[i]; isNetworked(pool) && holds(pool, file) {
			d.needs = append(d.needs, poolNeed(pool))
			return
		}
	}
	d.bind("local " + kind + " " + file)
}

func (d *demands) addVolume(volume *libvirtxml.DomainDiskSourceVolume) {
	if volume.Pool == "" {
		return // an empty drive
	}
	for i := range d.pools {
		if pool := &d.pools[i]; pool.Name == volume.Pool && (isNetworked(pool) || d.isShared(poolPath(pool))) {
			d.needs = append(d.needs, poolNeed(pool))
			return
		}
	}
	d.bind("local disk " + volume.Volume + " in pool " + volume.Pool)
}

func (d *demands) addInterfaces(interfaces []libvirtxml.DomainInterface) {
	for _, nic := range interfaces {
		if nic.FilterRef != nil {
			d.needs = append(d.needs, filterNeed(nic.FilterRef.Filter))
		}
		switch source := nic.Source; {
		case source == nil:
		case source.Network != nil:
			d.needs = append(d.needs, networkNeed(source.Network.Network))
		case source.Bridge != nil:
			d.needs = append(d.needs, interfaceNeed(source.Bridge.Bridge))
		case source.Direct != nil:
			d.needs = append(d.needs, interfaceNeed(source.Direct.Dev))
		case source.Hostdev != nil, source.VDPA != nil:
			d.fix("a network card of its host is passed through")
		case source.VHostUser != nil:
			d.fix("a network card is served by a process on its host")
		}
	}
}
