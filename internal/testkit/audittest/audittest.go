// Package audittest reads an audit log for tests, with none of the product's code.
package audittest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Entry is a line of the log.
type Entry struct{ Time, Who, Via, Action, What, VM, From, Host, Why, Plan, Outcome, Cause string }

// Read returns the entries of a state folder's log.
func Read(t testing.TB, folder string) (entries []Entry) {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(folder, "audit.jsonl"))
	for line := range strings.Lines(string(text)) {
		var e Entry
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Time == "" || e.Who == "" || e.Via == "" || e.What == "" || e.Outcome == "" {
			t.Errorf("an entry is not whole (%v): %s", err, line)
		}
		entries = append(entries, e)
	}
	return entries
}

// Story gives each entry as "ACTION [VM] [HOST] OUTCOME", with commas between.
func Story(t testing.TB, folder string) string {
	t.Helper()
	var lines []string
	for _, e := range Read(t, folder) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Action, e.VM, e.Host, e.Outcome)), " "))
	}
	return strings.Join(lines, ", ")
}

// Open returns the changes that have begun and not ended. It fails the test if one has no
// reason, begins again before it has ended, or is said to be done twice.
func Open(t testing.TB, folder string) (open []Entry) {
	t.Helper()
	last := map[string]Entry{}
	for _, e := range Read(t, folder) {
		key := e.Action + " " + e.Host
		if e.VM != "" {
			key = e.Action + " " + e.VM + " " + e.From
		} else if e.Host == "" {
			continue
		}
		if before := last[key]; e.Outcome == "begun" && (before.Outcome == "begun" || e.Why == "") || e.Outcome == "done" && before.Outcome == "done" && e.VM != "" {
			t.Errorf("%+v follows %+v", e, before)
		}
		last[key] = e
	}
	for _, e := range last {
		if e.Outcome == "begun" {
			open = append(open, e)
		}
	}
	return open
}

// Announced fails the test unless a request to a fake cluster, such as "move a 1" or "off 2", has begun in the log.
func Announced(t testing.TB, folder, call string) {
	t.Helper()
	verb, rest, _ := strings.Cut(call, " ")
	action, changes := map[string]string{"move": "move", "on": "power on", "off": "power off", "cordon": "cordon", "uncordon": "uncordon return"}[verb]
	if !changes {
		return
	}
	for _, e := range Open(t, folder) {
		if strings.Contains(action, e.Action) && strings.HasPrefix(rest+" ", strings.TrimSpace(e.VM+" "+e.Host)+" ") {
			return
		}
	}
	t.Errorf("%q is asked for, and the log has: %s", call, Story(t, folder))
}
