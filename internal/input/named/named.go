// Package named finds the files that a policy spec or a YAML file names. It goes by
// the values and not by a list of keys, so that no kind of input can be missed.
package named

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Resolve returns the path of a name that starts from a folder, unless it is absolute.
func Resolve(folder, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

var specWord = regexp.MustCompile(`[^:,=]+`)

// InSpec gives the full path to each file in a policy such as "mine.star" or
// "name:model=net.json", and passes it to found unless that is nil.
func InSpec(folder, spec string, found func(path string)) string {
	return specWord.ReplaceAllStringFunc(spec, func(word string) string {
		path := Resolve(folder, strings.TrimSpace(word))
		// A file of that name in the working folder must not stand in for a missing one.
		if !strings.ContainsAny(word, "./") || !isFile(path) && !isFile(strings.TrimSpace(word)) {
			return word
		}
		if found != nil && isFile(path) {
			found(path)
		}
		return path
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// InValue passes to found each file or folder that the value of a key names, at any depth.
func InValue(folder, key string, value yamlfile.Value, found func(path string)) {
	items, _ := value.Items()
	for _, item := range items {
		InValue(folder, key, item, found)
	}
	entries, _ := value.Entries()
	for _, entry := range entries {
		InValue(folder, entry.Key, entry.Value, found)
	}
	text := value.Text()
	if text == "" || key == "name" || key == "id" {
		return
	}
	// Values such as "best" and "100" may match a folder by chance, and only usage can be one.
	last := strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])
	takesFolder := last == "usage" || last == "path"
	if info, err := os.Stat(Resolve(folder, text)); err == nil && (takesFolder || !info.IsDir()) {
		found(Resolve(folder, text))
	} else {
		InSpec(folder, text, found)
	}
}

// InSetting is [InValue] for a value in YAML, as --set and a sweep's axes give it.
func InSetting(folder, key, text string, found func(path string)) {
	if value, err := yamlfile.Parse(key, text); err == nil { // null names no file
		InValue(folder, key, value.Root(), found)
	}
}

// InFile returns what a YAML file names, and what settings of its keys do. A file that
// is not YAML names nothing, and nor does a pipe, which can be read only once.
func InFile(path string, settings map[string]string) (paths []string) {
	folder, found := filepath.Dir(path), func(path string) { paths = append(paths, path) }
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" {
		if doc, err := yamlfile.Read(path); err == nil {
			InValue(folder, "", doc.Root(), found)
		}
	}
	for key, text := range settings {
		InSetting(folder, key, text, found)
	}
	return paths
}
