package sim

import (
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/workload"
)

// dependencies holds tasks back until those that they come after have finished.
// Its slices follow Config.Tasks.
type dependencies struct {
	children [][]int32
	// bytes lies beside children, and is nil unless a network has data to carry.
	bytes [][]float64
	// vmOf is then the VM of each task that has been submitted, and unsent holds the inputs of those that have not.
	vmOf   []*vm
	unsent map[int32][]input
	// followers holds the tasks that a plan puts next on a task's cores.
	followers [][]int32
	// waitsFor counts the unfinished parents and the inputs on their way, and doomed says that one never will finish.
	waitsFor []int32
	doomed   []bool
	held     map[int32]heldTask
	ready    []heldTask
	release  kernel.Timer
}

type input struct {
	from  *vm
	bytes float64
}

type heldTask struct {
	rank int32
	vm   *vm
}

// findDependencies returns nil if no task has any.
func (s *Simulation) findDependencies() (*dependencies, error) {
	tasks := s.config.Tasks
	after := func(t workload.Task) bool { return t.Detail != nil && len(t.Detail.After) > 0 }
	if !s.config.Binding.plans() && !slices.ContainsFunc(tasks, after) {
		return nil, nil
	}
	d := &dependencies{children: make([][]int32, len(tasks)), waitsFor: make([]int32, len(tasks)), doomed: make([]bool, len(tasks)), held: map[int32]heldTask{}}
	if d.release = (kernel.Timer{Priority: atTaskArrival, Fire: s.releaseReady}); s.config.Binding.plans() {
		d.followers = make([][]int32, len(tasks))
	}
	if s.net != nil && slices.ContainsFunc(tasks, func(t workload.Task) bool { return after(t) && t.Detail.Data != nil }) {
		d.bytes, d.vmOf, d.unsent = make([][]float64, len(tasks)), make([]*vm, len(tasks)), map[int32][]input{}
	}
	byID := make(map[string]int32, len(tasks))
	for i := range tasks {
		byID[tasks[i].ID] = int32(i)
	}
	for i, t := range tasks {
		for k := 0; after(t) && k < len(t.Detail.After); k++ {
			parent, ok := byID[t.Detail.After[k]]
			if !ok {
				return nil, fmt.Errorf("task %q comes after %q, but there is no such task", t.ID, t.Detail.After[k])
			}
			d.children[parent], d.waitsFor[i] = append(d.children[parent], int32(i)), d.waitsFor[i]+1
			if d.bytes != nil && t.Detail.Data != nil {
				d.bytes[parent] = append(d.bytes[parent], t.Detail.Data[k])
			} else if d.bytes != nil {
				d.bytes[parent] = append(d.bytes[parent], 0)
			}
		}
	}
	if i := d.firstInCycle(); i >= 0 {
		return nil, fmt.Errorf("task %q can never start: the tasks that it comes after form a circle", tasks[i].ID)
	}
	return d, nil
}

// bytesTo returns what a task sends to its kth child.
func (d *dependencies) bytesTo(parent, k int) float64 {
	if d.bytes == nil {
		return 0
	}
	return d.bytes[parent][k]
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
		s.giveUp(rank, Rejected, "a task that it comes after did not finish"+map[bool]string{true: ", or its VM left before sending its data"}[d.bytes != nil])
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
	for k, child := range d.children[index] {
		switch bytes := d.bytesTo(index, k); {
		case !finished || bytes == 0:
			s.arrived(child, finished)
		case d.vmOf[child] == nil:
			d.unsent[child] = append(d.unsent[child], input{d.vmOf[index], bytes})
		default:
			s.sendInput(child, input{d.vmOf[index], bytes})
		}
	}
	for k := 0; d.followers != nil && k < len(d.followers[index]); k++ {
		s.arrived(d.followers[index][k], true)
	}
}

// fetchInputs notes the VM of a task that is being submitted, and sends for what its parents have left it.
func (s *Simulation) fetchInputs(child int32, v *vm) {
	d := s.tasks.dependencies
	d.vmOf[child] = v
	for _, in := range d.unsent[child] {
		s.sendInput(child, in)
	}
	delete(d.unsent, child)
}

func (s *Simulation) sendInput(child int32, in input) {
	s.send(&transfer{from: end{vm: in.from}, to: end{vm: s.tasks.dependencies.vmOf[child]}, bytes: in.bytes, ended: func(whole bool) { s.arrived(child, whole) }})
}

// arrived tells a task that one thing which it waits for has come, or never will.
func (s *Simulation) arrived(child int32, came bool) {
	d := s.tasks.dependencies
	d.waitsFor[child]--
	d.doomed[child] = d.doomed[child] || !came
	if task, held := d.held[child]; held && (d.waitsFor[child] == 0 || !came) {
		delete(d.held, child)
		d.ready = append(d.ready, task)
		s.kernel.Set(&d.release, s.kernel.Now())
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
