package trace

import (
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

// checkParents makes sure that each task which another comes after exists, and
// that none comes after itself.
func checkParents(r *table.Reader, tasks []workload.Task) error {
	if !r.Has(taskAfter) {
		return nil
	}
	index := make(map[string]int, len(tasks))
	for i := range tasks {
		index[tasks[i].ID] = i
	}
	parents := make([][]int, 0, len(tasks))
	for r.Rewind(); r.Next(); {
		var own []int
		for id := range strings.FieldsSeq(r.Text(taskAfter)) {
			parent, ok := index[id]
			if !ok {
				r.Fail(taskAfter, "task %.60q comes after %.60q, but no task has that id; separate ids by spaces", r.Text(taskID), id)
			}
			own = append(own, parent)
		}
		parents = append(parents, own)
	}
	if r.Err() != nil {
		return r.Err()
	}
	if cycle := findCycle(parents); cycle != nil {
		var ids []string
		for _, task := range append(cycle, cycle[0]) {
			ids = append(ids, tasks[task].ID)
		}
		for r.Rewind(); r.Next() && r.Text(taskID) != ids[0]; {
		}
		r.Fail(taskAfter, "these tasks wait for each other in a circle, so none can start: %.200q", strings.Join(ids, " after "))
	}
	return r.Err()
}

// findCycle returns tasks of which each comes after the next and the last after
// the first, or nil. It uses up parents.
func findCycle(parents [][]int) []int {
	onPath := make([]bool, len(parents))
	var path []int
	for first := range parents {
		for path = append(path, first); len(path) > 0; {
			task := path[len(path)-1]
			if onPath[task] = len(parents[task]) > 0; !onPath[task] {
				path = path[:len(path)-1]
				continue
			}
			parent := parents[task][0]
			if onPath[parent] {
				return path[slices.Index(path, parent):]
			}
			parents[task], path = parents[task][1:], append(path, parent)
		}
	}
	return nil
}
