package sim

import (
	"fmt"

	"github.com/tonnage/tonnage/internal/kernel"
)

// dependencies holds tasks back until those that they come after have finished.
// Its slices follow Config.Tasks.
type dependencies struct {
	children [][]int32
	// waitsFor counts the unfinished parents, and doomed says that one never will finish.
	waitsFor []int32
	doomed   []bool
	held     map[int32]heldTask
	ready    []heldTask
	release  kernel.Timer
}

type heldTask struct {
	rank int32
	vm   *vm
}

// findDependencies returns nil if no task has any.
func (s *Simulation) findDependencies() (*dependencies, error) {
	tasks := s.config.Tasks
	var d *dependencies
	var byID map[string]int32
	for i := range tasks {
		if tasks[i].Detail == nil || len(tasks[i].Detail.After) == 0 {
			continue
		}
		if d == nil {
			d = &dependencies{children: make([][]int32, len(tasks)), waitsFor: make([]int32, len(tasks)), doomed: make([]bool, len(tasks)), held: map[int32]heldTask{}}
			d.release, byID = kernel.Timer{Priority: atTaskArrival, Fire: s.releaseReady}, make(map[string]int32, len(tasks))
			for j := range tasks {
				byID[tasks[j].ID] = int32(j)
			}
		}
		for _, id := range tasks[i].Detail.After {
			parent, ok := byID[id]
			if !ok {
				return nil, fmt.Errorf("task %q comes after %q, but there is no such task", tasks[i].ID, id)
			}
			d.children[parent], d.waitsFor[i] = append(d.children[parent], int32(i)), d.waitsFor[i]+1
		}
	}
	if d != nil {
		if i := d.firstInCycle(); i >= 0 {
			return nil, fmt.Errorf("task %q can never start: the tasks that it comes after form a circle", tasks[i].ID)
		}
	}
	return d, nil
}

func (d *dependencies) firstInCycle() int {
	waitsFor := append([]int32(nil), d.waitsFor...)
	var free []int32
	for i, count := range waitsFor {
		if count == 0 {
			free = append(free, int32(i))
		}
	}
	for n := 0; n < len(free); n++ {
		for _, child := range d.children[free[n]] {
			if waitsFor[child]--; waitsFor[child] == 0 {
				free = append(free, child)
			}
		}
	}
	for i, count := range waitsFor {
		if count > 0 {
			return i
		}
	}
	return -1
}

// submit passes on a task that has arrived, or holds it back.
func (s *Simulation) submit(rank int32, v *vm) {
	d, index := s.tasks.dependencies, int32(s.tasks.index(rank))
	switch {
	case d != nil && d.doomed[index]:
		s.giveUp(rank, Rejected, "a task that it comes after did not finish")
	case d != nil && d.waitsFor[index] > 0:
		d.held[index] = heldTask{rank, v}
	case s.scaler != nil && !namesVM(&s.config.Tasks[index]):
		s.dispatch(rank, s.leastBusy(rank, v))
	default:
		s.dispatch(rank, v)
	}
}

// passOn tells a task's children that it has ended.
func (s *Simulation) passOn(index int, finished bool) {
	d := s.tasks.dependencies
	for _, child := range d.children[index] {
		d.waitsFor[child]--
		d.doomed[child] = d.doomed[child] || !finished
		if task, held := d.held[child]; held && (d.waitsFor[child] == 0 || !finished) {
			delete(d.held, child)
			d.ready = append(d.ready, task)
			s.kernel.Set(&d.release, s.kernel.Now())
		}
	}
}

func (s *Simulation) releaseReady() {
	d := s.tasks.dependencies
	ready := d.ready
	d.ready = nil
	for _, task := range ready {
		s.submit(task.rank, task.vm)
	}
}
