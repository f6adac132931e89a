package admit

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
)

// The largest model that is written, far above what general solvers finish.
const (
	maxLPVariables = 10_000_000
	maxLPTerms     = 300_000_000
)

// WriteLP writes the problem for a general solver, in the CPLEX LP format.
//
// The yes-or-no variable xR_H says that request R runs on host H, both counted
// from 0, and xR_H_K that it starts there K steps late. A step is the largest time
// that divides all starts' distances and all durations, so no better answer is lost.
// A model with over 10 million variables or 300 million terms is refused, and so is one in
// which a share of a GPU has devices to choose from. Whole GPUs need only be counted.
func WriteLP(out io.Writer, p *Problem) error {
	if err := p.Validate(); err != nil {
		return err
	}
	m := &lpModel{Problem: p, out: bufio.NewWriter(out), empty: p.calendars(nil), resources: booking.Resources(p.Requests)}
	if err := m.prepare(); err != nil {
		return err
	}
	m.text(fmt.Sprintf("\\ tonnage admit, model version 1\n\\ xR_H_K: request R runs on host H, K steps of %v late; all count from 0\nMax\n weight:", m.step))
	for i := range m.runs {
		m.eachHost(m.runs[i], func(host int) { m.term(p.Requests[m.runs[i].request].Weight, m.runs[i], host) })
	}
	m.text("\nSubject To\n")
	m.writeChoices()
	row := 0
	m.eachPeak(func(alive []lpRun) {
		for host := range p.Hosts {
			m.writeCapacity(row, host, alive)
		}
		row++
	})
	m.text("Binary\n")
	for _, run := range m.runs {
		m.eachHost(run, func(host int) { m.variable(run, host) })
	}
	m.text("\nEnd\n")
	return m.out.Flush()
}

// lpRun is a request that starts some steps late.
type lpRun struct{ request, late int }

type lpModel struct {
	*Problem
	out       *bufio.Writer
	step      time.Duration
	empty     booking.Calendars
	resources []booking.Resource
	asked     [][]int64 // by resource and request
	// unit divides what every request asks of a resource, which keeps coefficients whole and small.
	unit   []int64
	runs   []lpRun // in the order of their requests
	onLine int
}

func (m *lpModel) prepare() error {
	m.unit, m.asked = make([]int64, len(m.resources)), make([][]int64, len(m.resources))
	for i := range m.Requests {
		q := &m.Requests[i]
		m.step = units.GCD(units.GCD(m.step, q.Duration()), q.Start-m.Requests[0].Start)
		for r, resource := range m.resources {
			m.asked[r] = append(m.asked[r], resource.Asked(q))
			m.unit[r] = units.GCD(m.unit[r], m.asked[r][i])
		}
	}
	for i := range m.Requests {
		q, fits, devices := &m.Requests[i], false, 0
		m.eachHost(lpRun{request: i}, func(host int) { fits, devices = true, max(devices, m.Hosts[host].GPUs) })
		switch count, each := q.Needs.Devices(); {
		case count > 0 && each < cluster.Whole && devices > 1:
			return fault.Inputf("%.60q asks for a share of a GPU on hosts that have several, and the LP model has no variables for devices: ask for whole GPUs", q.ID)
		case !fits && q.Promised:
			return fault.Inputf("%.60q is promised, but there is no host that it may have and fits on", q.ID)
		case !fits:
			continue
		case q.MaxDelay/m.step >= time.Duration(maxLPVariables/len(m.Hosts)-len(m.runs)):
			return fault.Inputf("the model would have more than %d variables: use fewer requests or hosts, shorter delays or rounder times", maxLPVariables)
		}
		for late := range int(q.MaxDelay/m.step) + 1 {
			m.runs = append(m.runs, lpRun{i, late})
		}
	}
	if len(m.runs) == 0 {
		return fault.Inputf("no request fits on any host, so there is no model to write")
	}
	terms := 0.0
	m.eachPeak(func(alive []lpRun) { terms += float64(len(alive)) })
	resources := len(slices.DeleteFunc(slices.Clone(m.unit), func(unit int64) bool { return unit == 0 }))
	if terms*float64(len(m.Hosts)*resources) > maxLPTerms {
		return fault.Inputf("the model would have more than %d terms: use fewer requests or hosts, shorter delays or rounder times", maxLPTerms)
	}
	return nil
}

func (m *lpModel) allows(run lpRun, host int) bool {
	q := &m.Requests[run.request]
	return (q.Host == "" || q.Host == m.Hosts[host].ID) && m.empty[host].Suits(q)
}

func (m *lpModel) eachHost(run lpRun, visit func(host int)) {
	for host := range m.Hosts {
		if m.allows(run, host) {
			visit(host)
		}
	}
}

// eachPeak visits the runs alive wherever a finish follows a start. At any other
// time, those alive are among one of these sets.
func (m *lpModel) eachPeak(visit func(alive []lpRun)) {
	type event struct {
		at          time.Duration
		starts, run int32
	}
	events := make([]event, 0, 2*len(m.runs))
	for i, run := range m.runs {
		q, delay := &m.Requests[run.request], time.Duration(run.late)*m.step
		events = append(events, event{q.Start + delay, 1, int32(i)}, event{q.Finish + delay, 0, int32(i)})
	}
	slices.SortFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.at, b.at), int(a.starts-b.starts), int(a.run-b.run))
	})
	var alive []lpRun
	var indices []int32 // of alive, in m.runs
	place := make([]int, len(m.runs))
	for i, e := range events {
		if e.starts == 1 {
			place[e.run] = len(alive)
			alive, indices = append(alive, m.runs[e.run]), append(indices, e.run)
			continue
		}
		if events[i-1].starts == 1 {
			visit(alive)
		}
		at, last := place[e.run], len(alive)-1
		alive[at], indices[at], place[indices[last]] = alive[last], indices[last], at
		alive, indices = alive[:last], indices[:last]
	}
}

// writeChoices lets each request run at most once, and a promised one exactly once.
func (m *lpModel) writeChoices() {
	for i, run := range m.runs {
		if run.late == 0 {
			m.text(fmt.Sprintf(" once%d:", run.request))
		}
		m.eachHost(run, func(host int) { m.term(1, run, host) })
		switch {
		case i+1 < len(m.runs) && m.runs[i+1].late > 0:
		case m.Requests[run.request].Promised:
			m.text(" = 1\n")
		default:
			m.text(" <= 1\n")
		}
	}
}

// writeCapacity writes a row for each resource that the runs could overfill.
func (m *lpModel) writeCapacity(row, host int, alive []lpRun) {
	for r, resource := range m.resources {
		capacity := m.empty[host].Capacity(resource)
		asked := func(run lpRun) int64 {
			if amount := m.asked[r][run.request]; amount > 0 && m.allows(run, host) {
				return amount
			}
			return 0
		}
		left := capacity
		if m.unit[r] == 0 || !slices.ContainsFunc(alive, func(run lpRun) bool { left -= asked(run); return left < 0 }) {
			continue
		}
		name := resource.Name
		if r >= len(cluster.Resources{}) && name != booking.GPU {
			name = fmt.Sprintf("named%d_", r) // The user's name may not be legal here.
		}
		m.text(fmt.Sprintf(" %s%d_%d:", name, host, row))
		for _, run := range alive {
			if amount := asked(run); amount > 0 {
				m.term(float64(amount/m.unit[r]), run, host)
			}
		}
		m.text(fmt.Sprintf(" <= %d\n", capacity/m.unit[r]))
	}
}

// text, like all writing here, leaves any error in the buffer for Flush.
func (m *lpModel) text(s string) {
	_, _ = m.out.WriteString(s)
	m.onLine = 0
}

func (m *lpModel) term(coefficient float64, run lpRun, host int) {
	_, _ = m.out.Write(strconv.AppendFloat(append(m.out.AvailableBuffer(), " +"...), max(coefficient, 0), 'g', -1, 64))
	m.variable(run, host)
}

func (m *lpModel) variable(run lpRun, host int) {
	const perLine = 5 // Some readers take no line longer than 255 characters.
	name := strconv.AppendInt(append(m.out.AvailableBuffer(), " x"...), int64(run.request), 10)
	name = strconv.AppendInt(append(name, '_'), int64(host), 10)
	if run.late > 0 {
		name = strconv.AppendInt(append(name, '_'), int64(run.late), 10)
	}
	if m.onLine++; m.onLine%perLine == 0 {
		name = append(name, '\n')
	}
	_, _ = m.out.Write(name)
}
