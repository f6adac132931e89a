// Package cluster is the model that every part of tonnage shares: hosts, VMs,
// the snapshot that a policy reads, the plan that it returns, and the checker
// that stands between a plan and whatever carries it out.
//
// Sizes and times are integers, so "fits" and "at the same time" are exact.
// Hosts and VMs are referred to by their index in a [Snapshot].
package cluster

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Resource names one thing that a host offers and a VM takes.
type Resource int

// The resources, each with the unit it is counted in.
const (
	CPU       Resource = iota // millionths of a core
	Memory                    // bytes
	Storage                   // bytes
	Bandwidth                 // bits a second
)

// Units for the amounts in [Resources].
const (
	Core int64 = 1_000_000
	KiB  int64 = 1 << 10
	MiB  int64 = 1 << 20
	GiB  int64 = 1 << 30
	TiB  int64 = 1 << 40
	Mbit int64 = 1_000_000
	Gbit int64 = 1_000_000_000
)

// DefaultSpeed is the MIPS of a core whose speed is not given.
const DefaultSpeed = 1000

var resourceNames = [...]string{"cpu", "memory", "storage", "bandwidth"}

// gpuName is what reasons call the devices.
const gpuName = "gpu"

// String returns the resource's name as files spell it.
func (r Resource) String() string { return resourceNames[r] }

// Format writes an amount of r with its unit, for a person to read.
func (r Resource) Format(amount int64) string {
	switch {
	case r == CPU && amount == Core:
		return "1 core"
	case r == CPU:
		return inUnits(amount, Core) + " cores"
	case r == Bandwidth:
		return inUnits(amount, Mbit) + " Mbit/s"
	case amount != 0 && amount < MiB:
		return fmt.Sprintf("%d B", amount)
	case amount != 0 && amount < GiB:
		return inUnits(amount, MiB) + " MiB"
	}
	return inUnits(amount, GiB) + " GiB"
}

// FormatAmount is [Resource.Format] for any resource by its name.
func FormatAmount(resource string, amount int64) string {
	if r := slices.Index(resourceNames[:], resource); r >= 0 {
		return Resource(r).Format(amount)
	}
	if (Amount{Name: resource}).IsDisk() {
		return Storage.Format(diskBytes(amount))
	}
	return inUnits(amount, Whole)
}

func inUnits(amount, unit int64) string {
	return strconv.FormatFloat(math.Round(float64(amount)/float64(unit)*1000)/1000, 'f', -1, 64)
}

// Resources holds an amount of each of the four resources that every host has. Others
// go by name, in [Needs] and [Host.Named].
//
//	cluster.Resources{cluster.CPU: 2 * cluster.Core, cluster.Memory: 4 * cluster.GiB}
type Resources [4]int64

// Add returns r + other.
func (r Resources) Add(other Resources) Resources {
	return Resources{r[0] + other[0], r[1] + other[1], r[2] + other[2], r[3] + other[3]}
}

// Sub returns r - other.
func (r Resources) Sub(other Resources) Resources {
	return Resources{r[0] - other[0], r[1] - other[1], r[2] - other[2], r[3] - other[3]}
}

// Within reports whether r is at most limit in every resource.
func (r Resources) Within(limit Resources) bool {
	return r[0] <= limit[0] && r[1] <= limit[1] && r[2] <= limit[2] && r[3] <= limit[3]
}

func speedOrDefault(speed float64) float64 {
	if speed == 0 {
		return DefaultSpeed
	}
	return speed
}
