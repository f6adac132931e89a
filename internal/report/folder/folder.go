// Package folder replaces a set of files in a folder as one, and leaves its other files alone.
package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tonnage/tonnage/internal/input/source"
)

const (
	// A set is written in draftName, which becomes readyName once all of it is on disk.
	draftName = ".tonnage-draft"
	readyName = ".tonnage-ready"
)

// A File is one of a set. Its Name is a path from the folder.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Replace puts files in place of those that earlier names. It calls earlier once no
// other process is writing to the folder. If anything fails, the folder stays as it was.
//
// In both lists the file that vouches for the others comes last. Where the system cannot
// exchange two folders, that one is missing during the few renames of the change.
func Replace(path string, files []File, earlier func() ([]string, error)) (err error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	if path, err = realPath(path); err != nil {
		return err
	}
	unlock, err := lock(path)
	if err != nil {
		return err
	}
	draft := filepath.Join(path, draftName)
	tidy := sync.OnceFunc(func() { _ = os.RemoveAll(draft); unlock() })
	underWay.Store(path, tidy)
	defer func() { tidy(); underWay.Delete(path) }()
	c := change{}
	if c.old, err = earlier(); err != nil {
		return err
	}
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	for _, f := range files {
		if err := write(path, f); err != nil {
			return fmt.Errorf("%w; the folder is as it was", err)
		}
		c.new = append(c.new, f.Name)
	}
	changing.Lock()
	defer changing.Unlock()
	return c.make(path)
}

// Inspect makes a folder, and calls look while no process is changing it.
func Inspect(path string, look func() error) error {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	unlock, err := lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	return look()
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// write drafts a file, with the mode of the one that it will replace.
func write(path string, f File) error {
	draft := filepath.Join(path, draftName, f.Name)
	if err := os.MkdirAll(filepath.Dir(draft), 0o777); err != nil {
		return err
	}
	if err := source.WriteFile(draft, f.Write); err != nil {
		return err
	}
	if old, err := os.Stat(filepath.Join(path, f.Name)); err == nil {
		return os.Chmod(draft, old.Mode().Perm())
	}
	return nil
}

// Unfinished reports whether a process was killed between the renames of a change, so
// that the file which vouches for the others may be missing.
func Unfinished(path string) bool {
	_, err := os.Stat(filepath.Join(path, readyName))
	return err == nil
}

var (
	// underWay holds how to tidy each folder that is being written to.
	underWay sync.Map
	changing sync.Mutex
)

// Abandon gives up the writes under way, for a process that is about to exit. It lets a
// change that has begun end, and no other begin.
func Abandon() {
	changing.Lock()
	for _, tidy := range underWay.Range {
		tidy.(func())()
	}
}

// A change names the files that go and those that come.
type change struct{ old, new []string }

func (c change) make(path string) error {
	if standIn := c.standIn(path); standIn != "" {
		defer c.dissolve(standIn, path)
		// The folder itself comes back, since a shell may stand in it.
		if exchange(standIn, path) == nil {
			if err := c.install(standIn); err != nil {
				return err
			}
			return exchange(standIn, path)
		}
	}
	return c.install(path)
}

// install moves a folder's draft into place.
func (c change) install(path string) error {
	ready := filepath.Join(path, readyName)
	if err := errors.Join(os.RemoveAll(ready), os.Rename(filepath.Join(path, draftName), ready)); err != nil {
		return err
	}
	for _, name := range slices.Backward(c.old) {
		// Renaming is quick, whereas deleting a large file is not.
		if err := move(filepath.Join(path, name), filepath.Join(ready, draftName, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range c.new {
		if err := move(filepath.Join(ready, name), filepath.Join(path, name)); err != nil {
			return err
		}
	}
	for _, name := range c.old {
		if within := filepath.Dir(name); within != "." {
			_ = os.Remove(filepath.Join(path, within)) // It stays unless it is empty.
		}
	}
	return os.RemoveAll(ready)
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.Rename(from, to)
}
