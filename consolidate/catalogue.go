package consolidate

import "github.com/tonnage/tonnage/internal/plugin/registry"

const baselineSource = `Beloglazov and Buyya, "Optimal Online Deterministic Algorithms and Adaptive Heuristics for Energy and Performance Efficient Dynamic Consolidation of Virtual Machines in Cloud Data Centers", 2012` //nolint:misspell // the title

type detectorKind struct {
	name, summary string
	settings      []registry.Setting
	build         func(registry.Values) detector
}

var detectorKinds = []detectorKind{
	{"thr", "a fixed load threshold", []registry.Setting{{
		Name: "threshold", Kind: registry.Share, Default: "80%", Max: 1,
		Help: "the load above which a host is overloaded",
	}}, func(v registry.Values) detector { return thresholdDetector(v.Float("threshold")) }},
	{"iqr", "a threshold set by the interquartile range", adaptiveSettings("1.5", "interquartile ranges kept free"),
		func(v registry.Values) detector {
			return spreadDetector(quartileRange, v.Float("safety"), v.Float("fallback"))
		}},
	{"mad", "a threshold set by the median absolute deviation", adaptiveSettings("2.5", "median deviations kept free"),
		func(v registry.Values) detector {
			return spreadDetector(medianDeviation, v.Float("safety"), v.Float("fallback"))
		}},
	{"lr", "a least-squares trend", adaptiveSettings("1.2", "the factor on the foreseen load"),
		func(v registry.Values) detector { return trendDetector(false, v.Float("safety"), v.Float("fallback")) }},
	{"lrr", "a trend that ignores outliers", adaptiveSettings("1.2", "the factor on the foreseen load"),
		func(v registry.Values) detector { return trendDetector(true, v.Float("safety"), v.Float("fallback")) }},
}

func adaptiveSettings(safety, help string) []registry.Setting {
	return []registry.Setting{
		{Name: "safety", Kind: registry.Number, Default: safety, Max: 100, Help: help},
		{Name: "fallback", Kind: registry.Share, Default: "70%", Max: 1, Help: "the threshold while a host's history is short"},
	}
}

var selectorKinds = []struct {
	name, summary string
	build         func(seed uint64) selector
}{
	{"mmt", "the VM with the least memory", func(uint64) selector { return leastMemory }},
	{"mu", "the least busy VM", func(uint64) selector { return leastBusy }},
	{"mc", "the VM most correlated with the rest", func(uint64) selector { return mostCorrelated }},
	{"rs", "a random VM", randomSelector},
}

// addBaselines registers every pair of a detector and a selector.
func addBaselines(r *registry.Registry[Policy]) {
	for _, d := range detectorKinds {
		for _, s := range selectorKinds {
			r.Add(Description{
				Name: d.name + "-" + s.name, Source: baselineSource, Settings: d.settings,
				Summary: "finds overload by " + d.summary + " and moves " + s.summary,
			}, func(v registry.Values, seed uint64) (Policy, error) {
				return &baseline{detector: d.build(v), selector: s.build(seed)}, nil
			})
		}
	}
}
