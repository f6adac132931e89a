package sim

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
)

// taskWork returns a task's millions of instructions.
func (s *Simulation) taskWork(rank int32) float64 {
	index := s.tasks.index(rank)
	return s.lengthLeft(index) * float64(s.config.Tasks[index].Cores)
}

// giveUp ends a task that is not running, and never will.
func (s *Simulation) giveUp(rank int32, outcome Outcome, reason string) {
	s.unrun += s.taskWork(rank)
	s.endTask(rank, outcome, reason)
}

// sumUnrun counts as asked for, and not granted, the work that no VM's meter has seen:
// what was given up, and what has been submitted and is still waiting to start.
func (s *Simulation) sumUnrun(result *Result, now time.Duration) {
	work := s.unrun
	for _, v := range s.tasks.vms {
		for _, lane := range v.queue.lanes {
			for _, rank := range lane.ranks[lane.head:] {
				work += s.taskWork(rank)
			}
		}
	}
	if d := s.tasks.dependencies; d != nil && len(d.held) > 0 {
		for index := range s.config.Tasks {
			if task, held := d.held[int32(index)]; held {
				work += s.taskWork(task.rank)
			}
		}
	}
	for i := range s.vms {
		v := &s.vms[i]
		if v.unfinished() == "" {
			continue
		}
		if result.VMsUnfinished++; v.life == unborn {
			result.VMsUnstarted++
		}
		if v.batch != nil && v.arrived != Never && v.life != present && v.life != gone {
			work += v.workUntil(horizon)
		}
	}
	for _, v := range s.jobs.vms {
		j := v.job
		coreSeconds := j.Runtime.Seconds() * float64(j.Size[cluster.CPU]) / float64(cluster.Core)
		if result.JobCoreHours += coreSeconds / 3600; j.Outcome == schedule.Rejected {
			result.RejectedCoreHours += coreSeconds / 3600
		}
		if j.Host == cluster.NoHost && (j.Outcome != "" || j.Submit < now) {
			work += coreSeconds * v.speed * (1 - j.kept/float64(j.Runtime))
		}
	}
	result.CPU.add(Balance{Asked: work, Short: work})
	result.UnservedShare = share(result.CPU.Short, result.CPU.Asked)
}
