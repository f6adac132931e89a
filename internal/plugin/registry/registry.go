// Package registry turns what a user types to choose a policy into that policy.
// Each decider keeps one [Registry].
//
// A spec is a name followed by any settings, each led by a colon:
//
//	thr-mmt
//	thr-mmt:threshold=90%
//
// The names of policies and settings may be in any letter case.
package registry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// Description is what a listing says of a policy.
type Description struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Source is the paper that the policy comes from, if any.
	Source   string    `json:"source,omitempty"`
	Settings []Setting `json:"settings,omitempty"`
}

// Builder makes a new policy from its settings and a seed.
type Builder[P any] func(settings Values, seed uint64) (P, error)

// Registry holds the policies of one decider. The zero value is empty and ready,
// and its methods may be called from several goroutines.
type Registry[P any] struct {
	// Script, if set before any use, builds the policy in a user's file.
	Script func(path string, seed uint64) (P, error)

	mu      sync.RWMutex
	entries []entry[P]
}

type entry[P any] struct {
	Description
	build Builder[P]
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9+_.-]*$`)

// Add registers a policy. It panics on the programmer's mistakes: a name that is
// taken or cannot be typed in a spec, no builder, or a default that is not valid.
func (r *Registry[P]) Add(d Description, build Builder[P]) {
	d.Name = fold(d.Name)
	if !validName.MatchString(d.Name) || build == nil {
		panic(fmt.Sprintf("policy %q needs a builder and a name of letters, digits, '+', '-', '_' and '.'", d.Name))
	}
	if _, err := parseSettings(d.Settings, ""); err != nil {
		panic(fmt.Sprintf("policy %q has a bad default: %v", d.Name, err))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index(d.Name) >= 0 {
		panic(fmt.Sprintf("policy %q is registered twice", d.Name))
	}
	r.entries = append(r.entries, entry[P]{d, build})
}

// Register is [Registry.Add] for a policy that has no settings and cannot fail to be built.
func (r *Registry[P]) Register(d Description, build func(seed uint64) P) {
	var builder Builder[P]
	if build != nil {
		builder = func(_ Values, seed uint64) (P, error) { return build(seed), nil }
	}
	r.Add(d, builder)
}

// New builds the policy that a spec names. A mistake in the spec is a [fault.Input] error.
func (r *Registry[P]) New(text string, seed uint64) (P, error) {
	var none P
	if spec.Named(text) {
		if r.Script == nil {
			return none, fault.Inputf("%s: a policy of this kind cannot be a file", text)
		}
		return r.Script(text, seed)
	}
	name, settings, _ := strings.Cut(text, ":")
	switch {
	case strings.Contains(name, "="):
		return none, fault.Inputf("%.60q is no policy: a setting follows its policy after a colon, not a comma", name)
	case strings.ContainsAny(name, `/\`):
		return none, fault.Inputf("%s is no policy: a file ends in .py or .star, and any other program is exec:%[1]s", name)
	}
	e, err := r.find(fold(name))
	if err != nil {
		return none, err
	}
	values, err := parseSettings(e.Settings, settings)
	if err != nil {
		return none, fault.Inputf("policy %s: %w", e.Name, err)
	}
	policy, err := e.build(values, seed)
	if err != nil {
		return none, fmt.Errorf("policy %s: %w", e.Name, err)
	}
	return policy, nil
}

// List describes every policy, in the order in which they were added.
func (r *Registry[P]) List() []Description {
	r.mu.RLock()
	defer r.mu.RUnlock()
	list := make([]Description, len(r.entries))
	for i, e := range r.entries {
		list[i] = e.Description
		list[i].Settings = slices.Clone(e.Settings)
	}
	return list
}

func (r *Registry[P]) find(name string) (entry[P], error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if i := r.index(name); i >= 0 {
		return r.entries[i], nil
	}
	names := make([]string, len(r.entries))
	for i, e := range r.entries {
		names[i] = e.Name
	}
	return entry[P]{}, suggest.Unknown("policy", name, names)
}

func (r *Registry[P]) index(name string) int {
	return slices.IndexFunc(r.entries, func(e entry[P]) bool { return e.Name == name })
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
