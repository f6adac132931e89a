package sweep

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/yamlfile"
)

// inputs hashes each file that a sweep reads, once.
type inputs struct {
	// base is the sweep file's folder, from which all names start.
	base    string
	digests map[string]string
	err     error
}

func newInputs(base string) *inputs { return &inputs{base: base, digests: map[string]string{}} }

func resolve(folder, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(folder, name)
}

// portable takes this machine's paths out of a message.
func portable(base, message string) string {
	if filepath.Dir(base) == base {
		return message
	}
	return strings.ReplaceAll(message, base+string(filepath.Separator), "")
}

var specWord = regexp.MustCompile(`[^:,=]+`)

// locateFiles gives the full path to each file in a policy such as "mine.star" or
// "name:model=net.json", and passes it to found unless that is nil.
func locateFiles(folder, spec string, found func(path string)) string {
	return specWord.ReplaceAllStringFunc(spec, func(word string) string {
		path := resolve(folder, strings.TrimSpace(word))
		// A file of that name in the working folder must not stand in, unhashed, for a missing one.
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

// addNamed adds each file or folder that a part of a scenario names. It goes by
// the values and not by a list of keys, so that no kind of input can be missed.
func (in *inputs) addNamed(to map[string]string, folder, key string, value yamlfile.Value) {
	items, _ := value.Items()
	for _, item := range items {
		in.addNamed(to, folder, key, item)
	}
	entries, _ := value.Entries()
	for _, entry := range entries {
		in.addNamed(to, folder, entry.Key, entry.Value)
	}
	text := value.Text()
	if text == "" || key == "name" || key == "id" {
		return
	}
	// Words such as "best" and "report" may match a folder by chance.
	takesFolder := key != "policy" && key != "placement" && key != "shortfall"
	if info, err := os.Stat(resolve(folder, text)); err == nil && (takesFolder || !info.IsDir()) {
		in.add(to, resolve(folder, text))
	} else {
		locateFiles(folder, text, func(path string) { in.add(to, path) })
	}
}

func (in *inputs) add(to map[string]string, path string) {
	if relative, err := filepath.Rel(in.base, path); err == nil {
		path = filepath.ToSlash(relative)
	}
	to[path] = in.digest(path)
}

// digest returns the SHA-256 of a file, or that of a folder's names and digests.
func (in *inputs) digest(name string) string {
	if _, ok := in.digests[name]; !ok {
		hash := sha256.New()
		err := in.copy(hash, name)
		in.err = cmp.Or(in.err, fault.Input(err))
		in.digests[name] = fmt.Sprintf("%x", hash.Sum(nil))
	}
	return in.digests[name]
}

func (in *inputs) copy(to io.Writer, name string) error {
	full := resolve(in.base, name)
	info, err := os.Stat(full)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		entries, err := os.ReadDir(full)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && in.err == nil {
				_, _ = io.WriteString(to, in.digest(path.Join(name, entry.Name()))+"  "+entry.Name()+"\n")
			}
		}
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file, and a sweep reads its inputs many times", name)
	}
	file, err := os.Open(full)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(to, file)
	return err
}
