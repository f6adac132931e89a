package source

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/tonnage/tonnage/internal/fault"
)

// WriteFile gives write a buffered writer, and puts the result at path only once
// all of it is on disk. A file that is replaced keeps its mode; a new one gets 0644.
func WriteFile(path string, write func(io.Writer) error) error {
	err := replace(path, write)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return fault.Input(err)
	}
	return err
}

func replace(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return stream(path, write)
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".tonnage-*")
	if err != nil {
		return err
	}
	drafts.Store(draft.Name(), nil)
	defer removeDraft(draft.Name())
	if err := errors.Join(buffered(draft, write), draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(draft.Name(), path)
}

// drafts holds the names under which files are being written.
var drafts sync.Map

func removeDraft(name string) {
	_ = os.Remove(name) // It is gone already if it took its file's place.
	drafts.Delete(name)
}

// RemoveDrafts gives up the writes under way, for a process that is about to exit.
// Their files stay as they were.
func RemoveDrafts() {
	for name := range drafts.Range {
		removeDraft(name.(string))
	}
}

// stream writes to a pipe or device, which must not be replaced.
func stream(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return fault.Input(withoutPath(err))
	}
	return errors.Join(buffered(file, write), file.Close())
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// Filled reports whether writing to a path would replace something.
func Filled(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}
