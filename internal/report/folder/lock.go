package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// lock waits until no other process writes to a folder. It leaves no file behind.
func lock(path string) (unlock func(), err error) {
	name := filepath.Join(path, ".tonnage-lock")
	for {
		held := flock.New(name, flock.SetPermissions(0o666), flock.SetFlag(os.O_CREATE|os.O_RDWR))
		if err := held.Lock(); errors.Is(err, errors.ErrUnsupported) {
			// Some clusters mount their file systems without locks.
			return func() { _ = os.Remove(name) }, nil
		} else if err != nil {
			return nil, err
		}
		mine, err := held.Stat()
		named, missing := os.Stat(name)
		if err == nil && missing == nil && os.SameFile(mine, named) {
			return func() { release(held) }, nil
		}
		// The holder before has removed this file.
		if errors.Is(missing, fs.ErrNotExist) {
			missing = nil
		}
		if err := errors.Join(err, missing, held.Close()); err != nil {
			return nil, err
		}
	}
}

func release(held *flock.Flock) {
	if runtime.GOOS == "windows" { // where an open file cannot be removed
		_ = held.Close()
	}
	_, _ = os.Remove(held.Path()), held.Close()
}
