package workload

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

// jobPool is how many cores, GiB of memory and GiB of storage JobMix sizes its jobs for.
const jobPool = 20

// longSet is how many jobs a long set has: enough for a queue to build up. About half of
// the jobs that are not in logs are in such sets, and the rest in sets of 30 to 99.
const longSet = 1000

// JobMix generates independent sets of jobs with deadlines, of varied length and load.
// Most sets are many short jobs and a few long ones that each lean on one resource,
// as in the DeepRM experiments. The others are like the log of an HPC machine, with
// run times and sizes that span orders of magnitude, and run times overestimated.
// All are sized for a pool of 20 cores, 20 GiB of memory and 20 GiB of storage.
type JobMix struct {
	// Jobs is about how many there are in all.
	Jobs int
	// Logs is the share of them that are in sets like an HPC log.
	Logs float64
}

// Generate returns the jobs for a seed.
func (m JobMix) Generate(seed uint64) ([]Job, error) {
	if m.Jobs < 1 || m.Jobs > maxJobs || !(m.Logs >= 0 && m.Logs <= 1) {
		return nil, fault.Inputf("there must be from 1 to %d jobs, and a share of logs from 0 to 1", maxJobs)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	var jobs []Job
	var inLogs, inLongSets float64
	for set := 0; len(jobs) < m.Jobs; set++ {
		size, load, draw := longSet, 0.5+0.35*random.Float64(), deepRMJob
		switch total := float64(len(jobs) + size); {
		case inLogs+longSet/2 < m.Logs*total:
			inLogs, load, draw = inLogs+float64(size), 0.3+0.6*random.Float64(), hpcJob(random)
		case inLongSets+longSet < (total-inLogs)/2:
			inLongSets += float64(size)
		default:
			size, load = 30+random.IntN(70), 0.5+0.7*random.Float64()
		}
		jobs = append(jobs, jobSet(random, strconv.Itoa(set), min(size, m.Jobs-len(jobs)), load, draw)...)
	}
	return jobs, nil
}

// jobSet spreads jobs over whole seconds so that they offer a load.
func jobSet(random *rand.Rand, name string, size int, load float64, draw func(*rand.Rand) Job) []Job {
	jobs := make([]Job, size)
	var work, now float64
	for i := range jobs {
		jobs[i] = draw(random)
		work += jobs[i].Runtime.Seconds() * float64(jobs[i].Size[cluster.CPU]) / float64(jobPool*cluster.Core)
	}
	for i := range jobs {
		j := &jobs[i]
		j.ID, j.Set, j.Submit = strconv.Itoa(i), name, time.Duration(now)*time.Second
		j.Deadline = j.Submit + time.Duration(math.Ceil(j.Expected.Seconds()*(1.5+2.5*random.Float64())))*time.Second
		now += random.ExpFloat64() * work / float64(size) / load
	}
	return jobs
}

func deepRMJob(random *rand.Rand) (j Job) {
	if j.Runtime = time.Duration(1+random.IntN(3)) * time.Second; random.IntN(5) == 0 {
		j.Runtime = time.Duration(10+random.IntN(6)) * time.Second
	}
	j.Expected = j.Runtime
	dominant := random.IntN(3)
	for r, unit := range [...]int64{cluster.Core, cluster.GiB, cluster.GiB} {
		if j.Size[r] = (1 + random.Int64N(2)) * unit; r == dominant {
			j.Size[r] = (5 + random.Int64N(6)) * unit
		}
	}
	return j
}

// hpcJob returns the jobs of one imaginary machine. Its users repeat themselves,
// and on most machines they ask for too long and have jobs that fail at once.
func hpcJob(random *rand.Rand) func(*rand.Rand) Job {
	spread, padding, smallest := 1+1.5*random.Float64(), 1.5*float64(random.IntN(3)), 7+random.IntN(5)
	var j Job
	return func(random *rand.Rand) Job {
		if j.Runtime > 0 && random.IntN(3) == 0 {
			return j
		}
		seconds := min(10+math.Exp(6+spread*random.NormFloat64()), 100_000)
		j.Runtime = time.Duration(seconds) * time.Second
		j.Expected = time.Duration(seconds*math.Exp(padding*random.Float64())) * time.Second
		if padding > 0 && random.IntN(5) == 0 {
			j.Runtime = time.Duration(10+random.IntN(50)) * time.Second
		}
		halvings := max(random.IntN(smallest), random.IntN(smallest))
		j.Size = cluster.Resources{jobPool * cluster.Core >> halvings, jobPool * cluster.GiB >> halvings, jobPool * cluster.GiB >> halvings}
		return j
	}
}
