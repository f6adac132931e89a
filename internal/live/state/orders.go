package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/tonnage/tonnage/internal/live/audit"
)

// Pause keeps every command from beginning a step, until it is lifted.
type Pause struct {
	Who   string    `json:"who"`
	Since time.Time `json:"since"`
}

// ErrPaused is wrapped by the error of [Folder.Paused].
var ErrPaused = errors.New("changes are paused")

// Paused returns an error if there is a pause, or if that cannot be told.
func (f Folder) Paused() error {
	m, err := f.Memory()
	if err != nil || m.Pause == nil {
		return err
	}
	return fmt.Errorf("%w, by %s since %s; tonnage resume lifts that", ErrPaused, m.Pause.Who, m.Pause.Since.Format(time.RFC3339))
}

// SetPause pauses or resumes, in the name and at the time of an entry. A pause holds even if
// the audit log cannot be written.
func (f Folder) SetPause(pause bool, e audit.Entry) error {
	if !pause {
		e.Action, e.What = "resume", "resume changes"
		if err := audit.Add(string(f), e); err != nil {
			return err
		}
		return f.Update(func(m *Memory) { m.Pause = nil })
	}
	e.Action, e.What = "pause", "pause all changes"
	err := f.Update(func(m *Memory) { m.Pause = &Pause{e.Who, e.Time.UTC()} })
	return errors.Join(err, audit.Add(string(f), e.Ended(e.Time, err)))
}

// Cordon keeps VMs off some hosts, in the name and at the time of an entry.
func (f Folder) Cordon(hosts []string, drain bool, e audit.Entry) error {
	return f.changeCordons(hosts, e, func(m *Memory, host string) (action, what string) {
		old, was := m.Cordoned[host]
		switch m.Cordon(host, drain, e.Time); {
		case drain && !old.Drain:
			return "drain", "keep " + host + " drained"
		case !was:
			return "cordon", "cordon " + host
		}
		return "", ""
	})
}

// Uncordon undoes [Folder.Cordon].
func (f Folder) Uncordon(hosts []string, e audit.Entry) error {
	return f.changeCordons(hosts, e, func(m *Memory, host string) (action, what string) {
		if _, was := m.Cordoned[host]; !was {
			return "", ""
		}
		delete(m.Cordoned, host)
		return "uncordon", "uncordon " + host
	})
}

// changeCordons makes no change that is not on record. Change gives no action where it makes none.
func (f Folder) changeCordons(hosts []string, e audit.Entry, change func(*Memory, string) (action, what string)) error {
	return f.update(func(m *Memory) error {
		for _, e.Host = range hosts {
			if e.Action, e.What = change(m, e.Host); e.Action == "" {
				continue
			}
			if err := audit.Add(string(f), e); err != nil {
				return err
			}
		}
		return nil
	})
}
