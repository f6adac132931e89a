package scenario

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// checkPolicy makes the paths in a spec start from the scenario's folder, and tries it.
// That starts no program, though a run will.
func checkPolicy[P any](l *loader, key string, text *string, known []registry.Description, build func(string, uint64) (P, error)) {
	if Decider(key) == l.varied {
		return
	}
	written := *text
	*text = l.anchor(written, known)
	err := l.consent.Permit(written)
	if !spec.RunsProgram(written) {
		err = l.consent.Permit(*text)
	}
	if err == nil {
		_, err = build(*text, l.options.Seed)
	}
	if err != nil {
		l.doc.Errorf(key, "%w", err)
	}
}

func (l *loader) anchor(text string, known []registry.Description) string {
	if language, path, _ := spec.Split(text); path != "" {
		full := l.fromFolder(path)
		if language != spec.Executable {
			return strings.Replace(strings.TrimSpace(text), path, full, 1)
		} else if filepath.Base(full) == full {
			full = "./" + full
		}
		_, rest, _ := strings.Cut(text, ":")
		return "exec:" + strings.Replace(rest, path, full, 1)
	}
	same := func(typed, name string) bool { return strings.EqualFold(strings.TrimSpace(typed), name) }
	pieces := strings.Split(text, ":")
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
