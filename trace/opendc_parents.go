package trace

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tonnage/tonnage/workload"
)

// links is a column that lists tasks by id: for each item, its row and the id.
type links struct {
	rows []int
	ids  []string
}

func (l *links) column(name string) parquetColumn {
	row := -1
	return parquetColumn{name: name, optional: true, take: func(v parquet.Value, _ int64) error {
		if v.RepetitionLevel() == 0 {
			row++
		}
		if len(l.rows) == maxFragments {
			return fmt.Errorf("it names more than %d tasks, which is the limit", maxFragments)
		}
		if !v.IsNull() {
			l.rows, l.ids = append(l.rows, row), append(l.ids, v.String())
		}
		return nil
	}}
}

// linkTasks has each task come after its parents, and before its children.
func linkTasks(series []workload.Series, parents, children links) error {
	if len(parents.rows)+len(children.rows) == 0 {
		return nil
	}
	rowOf := make(map[string]int, len(series))
	for i := range series {
		rowOf[series[i].Name] = i
	}
	for kind, l := range []links{parents, children} {
		for i, id := range l.ids {
			child := l.rows[i]
			parent, ok := rowOf[id]
			if !ok {
				return fmt.Errorf("row %d: the task %q names %.40q among its %s, but there is no such task", child+1, series[child].Name, id, [...]string{"parents", "children"}[kind])
			}
			if kind == 1 {
				parent, child = child, parent
			}
			series[child].After = append(series[child].After, series[parent].Name)
		}
	}
	return nil
}

// skipEmptyTasks has a task wait, in place of a parent that has no fragments, for that one's parents.
func skipEmptyTasks(series []workload.Series) {
	empty := map[string][]string{}
	for _, s := range series {
		if len(s.Times) == 0 {
			empty[s.Name] = s.After
		}
	}
	for i := range series {
		s := &series[i]
		if len(s.After) == 0 || len(s.Times) == 0 {
			continue
		}
		seen, next := idSet{}, slices.Clone(s.After)
		for s.After = nil; len(next) > 0; next = next[1:] {
			if !seen.add(next[0]) {
				continue
			}
			if above, skipped := empty[next[0]]; skipped {
				next = append(next, above...)
			} else {
				s.After = append(s.After, next[0])
			}
		}
	}
}
