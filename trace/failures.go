package trace

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
)

// Failure is a time for which a host, given by its index, is out of use.
type Failure struct {
	Host      int
	At, Lasts time.Duration
}

// Failures reads a table with the columns host, time and duration, and returns it with
// warnings. Dates and Unix timestamps count from start, which they need. What was over by then is left out.
func Failures(path string, hosts []cluster.Host, start time.Time) ([]Failure, []string, error) {
	const host, at, lasts, latest = 0, 1, 2, 99 * 365 * 24 * time.Hour
	r, err := table.Open(path, table.Column{Name: "host", Aliases: []string{"host_id", "hostname"}, Required: true},
		timeColumn, table.Column{Name: "duration", Required: true})
	if err != nil {
		return nil, nil, err
	}
	index := make(map[string]int, len(hosts))
	for i := range hosts {
		index[hosts[i].ID] = i
	}
	var failures []Failure
	over := 0
	for r.Next() {
		h, known := index[r.Text(host)]
		f := Failure{Host: h, At: r.Time(at), Lasts: r.Duration(lasts)}
		dated := r.Dated(at) || f.At >= earliestTimestamp
		if dated && !start.IsZero() {
			f.At -= time.Duration(start.UnixNano())
		}
		if dated && !start.IsZero() && known && f.At < 0 && f.Lasts > 0 {
			if f.At, f.Lasts = 0, f.Lasts+f.At; f.Lasts <= 0 {
				over++
				continue
			}
		}
		switch {
		case !known:
			r.Fail(host, "no host has the id %.60q", r.Text(host))
		case dated && start.IsZero():
			r.Fail(at, "%.60q is a date, and nothing else in the scenario has one: give start", r.Text(at))
		case f.At < 0 || f.At > latest:
			r.Fail(at, "%.60q is not within 99 years after the start of the run", r.Text(at))
		case f.Lasts <= 0 || f.Lasts > latest-f.At:
			r.Fail(lasts, "a failure must last some time, and end within 99 years")
		}
		failures = append(failures, f)
	}
	if r.Err() != nil {
		return nil, nil, r.Err()
	}
	if over > 0 && len(failures) == 0 {
		return nil, nil, fault.Inputf("%s: every failure is over before the run starts, at %s", r.Name(), start.Format(time.RFC3339))
	}
	return failures, append(r.Ignored(), ofFile(r.Name(), counted(nil, over, "failures are over before the run starts"))...), nil
}
