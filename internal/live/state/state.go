// Package state keeps what tonnage must know of a real cluster from one run to the
// next, in a folder of that cluster's own.
package state

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

const version = 1

// Folder is the path of a state folder. It is made when first written to.
type Folder string

// Default returns the folder of the cluster with this key, under the user's state directory.
func Default(key string) (Folder, error) {
	base, err := userFolder()
	if err != nil {
		return "", fault.Inputf("there is no place to keep the cluster's state (%w); name one with --state", err)
	}
	return Folder(filepath.Join(base, "tonnage", digest(key))), nil
}

func digest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x", sum[:8])
}

func userFolder() (string, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return base, nil
	}
	if runtime.GOOS == "windows" {
		return os.UserCacheDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Path returns the path of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) create() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return fault.Inputf("cannot make the state folder: %w", err)
	}
	return nil
}

// ErrBusy is wrapped by the error of [Folder.Lock] when another run holds the lock.
var ErrBusy = errors.New("is running on this cluster")

// Lock takes the lock of a job, such as "apply", without waiting. The system
// releases it if the process is killed.
func (f Folder) Lock(job string) (unlock func(), err error) {
	if err := f.create(); err != nil {
		return nil, err
	}
	lock := flock.New(f.Path(job + ".lock"))
	if taken, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	} else if !taken {
		return nil, fmt.Errorf("another %s %w: it holds %s", job, ErrBusy, lock.Path())
	}
	return func() { _ = lock.Close() }, nil
}

// read leaves the value as it is if there is no such file. Found is its field for the version.
func (f Folder) read(name string, value any, found *int) error {
	text, err := os.ReadFile(f.Path(name))
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Inputf("cannot read %s: %w", f.Path(name), err)
	}
	return checkVersion(f.Path(name), *found)
}

func (f Folder) write(name string, value any) error {
	return source.WriteFile(f.Path(name), func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// checkVersion refuses a file of the folder that this release did not write.
func checkVersion(path string, found int) error {
	if found != version {
		return fault.Inputf("%s has version %d, and this tonnage reads version %d", path, found, version)
	}
	return nil
}
