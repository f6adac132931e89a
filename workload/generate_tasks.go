package workload

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

// Limits on what is generated. They keep a slip of the finger from filling the
// machine's memory or the simulator's clock.
const (
	maxTasks    = 20_000_000
	maxLength   = 1e15 // millions of instructions
	maxJobs     = 10_000_000
	maxArrivals = 1_000_000
	maxVMs      = 1_000_000
	maxSamples  = 200_000_000
	// maxStreamed is higher, as a run keeps 4 bytes of history for a sample, and not its 8 too.
	maxStreamed = 600_000_000
	maxYears    = 100
	maxSpan     = maxYears * 365 * day
)

// Distribution is how generated values spread around their mean.
type Distribution string

// The distributions. The empty one means Exponential.
const (
	Exponential Distribution = "exponential"
	Uniform     Distribution = "uniform" // from nothing to twice the mean
	Fixed       Distribution = "fixed"
)

// draw returns a positive value with a mean of 1.
func (d Distribution) draw(r *rand.Rand) float64 {
	switch d {
	case Fixed:
		return 1
	case Uniform:
		return 2 * (1 - r.Float64())
	default:
		return max(r.ExpFloat64(), 0x1p-53)
	}
}

// TaskMix describes a stream of tasks that arrive at random, as a Poisson process.
type TaskMix struct {
	Count int
	// Gap is the mean time between arrivals. With zero, all arrive at the start.
	Gap time.Duration
	// Length is the mean work for each core, in millions of instructions.
	Length float64
	// Distribution is that of the lengths.
	Distribution Distribution
	// Cores lists the sizes to draw from, each as likely as the next; repeat one
	// to make it likelier. Empty means one core.
	Cores []int
}

// Generate returns the tasks in order of arrival, with ids from 0. Arrivals,
// lengths and sizes are drawn apart, so changing one leaves the others as they
// were, and a larger Count only adds tasks.
func (m TaskMix) Generate(seed uint64) ([]Task, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	gaps, lengths, sizes := stream(seed, "gap", 0), stream(seed, "length", 0), stream(seed, "cores", 0)
	tasks := make([]Task, m.Count)
	var now time.Duration
	for i := range tasks {
		gap := float64(m.Gap) * gaps.ExpFloat64()
		if gap > float64(maxSpan-now) {
			return nil, fault.Inputf("%d tasks with a gap of %s would arrive over more than %d years", m.Count, m.Gap, maxYears)
		}
		now += time.Duration(gap + 0.5)
		tasks[i] = Task{ID: strconv.Itoa(i), Submit: now, Length: m.Length * m.Distribution.draw(lengths), Cores: 1}
		if len(m.Cores) > 0 {
			tasks[i].Cores = m.Cores[sizes.IntN(len(m.Cores))]
		}
	}
	return tasks, nil
}

func (m TaskMix) validate() error {
	switch {
	case m.Count < 1 || m.Count > maxTasks:
		return fault.Inputf("the count of tasks must be from 1 to %d, not %d", maxTasks, m.Count)
	case m.Gap < 0:
		return fault.Inputf("the gap between tasks cannot be negative")
	case !(m.Length > 0 && m.Length <= maxLength):
		return fault.Inputf("the length of a task must be above 0 and at most %g, not %g", maxLength, m.Length)
	case !slices.Contains([]Distribution{"", Exponential, Uniform, Fixed}, m.Distribution):
		return fault.Inputf("the distribution must be %s, %s or %s, not %q", Exponential, Uniform, Fixed, m.Distribution)
	case len(m.Cores) > 0 && slices.Min(m.Cores) < 1:
		return fault.Inputf("a task needs at least 1 core, not %d", slices.Min(m.Cores))
	case len(m.Cores) > 0 && slices.Max(m.Cores) > math.MaxInt32:
		return fault.Inputf("a task can have at most %d cores", math.MaxInt32)
	}
	return nil
}

// stream returns random numbers that are independent for each seed, purpose and index.
func stream(seed uint64, purpose string, index int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(index))
	copy(key[16:], purpose)
	return rand.New(rand.NewChaCha8(key))
}
