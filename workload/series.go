package workload

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Series is the demand of one VM over time. A sample holds until the next one.
type Series struct {
	Name string
	// Times holds when each sample starts, rising strictly. Series may share it.
	Times []time.Duration
	// End is when the last sample ends.
	End time.Duration
	// CPU has a value for each sample. Memory has too, or is empty.
	CPU, Memory Samples
	// Size and Speed describe the VM where the trace does, and are zero elsewhere.
	Size  cluster.Resources
	Speed float64
	// Batch says that the series is work to be done, as OpenDC's tasks are. From its first
	// time on it waits for room and for the series named in After. It plays once it has a
	// host, and from its start again if that fails.
	Batch bool
	After []string
}

// Samples is one resource's demand over time.
type Samples struct {
	Values []float64
	// Stream, if set, stands for Values that are too many to hold. Each call starts again
	// from the first, and returns what fills a slice with the next ones.
	Stream func() (fill func(next []float64))
	// Absolute says that the values are cores or bytes. Otherwise they are shares
	// of the VM's size, where 1 is all of it.
	Absolute bool
}

// Empty reports whether there are no samples.
func (s *Samples) Empty() bool { return len(s.Values) == 0 && s.Stream == nil }
