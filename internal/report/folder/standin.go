package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks keeps a large tree of other files from being linked.
const maxLinks = 10_000

// standIn builds, of hard links, a hidden neighbour that looks as the folder will. It
// returns "" if it cannot, or if this process works within the folder.
func (c change) standIn(path string) string {
	here, err := realPath(".")
	if err != nil || !canExchange || strings.HasPrefix(here+string(filepath.Separator), path+string(filepath.Separator)) {
		return ""
	}
	standIn := filepath.Join(filepath.Dir(path), ".tonnage-"+rand.Text())
	if c.link(path, standIn) != nil || c.link(filepath.Join(path, draftName), standIn) != nil {
		c.dissolve(standIn, path)
		return ""
	}
	return standIn
}

// link copies a tree as hard links, without the old files and the drafts.
func (c change) link(from, to string) error {
	links, isDraft := 0, filepath.Base(from) == draftName
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch links++; {
		case err != nil:
			return err
		case links > maxLinks:
			return errors.ErrUnsupported
		case name == draftName || name == readyName:
			return fs.SkipDir
		case entry.IsDir():
			info, err := entry.Info()
			if err != nil {
				return err
			}
			return os.MkdirAll(filepath.Join(to, name), info.Mode().Perm()|0o700)
		case !isDraft && slices.Contains(c.old, name):
			return nil
		case !entry.Type().IsRegular():
			return errors.ErrUnsupported
		}
		return os.Link(filepath.Join(from, name), filepath.Join(to, name))
	})
}

// dissolve removes a stand-in. A file that someone made in it meanwhile goes to the folder.
func (c change) dissolve(standIn, path string) {
	err := fs.WalkDir(os.DirFS(standIn), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == draftName || name == readyName:
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".tonnage-") || slices.Contains(c.old, name) || slices.Contains(c.new, name):
			return nil
		}
		if _, err := os.Lstat(filepath.Join(path, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return move(filepath.Join(standIn, name), filepath.Join(path, name))
	})
	if err == nil {
		_ = os.RemoveAll(standIn) // It holds nothing that the folder lacks.
	}
}
