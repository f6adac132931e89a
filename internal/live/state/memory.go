package state

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

const memoryFile = "memory.json"

// Memory is what tonnage did that a driver cannot see.
type Memory struct {
	Version int                  `json:"version"`
	Moved   map[string]time.Time `json:"moved"`
	Asleep  map[string]Sleeper   `json:"asleep"`
}

// Sleeper is a host that tonnage powered off, as it was last seen.
type Sleeper struct {
	Since time.Time `json:"since"`
	// Down says that it has stopped answering since.
	Down     bool              `json:"down"`
	Size     cluster.Resources `json:"size"`
	Speed    float64           `json:"speed"`
	Reserved int64             `json:"reserved"`
}

// Memory reads the folder's memory, which is empty at first.
func (f Folder) Memory() (Memory, error) {
	m, path := Memory{Version: version}, f.Path(memoryFile)
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, fault.Inputf("cannot read %s: %w", path, err)
	}
	if m.Moved == nil {
		m.Moved = make(map[string]time.Time)
	}
	if m.Asleep == nil {
		m.Asleep = make(map[string]Sleeper)
	}
	return m, checkVersion(path, m.Version)
}

// Update changes the memory under a brief lock of its own, so that a command that
// only looks at the cluster can note a host that has woken.
func (f Folder) Update(change func(Memory)) error {
	if err := f.create(); err != nil {
		return err
	}
	lock := flock.New(f.Path("memory.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	m, err := f.Memory()
	if err != nil {
		return err
	}
	change(m)
	return source.WriteFile(f.Path(memoryFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
}
