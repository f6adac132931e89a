package state

import (
	"maps"
	"time"
)

const (
	seenFile = "seen.json"
	// seenFor is how long a VM that has gone, and that no rule names, is remembered.
	seenFor = 90 * 24 * time.Hour
)

// Seen holds the day on which each VM's id or name was last met. It tells a rule on a VM that
// has gone from a misspelt one. Losing it only makes tonnage stricter, so its errors are ignored.
type Seen map[string]time.Time

type seenForm struct {
	Version int  `json:"version"`
	Seen    Seen `json:"seen"`
}

// Seen reads the names that are remembered.
func (f Folder) Seen() Seen {
	var form seenForm
	if f.read(seenFile, &form, &form.Version) != nil {
		return nil
	}
	return form.Seen
}

// See adds some names to those that were read.
func (f Folder) See(before Seen, names []string, now time.Time) {
	today, seen := now.UTC().Truncate(24*time.Hour), Seen{}
	maps.Copy(seen, before)
	for _, name := range names {
		seen[name] = today
	}
	maps.DeleteFunc(seen, func(_ string, day time.Time) bool { return today.Sub(day) > seenFor })
	if !maps.EqualFunc(seen, before, time.Time.Equal) && f.create() == nil {
		_ = f.write(seenFile, seenForm{version, seen})
	}
}
