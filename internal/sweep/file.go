// Package sweep runs one scenario over a grid of settings, policies and seeds,
// keeps each result in a folder, and sums them up.
package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

const (
	// version is that of the sweep file and of every file in its folder.
	version = 1
	// maxRuns bounds the files in a folder, and the results held in memory to be summed up.
	maxRuns = 100_000
)

// Axis is a key of the scenario and the values, in YAML, that it takes.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Design is what a sweep file asks for.
type Design struct {
	Scenario string   `json:"scenario"`
	Policies []string `json:"policies"`
	Axes     []Axis   `json:"axes"`
	Seeds    []uint64 `json:"seeds"`
	// Compare is the key of the axis whose values are set against its first. If it is
	// empty, the policies are.
	Compare string `json:"compare,omitempty"`
	// Pool holds the keys of the axes whose values are replicates, as days of a trace are.
	Pool []string `json:"pool,omitempty"`
}

type file struct {
	Version  int            `yaml:"version" default:"1"`
	Scenario string         `yaml:"scenario,required"`
	Policies []string       `yaml:"policies,required"`
	Axes     yamlfile.Value `yaml:"axes"`
	Seeds    yamlfile.Value `yaml:"seeds" default:"1"`
	Compare  string         `yaml:"compare" default:"policy"`
	Pool     []string       `yaml:"pool"`
}

// Schema returns the JSON Schema of a sweep file, ready for [encoding/json.Marshal].
func Schema() map[string]any { return yamlfile.Schema[file]("Tonnage sweep") }

// readDesign takes the folder from which the file's paths start.
func readDesign(doc *yamlfile.Document, base string) (Design, error) {
	var f file
	if err := doc.CheckVersion(version); err != nil {
		return Design{}, err
	}
	if err := doc.Decode(&f, nil); err != nil {
		return Design{}, err
	}
	d := Design{Scenario: filepath.ToSlash(f.Scenario), Seeds: readSeeds(doc, f.Seeds)}
	d.Axes = readAxes(doc, f.Axes, filepath.Dir(named.Resolve(base, f.Scenario)))
	for i, policy := range f.Policies {
		if d.Policies = append(d.Policies, strings.TrimSpace(policy)); d.Policies[i] == "" {
			doc.Errorf("policies", "a name is empty")
		}
	}
	requireDistinct(doc, "policies", d.Policies)
	if !strings.EqualFold(f.Compare, "policy") {
		if d.Compare = f.Compare; !slices.Contains(d.Keys(), d.Compare) {
			doc.Errorf("compare", "%w", suggest.Unknown("axis", d.Compare, append(d.Keys(), "policy")))
		}
	}
	for _, key := range f.Pool {
		if d.Pool = append(d.Pool, key); !slices.Contains(d.Keys(), key) {
			doc.Errorf("pool", "%w", suggest.Unknown("axis", key, d.Keys()))
		} else if key == d.Compare || strings.HasPrefix(key, settingPrefix) {
			doc.Errorf("pool", "the values of %s are what is compared, so they are no replicates", key)
		}
	}
	if len(d.Pool) > 0 {
		requireDistinct(doc, "pool", d.Pool)
	}
	runs := float64(len(d.Policies)) * float64(len(d.Seeds))
	for _, axis := range d.Axes {
		runs *= float64(len(axis.Values))
	}
	if runs > maxRuns {
		doc.Errorf("", "it makes %.6g runs, and the limit is %d", runs, maxRuns)
	}
	return d, doc.Err()
}

func readAxes(doc *yamlfile.Document, given yamlfile.Value, folder string) []Axis {
	entries, ok := given.Entries()
	if !ok && given != (yamlfile.Value{}) {
		doc.Errorf("axes", "expected a map from keys of the scenario to lists, such as {interval: [5m, 15m]}")
	}
	axes := []Axis{}
	var keys []string
	for _, entry := range entries {
		axis, path := Axis{Key: entry.Key}, "axes."+entry.Key
		items, ok := entry.Value.Items()
		for _, item := range items {
			axis.Values = append(axis.Values, label(item))
		}
		switch {
		case axis.Key == "policy":
			doc.Errorf(path, `list these under "policies"`)
		case !ok:
			if axis.Values = matches(folder, entry.Value.Text()); len(axis.Values) == 0 {
				doc.Errorf(path, "expected a list of values, or a folder or a pattern such as days/* that has files, from the scenario's folder")
			}
		default:
			requireDistinct(doc, path, axis.Values)
		}
		checkSetting(doc, axis)
		axes, keys = append(axes, axis), append(keys, axis.Key)
	}
	if len(keys) > 0 {
		requireDistinct(doc, "axes", keys)
	}
	return axes
}

// label returns a value as YAML, without the quotes that it needs only in a list, as mine.py:k=1 does.
func label(value yamlfile.Value) string {
	if doc, err := yamlfile.Parse("", value.Text()); err == nil && value.Text() != "" && doc.Root().Text() == value.Text() {
		return value.Text()
	}
	return value.String()
}

// matches returns as values, in order of name, the paths in a folder or those that a pattern
// matches. It leaves out hidden ones.
func matches(folder, pattern string) (values []string) {
	if pattern == "" {
		return nil
	}
	literal := regexp.MustCompile(`[*?[]`)
	full := named.Resolve(literal.ReplaceAllString(folder, "[$0]"), pattern)
	if info, err := os.Stat(named.Resolve(folder, pattern)); err == nil && info.IsDir() {
		full = filepath.Join(literal.ReplaceAllString(named.Resolve(folder, pattern), "[$0]"), "*")
	}
	paths, _ := filepath.Glob(full) // A bad pattern matches nothing.
	for _, path := range paths {
		if relative, err := filepath.Rel(folder, path); err == nil && !filepath.IsAbs(pattern) {
			path = relative
		}
		if doc, err := yamlfile.Parse(path, strconv.Quote(filepath.ToSlash(path))); err == nil && !strings.HasPrefix(filepath.Base(path), ".") {
			values = append(values, label(doc.Root()))
		}
	}
	return values
}

func readSeeds(doc *yamlfile.Document, given yamlfile.Value) (seeds []uint64) {
	items, ok := given.Items()
	if !ok {
		count, err := strconv.Atoi(given.Text())
		if err != nil || count < 1 || count > maxRuns {
			doc.Errorf("seeds", "expected a list, or a count from 1 to the limit of %d", maxRuns)
			return nil
		}
		for i := range uint64(count) {
			seeds = append(seeds, i+1)
		}
		return seeds
	}
	for i, item := range items {
		seed, err := strconv.ParseUint(item.Text(), 10, 64)
		if err != nil {
			doc.Errorf(fmt.Sprint("seeds.", i), "expected a whole number, 0 or more")
			return nil
		}
		seeds = append(seeds, seed)
	}
	requireDistinct(doc, "seeds", seeds)
	return seeds
}

func requireDistinct[T comparable](doc *yamlfile.Document, path string, values []T) {
	if len(values) == 0 {
		doc.Errorf(path, "the list is empty")
	}
	seen := map[T]bool{}
	for _, value := range values {
		if seen[value] {
			doc.Errorf(path, "%v is repeated", value)
		}
		seen[value] = true
	}
}

// Points returns every combination of the axes' values. The last axis changes fastest.
func (d Design) Points() [][]string {
	points := [][]string{{}}
	for _, axis := range d.Axes {
		var longer [][]string
		for _, point := range points {
			for _, value := range axis.Values {
				longer = append(longer, append(slices.Clone(point), value))
			}
		}
		points = longer
	}
	return points
}

// Keys returns the key of each axis.
func (d Design) Keys() (keys []string) {
	for _, axis := range d.Axes {
		keys = append(keys, axis.Key)
	}
	return keys
}

// Contenders names what is compared, the baseline first: the policies, or an axis's values.
func (d Design) Contenders() (names []string) {
	if d.Compare == "" {
		return d.Policies
	}
	for _, value := range d.Axes[slices.Index(d.Keys(), d.Compare)].Values {
		names = append(names, d.Compare+"="+value)
	}
	return names
}

// stride returns how far apart two runs are that differ only in being of one contender and of the next.
func (d Design) stride() int {
	if d.Compare == "" {
		return 1
	}
	return d.strideOf(slices.Index(d.Keys(), d.Compare))
}

func (d Design) strideOf(axis int) int {
	stride := len(d.Policies) * len(d.Seeds)
	for _, later := range d.Axes[axis+1:] {
		stride *= len(later.Values)
	}
	return stride
}

// Pools reports whether an axis's values are replicates. A single value leaves that to the seeds.
func (d Design) Pools(axis Axis) bool {
	return len(axis.Values) > 1 && slices.Contains(d.Pool, axis.Key)
}

// replicates returns the runs of each replicate of a group, counted from its first run. A
// replicate is a combination of pooled values with all its seeds or, without any, one seed.
func (d Design) replicates() (all [][]int, pooled bool) {
	starts := []int{0}
	for i, axis := range d.Axes {
		if d.Pools(axis) {
			var more []int
			for _, start := range starts {
				for k := range axis.Values {
					more = append(more, start+k*d.strideOf(i))
				}
			}
			starts, pooled = more, true
		}
	}
	for _, start := range starts {
		for seed := range d.Seeds {
			if seed == 0 || !pooled {
				all = append(all, nil)
			}
			all[len(all)-1] = append(all[len(all)-1], start+seed*len(d.Policies))
		}
	}
	return all, pooled
}
