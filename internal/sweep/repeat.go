package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// maxClimb bounds the folders that a record's paths may go up by.
const maxClimb = 64

// Provenance is what sweep.json holds: enough to repeat the sweep, and to judge the repeat.
type Provenance struct {
	Manifest
	// Files holds the sweep, its scenario and its policies, by their names in Inputs.
	Files map[string]Content `json:"files"`
	// Home is the sweep file's folder, from the nearest that also holds the results. The other inputs are sought from it.
	Home string `json:"home,omitempty"`
	// Digests has a hash of each figure's values in all runs.
	Digests map[string]string `json:"digests"`
}

// Content is a file's text or, if that is not UTF-8, its bytes.
type Content struct {
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
}

// Repeat says how a sweep differs from the one that it repeats.
type Repeat struct {
	// Tonnage is the version that made the record.
	Tonnage string `json:"tonnage"`
	// Inputs and Figures name those that differ.
	Inputs  []string `json:"changed_inputs"`
	Figures []string `json:"changed_figures"`
	// Same is nil if the record has no digests of its results.
	Same *bool `json:"same"`
}

func (f *Folder) provenance(r *Results) Provenance {
	in := f.sweep.inputs
	p := Provenance{Manifest: r.Manifest, Files: map[string]Content{}, Digests: map[string]string{}}
	for name, text := range in.texts {
		if p.Files[name] = (Content{Bytes: text}); utf8.Valid(text) {
			p.Files[name] = Content{Text: string(text)}
		}
	}
	if len(p.Files) < len(p.Inputs) {
		home, err := filepath.Rel(f.path, cmp.Or(f.sweep.home, in.base))
		if err == nil {
			p.Home = descent(filepath.ToSlash(home))
		}
	}
	for i, name := range r.Figures {
		hash := sha256.New()
		for _, row := range r.Rows {
			_, _ = fmt.Fprintln(hash, row.Values[i])
		}
		p.Digests[name] = fmt.Sprintf("%.8x", hash.Sum(nil))
	}
	return p
}

// descent returns a path without the steps up that it starts with.
func descent(name string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(path.Clean(name), "/"), func(step string) bool { return step == ".." }), "/")
}

// ReadProvenance returns nil if the file is no sweep.json.
func ReadProvenance(path string) (*Provenance, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // The reader of sweep files says what is wrong.
	}
	text, err := source.Bytes(path)
	if text = bytes.TrimPrefix(text, []byte("\ufeff")); err != nil || !regexp.MustCompile(`(?s)\A\s*\{.*"tonnage"\s*:`).Match(text) {
		return nil, fault.Input(err)
	}
	p := new(Provenance)
	if err := json.Unmarshal(text, p); p.Version > version {
		return nil, fault.Inputf("%s has version %d, and this tonnage reads version %d", path, p.Version, version)
	} else if err != nil {
		return nil, fault.Inputf("%s is damaged: %w", path, err)
	}
	return p, nil
}

// A Restore says how to make a sweep of its record.
type Restore struct {
	// Record is the path of sweep.json, and Out the folder of the new results.
	Record, Out string
	// Inputs, if set, is the first folder in which to seek what the record does not hold.
	Inputs  string
	Tonnage string
}

// Restore sets the inputs out under "inputs" in the new folder: the files that the record
// holds, and links to the others. It writes nowhere else, whatever the record says.
func (p *Provenance) Restore(ctx context.Context, how Restore) (*Sweep, error) {
	names, climb := slices.Sorted(maps.Keys(p.Inputs)), 0
	for _, name := range names {
		steps := strings.Count("/"+strings.ReplaceAll(name, "/", "//")+"/", "/../")
		if climb = max(climb, steps); name != path.Clean(name) || path.IsAbs(name) || climb > maxClimb {
			return nil, fault.Inputf("%s: %q is no path from the sweep file's folder", how.Record, name)
		}
	}
	doc, err := yamlfile.Parse(how.Record, p.sweepFile())
	if err != nil {
		return nil, err
	}
	if _, err := readDesign(doc, "."); err != nil {
		return nil, err
	}
	found, home, err := p.seek(how, names)
	if err != nil {
		return nil, err
	}
	within := filepath.FromSlash("inputs" + strings.Repeat("/_", climb))
	if err := p.setOut(how.Out, within, found); err != nil {
		return nil, fault.Inputf("%s: its inputs cannot be set out in %s: %w", how.Record, how.Out, err)
	}
	s, err := build(ctx, doc, filepath.Join(how.Out, within), slices.Sorted(maps.Keys(p.Files)), how.Tonnage)
	if err != nil {
		return nil, err
	}
	for name := range found {
		s.inputs.digest(name)
	}
	s.repeats, s.home = p, home
	return s, s.inputs.err
}

// sweepFile spells the design out, with no pattern left to match. An absolute path
// becomes the input's own name, so that it leads to the restored file.
func (p *Provenance) sweepFile() string {
	own := func(text string) (best string) {
		best, longest := text, 0
		if path.IsAbs(filepath.ToSlash(text)) {
			for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
				if tail := "/" + descent(name); len(tail) > longest && strings.HasSuffix(filepath.ToSlash(text), tail) {
					best, longest = name, len(tail)
				}
			}
		}
		return best
	}
	d := p.Design
	d.Scenario, d.Policies = own(d.Scenario), slices.Clone(d.Policies)
	for i, policy := range d.Policies {
		d.Policies[i] = regexp.MustCompile(`[^:=]+`).ReplaceAllStringFunc(policy, own)
	}
	var axes []string
	for _, axis := range d.Axes {
		values := slices.Clone(axis.Values)
		for i, value := range values {
			if name := own(plain(value)); name != plain(value) && path.Dir(d.Scenario) == "." {
				values[i] = strconv.Quote(name)
			} else if plain(value) == value { // In a list, it may need its quotes again.
				values[i] = strconv.Quote(value)
			}
		}
		axes = append(axes, strconv.Quote(axis.Key)+": ["+strings.Join(values, ", ")+"]")
	}
	quoted := func(texts []string) (list string) {
		for _, text := range texts {
			list += strconv.Quote(text) + ", "
		}
		return "[" + list + "]"
	}
	return fmt.Sprintf("scenario: %q\npolicies: %s\naxes: {%s}\nseeds: %s\ncompare: %q\npool: %s\n", d.Scenario, quoted(d.Policies),
		strings.Join(axes, ", "), strings.ReplaceAll(fmt.Sprint(d.Seeds), " ", ", "), cmp.Or(d.Compare, "policy"), quoted(d.Pool))
}

// seek finds each input that the record does not hold. Of several files that may be it, it takes
// one with the recorded hash if there is one. Home is the folder from which it found them.
func (p *Provenance) seek(how Restore, names []string) (found map[string]string, home string, err error) {
	var homes []string
	for _, start := range []string{filepath.Dir(how.Record), "."} {
		if start, err = filepath.Abs(start); err != nil {
			return nil, "", err
		}
		for homes = append(homes, start); ; start = filepath.Dir(start) {
			if homes = append(homes, filepath.Join(start, p.Home)); start == filepath.Dir(start) {
				break
			}
		}
	}
	if how.Inputs != "" {
		given, err := filepath.Abs(how.Inputs)
		if err != nil {
			return nil, "", err
		}
		homes = []string{given}
	}
	found = map[string]string{}
	for _, name := range names {
		_, held := p.Files[name]
		if _, inFolder := p.Inputs[path.Dir(name)]; held || inFolder {
			continue
		}
		var places []string
		for _, from := range homes {
			places = append(places, named.Resolve(from, name))
		}
		for tail := descent(name); how.Inputs != "" && tail != ""; _, tail, _ = strings.Cut(tail, "/") {
			places = append(places, filepath.Join(homes[0], tail))
		}
		for i, place := range places {
			if _, err := os.Stat(place); err != nil {
				continue
			}
			if same := newInputs(filepath.Dir(place)).digest(filepath.Base(place)) == p.Inputs[name]; same || found[name] == "" {
				if found[name], home = place, homes[min(i, len(homes)-1)]; same {
					break
				}
			}
		}
		if found[name] == "" {
			return nil, "", fault.Inputf("%s holds only the hash of %s, which was not found; name the folder that has it with --inputs", how.Record, name)
		}
	}
	return found, home, nil
}

func (p *Provenance) setOut(out, within string, links map[string]string) error {
	if err := os.MkdirAll(filepath.Join(out, "inputs"), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Join(out, "inputs"))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	within, _ = filepath.Rel("inputs", within) // It lies under it.
	if err := root.MkdirAll(within, 0o777); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		file, text := filepath.Join(within, name), append([]byte(p.Files[name].Text), p.Files[name].Bytes...)
		old, err := root.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			err = cmp.Or(root.MkdirAll(filepath.Dir(file), 0o777), root.WriteFile(file, text, 0o666))
		} else if err == nil && !bytes.Equal(old, text) {
			err = fmt.Errorf("another %s is there", name)
		}
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		link := filepath.Join(within, name)
		if _, err := root.Readlink(link); err == nil {
			_ = root.Remove(link) // If it stays, the next line fails.
		}
		if err := cmp.Or(root.MkdirAll(filepath.Dir(link), 0o777), root.Symlink(links[name], link)); err != nil {
			return err
		}
	}
	return nil
}

// Changes returns how the version and inputs differ from those of the record that is repeated, or nil if there is none.
func (s *Sweep) Changes() *Repeat {
	if s.repeats == nil {
		return nil
	}
	r, old := &Repeat{Tonnage: s.repeats.Tonnage, Inputs: []string{}, Figures: []string{}}, s.repeats.Inputs
	// A file that a scenario names by its absolute path has another name now.
	now := map[string]bool{}
	for _, digest := range s.inputs.digests {
		now[digest] = true
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		digest, read := s.inputs.digests[name]
		if _, inFolder := old[path.Dir(name)]; !inFolder && digest != old[name] && (read || !now[old[name]]) {
			r.Inputs = append(r.Inputs, name)
		}
	}
	return r
}

// judge holds the results against the record's. A figure that only a later version has is no change.
func (s *Sweep) judge(digests map[string]string) *Repeat {
	r := s.Changes()
	if r == nil || len(s.repeats.Digests) == 0 {
		return r
	}
	for _, name := range slices.Sorted(maps.Keys(s.repeats.Digests)) {
		if digests[name] != s.repeats.Digests[name] {
			r.Figures = append(r.Figures, name)
		}
	}
	r.Same = new(len(r.Figures) == 0)
	return r
}
