// Package audit keeps the record of who changed a cluster, when, how and why. It is a file of
// JSON lines in the state folder, to which lines are only ever added.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	version = 1
	// File is the log's name in a state folder.
	File     = "audit.jsonl"
	lockFile = "audit.lock"
)

// Actor is who wanted a change, and through which command.
type Actor struct {
	Who string `json:"who"`
	Via string `json:"via"`
}

// Tonnage is who acts where no person does.
const Tonnage = "tonnage"

// User returns whoever runs this process, as the actor of a command.
func User(via string) Actor { return Actor{userName(), via} }

var userName = sync.OnceValue(func() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if behind := os.Getenv("SUDO_USER"); behind != "" && behind != name {
		return name + " (sudo by " + behind + ")"
	}
	return name
})

// The outcomes that all kinds of entry share. A step also ends in the other statuses of package apply.
const (
	// Begun is on disk before the cluster is asked.
	Begun   = "begun"
	Done    = "done"
	Failed  = "failed"
	Refused = "refused"
	// Interrupted is the end of what tonnage was stopped in the middle of, and did not find done afterwards.
	Interrupted = "interrupted"
	// Damaged stands for a line that cannot be read, such as one that a crash cut short.
	Damaged = "damaged"
)

// Entry is one line of the log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Actor
	// Action is a word or two, such as "move" or "approve", and What is the whole of it.
	Action string `json:"action"`
	What   string `json:"what"`
	VM     string `json:"vm,omitempty"`
	From   string `json:"from,omitempty"`
	Host   string `json:"host,omitempty"`
	Why    string `json:"why,omitempty"`
	// Plan is the same for the entries of one plan.
	Plan    string `json:"plan,omitempty"`
	Outcome string `json:"outcome"`
	Cause   string `json:"cause,omitempty"`
}

// Ended returns the entry that tells how a change ended.
func (e Entry) Ended(at time.Time, cause error) Entry {
	if e.Time, e.Outcome = at, Done; cause != nil {
		e.Outcome, e.Cause = Failed, cause.Error()
	}
	return e
}

// Cut returns the end of a change whose own end nobody saw.
func (e Entry) Cut(at time.Time) Entry {
	e.Time, e.Outcome, e.Cause = at, Interrupted, "tonnage was stopped before it saw the end"
	return e
}

// Add returns once the entry is on disk. Any number of processes may add to one log.
func Add(folder string, e Entry) error {
	e.Version, e.Time, e.Outcome = version, e.Time.UTC(), cmp.Or(e.Outcome, Done)
	line, err := json.Marshal(e)
	if err == nil {
		err = appendLine(folder, line)
	}
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	return nil
}

// Around makes a change between its two entries, and not at all if the first cannot be written.
func Around(folder string, e Entry, now func() time.Time, change func() error) error {
	e.Time, e.Outcome = now(), Begun
	if err := Add(folder, e); err != nil {
		return err
	}
	cause := change()
	return errors.Join(cause, Add(folder, e.Ended(now(), cause)))
}

// Absorb moves another folder's log to the end of this one's. A kill may repeat entries, and loses none.
func Absorb(folder, other string) error {
	lock := flock.New(filepath.Join(other, lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	path := filepath.Join(other, File)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = appendLine(folder, bytes.TrimSuffix(text, []byte("\n")))
	}
	if err != nil {
		return err
	}
	return os.Remove(path)
}

func appendLine(folder string, line []byte) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	file, err := os.OpenFile(filepath.Join(folder, File), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var last [1]byte
	if info.Size() == 0 {
		syncFolder(folder)
	} else if _, err := file.ReadAt(last[:], info.Size()-1); err != nil {
		return err
	} else if last[0] != '\n' {
		line = append([]byte{'\n'}, line...) // What a crash cut short keeps a line to itself.
	}
	if _, err := file.Write(append(line, '\n')); err != nil {
		return err
	}
	return file.Sync()
}

// syncFolder makes a new file's name last. Windows cannot, and need not.
func syncFolder(folder string) {
	if dir, err := os.Open(folder); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}
