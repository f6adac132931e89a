package cluster

import (
	"math"
	"strings"
)

// diskPrefix begins the name of a resource that is a host's own storage, in GiB. What a VM has
// there is copied when it moves, and is out of reach when its host fails.
const diskPrefix = "disk:"

// LocalDisk returns some bytes of the local storage with a name, rounded up to whole MiB.
func LocalDisk(storage string, bytes int64) Amount {
	mib := (min(bytes, maxBytes) + MiB - 1) / MiB
	return Amount{diskPrefix + storage, mib * Whole / (GiB / MiB)}
}

// IsDisk reports whether the amount is of a local storage.
func (a Amount) IsDisk() bool { return strings.HasPrefix(a.Name, diskPrefix) }

func diskBytes(amount int64) int64 {
	return int64(math.Round(min(float64(amount)/float64(Whole)*float64(GiB), maxBytes)/float64(MiB))) * MiB
}

// Disks returns what the VM has on local storage.
func (v *VM) Disks() (disks Amounts) {
	for i := 0; v.Needs != nil && i < len(v.Needs.Named); i++ {
		if v.Needs.Named[i].IsDisk() {
			disks = append(disks, v.Needs.Named[i])
		}
	}
	return disks
}

// DiskBytes returns the size of its [VM.Disks].
func (v *VM) DiskBytes() (bytes int64) {
	for _, disk := range v.Disks() {
		bytes += diskBytes(disk.Amount)
	}
	return bytes
}

// ToCopy returns the bytes that a move copies: the VM's memory and its local disks.
func (v *VM) ToCopy() int64 { return v.Size[Memory] + v.DiskBytes() }
