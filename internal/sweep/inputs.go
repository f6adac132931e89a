package sweep

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// inputs hashes each file that a sweep reads, once.
type inputs struct {
	// base is the sweep file's folder, from which all names start.
	base    string
	digests map[string]string
	// texts holds the files that a record keeps whole.
	texts map[string][]byte
	err   error
}

func newInputs(base string) *inputs {
	return &inputs{base: base, digests: map[string]string{}, texts: map[string][]byte{}}
}

// portable takes this machine's paths out of a message.
func portable(base, message string) string {
	if filepath.Dir(base) == base {
		return message
	}
	return strings.ReplaceAll(message, base+string(filepath.Separator), "")
}

// addTo returns a function that notes a file's digest in a map.
func (in *inputs) addTo(digests map[string]string) func(path string) {
	return func(path string) {
		name := in.nameOf(path)
		if language, _, _ := spec.Split(name); language != "" {
			in.keep(name)
		}
		digests[name] = in.digest(name)
	}
}

func (in *inputs) nameOf(path string) string {
	if relative, err := filepath.Rel(in.base, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}

// maxKept bounds a file in a record, which has only the hash of a larger one.
const maxKept = 4 << 20

// keep hashes a file, and holds on to the bytes that it hashed.
func (in *inputs) keep(name string) {
	full := named.Resolve(in.base, name)
	if info, err := os.Stat(full); err == nil && info.Mode().IsRegular() && info.Size() <= maxKept && in.texts[name] == nil {
		text, err := os.ReadFile(full)
		in.err = cmp.Or(in.err, fault.Input(err))
		in.texts[name], in.digests[name] = text, fmt.Sprintf("%x", sha256.Sum256(text))
	}
	in.digest(name)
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
	full := named.Resolve(in.base, name)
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
