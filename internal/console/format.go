package console

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/report"
)

// functions returns those of the templates.
func functions(simulated bool) template.FuncMap {
	return template.FuncMap{
		"count": report.Count, "many": report.NumberOf, "figure": figure, "percent": percent, "sentence": sentence,
		"join": strings.Join, "add": func(a, b int) int { return a + b }, "word": func(v any) string { return strings.ReplaceAll(fmt.Sprint(v), " ", "-") },
		"gauge": newGauge, "heat": heat, "usual": usual, "choices": choices, "list": func(items ...any) []any { return items },
		"hours":        func(hours float64) string { return report.Span(3600 * hours) },
		"when":         func(t time.Time) string { return when(t, simulated) },
		"historyChart": historyChart, "energyChart": energyChart, "spared": spared,
		"money": func(x float64) string { return humanize.FormatFloat("#,###.##", x) }, "outcomes": outcomes, "byReason": byReason,
	}
}

// when counts a simulation's days from 1, as it has no dates.
func when(t time.Time, simulated bool) string {
	switch {
	case t.IsZero():
		return ""
	case simulated || t.Year() == 1970:
		return fmt.Sprintf("day %d, %s", t.Unix()/86400+1, t.UTC().Format("15:04"))
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func figure(x float64) string {
	if text := report.Figure(x); strings.Contains(text, ".") && !strings.Contains(text, "e") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return report.Figure(x)
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 0, 64) + "%" }

// sentence leaves a first word that may be a name as it is.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if slices.Contains([]string{"the", "it", "a", "no", "too", "that", "this", "there", "every", "losing", "changes", "only", "refused:", "name"}, word) {
		text = string(unicode.ToUpper(rune(text[0]))) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// outcomes leaves out, of entries with the newest first, the beginning of each step whose end is among them.
func outcomes(entries []audit.Entry) (shown []audit.Entry) {
	ended := map[[4]string]bool{}
	for _, e := range entries {
		step := [...]string{e.Plan, e.Action, e.VM, e.Host}
		if e.Outcome != audit.Begun || !ended[step] {
			shown = append(shown, e)
		}
		ended[step] = e.Outcome != audit.Begun
	}
	return shown
}

// byReason groups the VMs whose reasons differ only in names and figures.
func byReason(all []inspect.Stuck) (groups [][]inspect.Stuck) {
	places := map[string]int{}
	for _, s := range all {
		key := strings.Join(strings.FieldsFunc(strings.Replace(s.Reason, s.VM, "", 1), unicode.IsDigit), "")
		if _, met := places[key]; !met {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], s)
	}
	return groups
}

// gauge is a bar of what is allocated, and over it one of what is used, both in hundredths of its width.
type gauge struct {
	inspect.Use
	Unit               string
	AllocatedBar, Bar  float64
	Level, Description string
}

func newGauge(u inspect.Use, unit string) gauge {
	g := gauge{Use: u, Unit: unit, Level: "fine", Description: fmt.Sprintf("%s of %s %s allocated", figure(u.Allocated), figure(u.Capacity), unit)}
	if u.Capacity > 0 {
		g.AllocatedBar = math.Round(100 * min(u.Allocated/u.Capacity, 1))
	}
	if u.Used == nil {
		return g
	}
	g.Bar, g.Description = math.Round(100*min(u.Share(), 1)), fmt.Sprintf("%s used; %s", figure(*u.Used), g.Description)
	if u.Share() > 1 {
		g.Level = "bad"
	} else if u.Share() > 0.9 {
		g.Level = "warn"
	}
	return g
}

// heat is a host's fullest resource, in five steps. CPU that is only allocated may be so many times over, and does not count.
func heat(h inspect.Host) int {
	share := max(h.Memory.Share(), h.GPUs.Share())
	if h.CPU.Used != nil {
		share = max(share, h.CPU.Share())
	}
	return min(int(5*share), 4)
}

// usual returns the keys of a host and of a VM like those in the middle of the cluster's.
func usual(c *inspect.Cluster) (keys struct{ Host, VM string }) {
	middle := func(n int, size func(int) cluster.Resources) string {
		if n == 0 {
			return ""
		}
		sizes := make([]cluster.Resources, n)
		for i := range sizes {
			sizes[i] = size(i)
		}
		slices.SortFunc(sizes, func(a, b cluster.Resources) int { return cmp.Compare(a[cluster.Memory], b[cluster.Memory]) })
		return fmt.Sprintf("cpu=%g,memory=%.5g", float64(sizes[n/2][cluster.CPU])/float64(cluster.Core), float64(sizes[n/2][cluster.Memory])/float64(cluster.GiB))
	}
	if c != nil {
		keys.Host = middle(len(c.Hosts), func(i int) cluster.Resources { return c.Hosts[i].Size })
		keys.VM = middle(len(c.VMs), func(i int) cluster.Resources { return c.VMs[i].Size })
	}
	return keys
}

// choices lists what a field for hosts can take: the places in the topology, and then each host.
func choices(c *inspect.Cluster) (all []string) {
	if c == nil {
		return nil
	}
	for _, h := range c.Hosts {
		for _, label := range []string{"cluster", cluster.SiteLabel, "zone", "rack"} {
			if value := h.Labels[label]; value != "" {
				all = append(all, label+"="+value)
			}
		}
	}
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	for _, h := range c.Hosts {
		all = append(all, h.ID)
	}
	return all
}
