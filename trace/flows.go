package trace

import (
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// Flows reads a table with the columns id, start, from, to and bytes, and returns it with warnings. Known
// says whether a name may be an end. Dates and Unix timestamps count from the earliest.
func Flows(path string, known func(end string) bool) (flows Dated[workload.Flow], warnings []string, err error) {
	const id, start, from, to, bytes = 0, 1, 2, 3, 4
	r, err := table.Open(path,
		table.Column{Name: "id", Aliases: []string{"flow_id"}, Required: true},
		table.Column{Name: "start", Aliases: []string{"start_time", "time"}, Required: true, Instant: true},
		table.Column{Name: "from", Aliases: []string{"source", "src"}, Required: true},
		table.Column{Name: "to", Aliases: []string{"destination", "dst"}, Required: true},
		table.Column{Name: "bytes", Aliases: []string{"size"}, Required: true})
	if err != nil {
		return flows, nil, err
	}
	seen, times := make(idSet, min(r.Rows(), mostReserved)), newExtent()
	for r.Next() {
		f := workload.Flow{ID: seen.read(r, id, "flow"), Start: readTime(r, start), From: r.Text(from), To: r.Text(to), Bytes: float64(table.Parse(r, bytes, parseBytes))}
		for _, col := range [...]int{from, to} {
			if !known(r.Text(col)) {
				r.Fail(col, "%.60q is not the id of a VM or a host, nor a host's index", r.Text(col))
			}
		}
		times.add(f.Start, f.ID)
		flows.Items = append(flows.Items, f)
	}
	if r.Err() != nil {
		return flows, nil, r.Err()
	} else if len(flows.Items) == 0 {
		return flows, nil, fault.Inputf("%s has a header but no flows", r.Name())
	}
	origin, date, err := times.origin(r.Dated(start))
	if err != nil {
		return flows, nil, fault.Inputf("%s: %w", r.Name(), err)
	}
	for i := range flows.Items {
		flows.Items[i].Start -= origin
	}
	flows.Origin = date
	return flows, r.Ignored(), nil
}

// parseBytes takes a bare number as bytes, where other sizes are in GiB.
func parseBytes(text string) (int64, error) {
	if _, err := units.Number(text); err == nil {
		text += "B"
	}
	return units.Bytes(text)
}
