package scenario

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/plugin/registry"
)

// checkPolicy makes the paths in a spec start from the scenario's folder, and tries it.
func checkPolicy[P any](l *loader, key string, spec *string, known []registry.Description, build func(string, uint64) (P, error)) {
	*spec = l.anchor(*spec, known)
	if _, err := build(*spec, l.options.Seed); err != nil {
		l.doc.Errorf(key, "%w", err)
	}
}

func (l *loader) anchor(spec string, known []registry.Description) string {
	same := func(typed, name string) bool { return strings.EqualFold(strings.TrimSpace(typed), name) }
	pieces := strings.Split(spec, ":")
	if name := strings.TrimSpace(pieces[0]); same(filepath.Ext(name), ".star") {
		pieces[0] = l.fromFolder(name)
	}
	policy := slices.IndexFunc(known, func(d registry.Description) bool { return same(pieces[0], d.Name) })
	for i := 1; i < len(pieces) && policy >= 0; i++ {
		name, path, _ := strings.Cut(pieces[i], "=")
		isPath := slices.ContainsFunc(known[policy].Settings, func(s registry.Setting) bool { return s.Kind == registry.Path && same(name, s.Name) })
		// A drive's letter has been cut from the rest of its path.
		onDrive := i+1 < len(pieces) && filepath.IsAbs(path+":"+pieces[i+1])
		if path = strings.TrimSpace(path); isPath && path != "" && !onDrive {
			pieces[i] = name + "=" + l.fromFolder(path)
		}
	}
	return strings.Join(pieces, ":")
}

func (l *loader) fromFolder(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.folder, path)
}
