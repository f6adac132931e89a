package report

import (
	"slices"

	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/snapshot"
)

// freeing returns the hosts that a plan powers off, the cheapest first, and how many of its
// moves it takes to have emptied each along with those before it.
func freeing(p *snapshot.Plan) (hosts, moves []int) {
	leaving := map[int][]int{}
	for i, m := range p.Moves {
		leaving[m.From] = append(leaving[m.From], i)
	}
	made := make([]bool, len(p.Moves))
	// needs returns the moves not yet made that a host's own wait for.
	needs := func(host int) (all []int) {
		for queue := slices.Clone(leaving[host]); len(queue) > 0; queue = queue[1:] {
			if i := queue[0]; !made[i] {
				made[i], all, queue = true, append(all, i), append(queue, p.Moves[i].After...)
			}
		}
		for _, i := range all {
			made[i] = false
		}
		return all
	}
	costs := map[int]int{}
	for _, host := range p.PowerOff {
		costs[host] = len(needs(host))
	}
	total := 0
	for _, host := range slices.SortedStableFunc(slices.Values(p.PowerOff), func(a, b int) int { return costs[a] - costs[b] }) {
		for _, i := range needs(host) {
			made[i], total = true, total+1
		}
		hosts, moves = append(hosts, host), append(moves, total)
	}
	return hosts, moves
}

// planCurve shows what each further host costs, in at most a screen of rows.
func planCurve(p *snapshot.Plan) Table {
	const rows = 20
	t := Table{Header: []string{"Hosts freed", "Moves", "More", "Last host"}, Figures: []int{0, 1, 2}}
	hosts, moves := freeing(p)
	every, before := (len(hosts)+rows-1)/rows, 0
	for i, host := range hosts {
		if (len(hosts)-1-i)%every == 0 {
			t.Rows = append(t.Rows, []string{Count(i + 1), Count(moves[i]), Count(moves[i] - before), p.Basis.Hosts[host].ID})
			before = moves[i]
		}
	}
	return t
}

func planCurveChart(p *snapshot.Plan) page.Chart {
	line := page.Series{Name: "this plan", Points: []page.Point{{}}}
	_, moves := freeing(p)
	for i, count := range moves {
		line.Points = append(line.Points, page.Point{X: float64(i + 1), Y: float64(count)})
	}
	return page.Lines{Title: "Moves against hosts freed", X: "Hosts freed", Y: "Moves", Series: []page.Series{line}}
}
