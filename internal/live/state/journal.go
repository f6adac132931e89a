package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// Stage is how far a step has come.
type Stage string

// The stages. Begun is on disk before the cluster is asked, and Asked after it has agreed.
const (
	Begun  Stage = "begun"
	Asked  Stage = "asked"
	Done   Stage = "done"
	Failed Stage = "failed"
)

// Entry is a line of the journal.
type Entry struct {
	Step  int       `json:"step"`
	Stage Stage     `json:"stage"`
	Time  time.Time `json:"time"`
	// Text is for a person who reads the file.
	Text string `json:"text,omitempty"`
}

type heading struct {
	Version int    `json:"version"`
	Plan    string `json:"plan"`
}

// Journal records the steps of the latest plan. It is safe for concurrent use.
type Journal struct {
	// Last holds each step's latest entry at the time of reading.
	Last map[int]Entry

	path, plan string
	// whole is the text up to the last complete line, and empty for another plan's.
	whole []byte
	mutex sync.Mutex
	file  *os.File
}

// Journal reads what is recorded of the plan with this digest. A last line that a
// crash cut short is ignored: what it announced had not been acted on.
func (f Folder) Journal(plan string) (*Journal, error) {
	j := &Journal{Last: make(map[int]Entry), path: f.Path("journal.jsonl"), plan: plan}
	text, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input(err)
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	number := 0
	for line := range bytes.Lines(text) {
		var content struct {
			heading
			Entry
		}
		number++
		if err := json.Unmarshal(line, &content); err != nil {
			return nil, fault.At(j.path, number, "the journal is damaged (%w); once no VM is moving, delete it and plan again", err)
		}
		if number > 1 {
			j.Last[content.Step] = content.Entry
		} else if err := checkVersion(j.path, content.Version); err != nil {
			return nil, err
		} else if content.Plan != plan {
			return j, nil
		}
	}
	j.whole = text
	return j, nil
}

// Add returns once the entry is on disk. The first one replaces another plan's
// journal. The caller must hold the lock.
func (j *Journal) Add(entry Entry) (err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.file == nil {
		err = j.open()
	}
	if err == nil {
		err = errors.Join(json.NewEncoder(j.file).Encode(entry), j.file.Sync())
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

func (j *Journal) open() error {
	err := source.WriteFile(j.path, func(w io.Writer) error {
		if len(j.whole) == 0 {
			return json.NewEncoder(w).Encode(heading{version, j.plan})
		}
		_, err := w.Write(j.whole)
		return err
	})
	if err == nil {
		j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return err
}

// Close releases the file. Every entry is on disk already.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close()
	}
}
