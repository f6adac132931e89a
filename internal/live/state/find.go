package state

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/audit"
)

// Find returns the folder of the cluster at an address. The first time, it asks for the
// names of the cluster's hosts: if one is known by another address, both share that one's folder.
func Find(key string, identify func() []string) (Folder, error) {
	own, err := Default(key)
	if err != nil {
		return "", err
	}
	index := Folder(filepath.Join(filepath.Dir(string(own)), "index"))
	if known, ok := index.lookUp(key); ok {
		return known, nil
	}
	names := identify()
	// Where nothing can be written, no lock can be taken either.
	if len(names) == 0 || index.create() != nil {
		return own, nil //nolint:nilerr // A command that only reads needs no folder.
	}
	lock := flock.New(index.Path("index.lock"))
	if err := lock.Lock(); err != nil {
		return own, nil //nolint:nilerr // The same.
	}
	defer lock.Close()
	shared := own
	for _, name := range names {
		if known, ok := index.lookUp(name); ok {
			shared = known
			break
		}
	}
	if err := shared.absorb(own); err != nil {
		return "", err
	}
	for _, name := range append(names, key) {
		err := source.WriteFile(index.Path(digest(name)), func(w io.Writer) error {
			_, err := io.WriteString(w, filepath.Base(string(shared))+"\n")
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return shared, nil
}

// lookUp returns the folder that the index has for an address or a host.
func (f Folder) lookUp(name string) (Folder, bool) {
	text, err := os.ReadFile(f.Path(digest(name)))
	base := strings.TrimSpace(string(text))
	return Folder(filepath.Join(filepath.Dir(string(f)), base)), err == nil && filepath.IsLocal(base)
}

// absorb adds what was kept of the same cluster under another address. Its own entries come first.
func (f Folder) absorb(other Folder) error {
	if _, err := os.Stat(string(other)); f == other || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, err := other.Memory()
	if err != nil {
		return err
	}
	err = f.Update(func(m *Memory) {
		addMissing(m.Asleep, old.Asleep)
		addMissing(m.Moving, old.Moving)
		addMissing(m.Cordoned, old.Cordoned)
		m.Pause = cmp.Or(m.Pause, old.Pause)
		for vm, at := range old.Moved {
			if at.After(m.Moved[vm]) {
				m.Moved[vm] = at
			}
		}
	})
	if err == nil {
		err = audit.Absorb(string(f), string(other))
	}
	entries, _ := os.ReadDir(string(other))
	for _, entry := range entries {
		if _, absent := os.Stat(f.Path(entry.Name())); err == nil && absent != nil && filepath.Ext(entry.Name()) != ".lock" {
			err = os.Rename(other.Path(entry.Name()), f.Path(entry.Name()))
		}
	}
	return err
}

func addMissing[V any](to, from map[string]V) {
	for key, value := range from {
		if _, has := to[key]; !has {
			to[key] = value
		}
	}
}
