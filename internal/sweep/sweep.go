package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/plugin/spec"
	"github.com/tonnage/tonnage/scenario"
)

// Run is one simulation, and all that its result depends on.
type Run struct {
	Tonnage  string            `json:"tonnage"`
	Scenario string            `json:"scenario"`
	Set      map[string]string `json:"set"`
	Policy   string            `json:"policy"`
	// Spec is the policy with the settings that axes give it, if any do.
	Spec string `json:"spec,omitempty"`
	Seed uint64 `json:"seed"`
	// Inputs gives the SHA-256 of each file or folder, by its path from the sweep file.
	Inputs map[string]string `json:"inputs"`
}

func (r Run) spec() string { return cmp.Or(r.Spec, r.Policy) }

// id names a run by its place in the grid, so that a grid may grow.
func (r Run) id() string {
	text, _ := json.Marshal([]any{r.Set, r.Policy, r.Seed}) // strings and a number cannot fail
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// String tells a run from the others of its sweep.
func (r Run) String() string {
	text := fmt.Sprintf("%s, seed %d", r.Policy, r.Seed)
	for _, key := range slices.Sorted(maps.Keys(r.Set)) {
		text += ", " + key + "=" + r.Set[key]
	}
	return text
}

// Sweep is a sweep file, read and checked.
type Sweep struct {
	design  Design
	tonnage string
	inputs  *inputs
	// runs goes by point, then seed, then policy.
	runs  []Run
	notes []string
	// repeats is the record that it came from, if any, and home is where its traces were found from.
	repeats *Provenance
	home    string
}

// Load reads a sweep file and hashes its inputs. Tonnage is this program's version.
func Load(ctx context.Context, path, tonnage string) (*Sweep, error) {
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return build(ctx, doc, filepath.Dir(path), []string{filepath.Base(path)}, tonnage)
}

// build takes the folder from which the file's paths start, and the files in it that a record is to keep.
func build(ctx context.Context, doc *yamlfile.Document, base string, kept []string, tonnage string) (*Sweep, error) {
	base, err := filepath.Abs(base)
	if err != nil {
		return nil, err
	}
	s := &Sweep{tonnage: tonnage, inputs: newInputs(base)}
	if s.design, err = readDesign(doc, base); err != nil {
		return nil, err
	}
	for _, name := range kept {
		s.inputs.keep(name)
	}
	if err := s.listRuns(); err != nil {
		return nil, err
	}
	return s, s.probe(ctx, doc)
}

// Size returns the number of runs.
func (s *Sweep) Size() int { return len(s.runs) }

// Files returns the path of each file or folder that the sweep reads.
func (s *Sweep) Files() (paths []string) {
	for name := range s.inputs.digests {
		paths = append(paths, named.Resolve(s.inputs.base, name))
	}
	return paths
}

func (s *Sweep) listRuns() error {
	path := named.Resolve(s.inputs.base, s.design.Scenario)
	doc, err := yamlfile.Read(path)
	if err != nil {
		return err
	}
	folder := filepath.Dir(path)
	common := map[string]string{}
	s.inputs.keep(s.inputs.nameOf(path))
	s.inputs.addTo(common)(path)
	named.InValue(folder, "", doc.Root(), s.inputs.addTo(common))
	for _, point := range s.design.Points() {
		set, ofPoint := map[string]string{}, maps.Clone(common)
		for i, axis := range s.design.Axes {
			set[axis.Key] = point[i]
			if strings.HasPrefix(axis.Key, settingPrefix) {
				named.InSpec(s.inputs.base, plain(point[i]), s.inputs.addTo(ofPoint))
			} else {
				named.InSetting(folder, axis.Key, point[i], s.inputs.addTo(ofPoint))
			}
		}
		ofPolicy := make([]map[string]string, len(s.design.Policies))
		for i, policy := range s.design.Policies {
			ofPolicy[i] = maps.Clone(ofPoint)
			named.InSpec(s.inputs.base, policy, func(path string) {
				// A copy of a program could not be run.
				if language, _, _ := spec.Split(policy); language != spec.Executable {
					s.inputs.keep(s.inputs.nameOf(path))
				}
				s.inputs.addTo(ofPolicy[i])(path)
			})
		}
		for _, seed := range s.design.Seeds {
			for i, policy := range s.design.Policies {
				s.runs = append(s.runs, Run{s.tonnage, s.design.Scenario, set, policy, "", seed, ofPolicy[i]})
			}
		}
	}
	return s.inputs.err
}

// probe finds what would fail every run: a wrong axis, policy or scenario. One
// point that loads clears them; a bad value fails only its own runs.
func (s *Sweep) probe(ctx context.Context, doc *yamlfile.Document) error {
	const tries = 50 // points, spread over the grid; each loads a scenario
	var first error
	perPoint := len(s.design.Seeds) * len(s.design.Policies)
	points := len(s.runs) / perPoint
	for i, n := 0, min(points, tries); i < n; i++ {
		loaded, err := load(ctx, s.inputs.base, s.runs[i*(points-1)/max(n-1, 1)*perPoint])
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		try := func(policy string) error {
			config, err := configure(ctx, loaded, named.InSpec(s.inputs.base, policy, nil))
			return cmp.Or(err, process.Try(config.Policy))
		}
		for i, policy := range s.design.Policies {
			if err := try(policy); err != nil {
				doc.Errorf(fmt.Sprint("policies.", i), "%w", err)
			}
		}
		if doc.Err() == nil {
			s.giveSettings(doc, try)
		}
		return doc.Err()
	}
	return fault.Inputf("%s: no run can start: %s", doc.Where("axes"), portable(s.inputs.base, first.Error()))
}

func load(ctx context.Context, base string, r Run) (*scenario.Scenario, error) {
	set := maps.Clone(r.Set)
	maps.DeleteFunc(set, func(key, _ string) bool { return strings.HasPrefix(key, settingPrefix) })
	return scenario.Load(ctx, named.Resolve(base, r.Scenario), scenario.Options{Seed: r.Seed, Set: set})
}
