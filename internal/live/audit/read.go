package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/live/calendar"
)

// longestLine is far above any entry, whose longest part is a command's last output.
const longestLine = 16 << 20

// Filter selects entries. The zero value selects all, and damaged lines are always selected.
type Filter struct {
	// Until is the first time that is left out.
	Since, Until time.Time
	// Host and VM are whole ids. Each word of Text must occur somewhere in the entry, in any letter case.
	Host, VM, Text string
}

// SetSpan reads the times to select, of which either may be empty: dates in the local zone, or how long before now.
func (f *Filter) SetSpan(since, until string, now time.Time) (err error) {
	read := func(text string) (begins, ends time.Time, err error) {
		if strings.TrimSpace(text) == "" {
			return begins, ends, nil
		} else if ago, notSpan := units.Duration(text); notSpan == nil {
			return now.Add(-ago), now.Add(-ago), nil
		}
		if begins, ends, err = calendar.ParseSpan(text, time.Local); err != nil {
			err = fault.Inputf("%w, or give a time back from now, such as 7d", err)
		}
		return begins, ends, err
	}
	if f.Since, _, err = read(since); err == nil {
		_, f.Until, err = read(until)
	}
	return err
}

func (f Filter) takes(e *Entry) bool {
	switch {
	case e.Outcome == Damaged:
		return true
	case !f.Since.IsZero() && e.Time.Before(f.Since), !f.Until.IsZero() && !e.Time.Before(f.Until),
		f.VM != "" && e.VM != f.VM, f.Host != "" && e.Host != f.Host && e.From != f.Host:
		return false
	case f.Text == "":
		return true
	}
	all := strings.ToLower(strings.Join([]string{e.Who, e.Via, e.Action, e.What, e.VM, e.Why, e.Plan, e.Outcome, e.Cause}, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Text)), func(word string) bool { return !strings.Contains(all, word) })
}

// selector returns the reader of a log's lines.
func (f Filter) selector(path string) func(line []byte) (e Entry, taken bool, err error) {
	var id []byte
	if f.VM != "" || f.Host != "" {
		id, _ = json.Marshal(cmp.Or(f.VM, f.Host))
	}
	return func(line []byte) (e Entry, taken bool, err error) {
		// Whole lines that lack the id are passed over without being decoded.
		line = bytes.TrimSpace(line)
		if len(line) == 0 || !bytes.Contains(line, id) && bytes.HasPrefix(line, []byte(`{"version":1,`)) && bytes.HasSuffix(line, []byte(`"}`)) {
			return e, false, nil
		}
		e, err = decode(line, path)
		return e, err == nil && f.takes(&e), err
	}
}

func decode(line []byte, path string) (Entry, error) {
	var e Entry
	if err := json.Unmarshal(line, &e); err != nil || e.Version < 1 {
		return Entry{Version: version, Action: "unknown", What: fmt.Sprintf("%.200q", line), Outcome: Damaged, Cause: "this line of the log cannot be read"}, nil //nolint:nilerr // It is shown.
	} else if e.Version > version {
		return e, fault.Inputf("%s has an entry of version %d, and this tonnage reads version %d", path, e.Version, version)
	}
	return e, nil
}

// open returns no file for a log that has not begun, or without a folder.
func open(folder string) (*os.File, error) {
	if folder == "" {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(folder, File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file, fault.Input(err)
}

// Each visits the selected entries, oldest first.
func Each(ctx context.Context, folder string, f Filter, visit func(Entry) error) error {
	file, err := open(folder)
	if file == nil {
		return err
	}
	defer file.Close()
	lines, selected := bufio.NewScanner(file), f.selector(file.Name())
	for lines.Buffer(nil, longestLine); lines.Scan() && ctx.Err() == nil; {
		e, taken, err := selected(lines.Bytes())
		if taken {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fault.Inputf("%s: %w", file.Name(), err)
	}
	return ctx.Err()
}

// Page is some entries, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	// Older is where the next page begins, and 0 on the last.
	Older int64 `json:"older"`
}

// Latest returns up to count of the selected entries that come before a [Page.Older], or before
// the end for 0. It reads from the back, so its time does not grow with the log's age.
func Latest(ctx context.Context, folder string, f Filter, before int64, count int) (Page, error) {
	page := Page{Entries: []Entry{}}
	err := backward(ctx, folder, f, before, func(e Entry, end int64) bool {
		if len(page.Entries) == count {
			page.Older = end
			return false
		}
		page.Entries = append(page.Entries, e)
		return true
	})
	return page, err
}

// Unended returns, oldest first, the changes of some kinds that have begun and not ended. It looks only
// at the latest plan to begin one, since each run sees to those of the run before it.
func Unended(folder string, actions ...string) (unended []Entry, err error) {
	ended, latest := map[[4]string]bool{}, ""
	err = backward(context.Background(), folder, Filter{}, 0, func(e Entry, _ int64) bool {
		if !slices.Contains(actions, e.Action) {
			return true
		}
		key := [4]string{e.Action, e.VM, e.From, e.Host}
		if e.VM != "" {
			key[3] = "" // An eviction may end on any host.
		}
		if e.Outcome == Begun {
			if latest = cmp.Or(latest, e.Plan); e.Plan != latest {
				return false
			} else if !ended[key] {
				unended = append(unended, e)
			}
		}
		ended[key] = true
		return true
	})
	slices.Reverse(unended)
	return unended, err
}

// backward visits the selected entries, newest first and each with where it ends, until told to stop.
func backward(ctx context.Context, folder string, f Filter, before int64, visit func(e Entry, end int64) bool) error {
	file, err := open(folder)
	if file == nil {
		return err
	}
	defer file.Close()
	start, err := file.Seek(0, io.SeekEnd)
	if before > 0 {
		start = min(start, before)
	}
	selected := f.selector(file.Name())
	// text holds the bytes from start on that are still to be read.
	for text := []byte(nil); err == nil && start+int64(len(text)) > 0; err = ctx.Err() {
		cut := bytes.LastIndexByte(text, '\n')
		if cut < 0 && start > 0 {
			if len(text) > longestLine {
				return fault.Inputf("%s: %w", file.Name(), bufio.ErrTooLong)
			}
			more := make([]byte, min(start, int64(max(64<<10, len(text)))))
			start -= int64(len(more))
			if _, err := file.ReadAt(more, start); err != nil {
				return err
			}
			text = append(more, text...)
			continue
		}
		line, end := text[cut+1:], start+int64(len(text))
		text = text[:max(cut, 0)]
		if e, taken, err := selected(line); err != nil || taken && !visit(e, end) {
			return err
		}
	}
	return err
}

// WriteJSON writes the selected entries as the log has them, one a line, oldest first.
func WriteJSON(ctx context.Context, w io.Writer, folder string, f Filter) error {
	out := bufio.NewWriter(w)
	lines := json.NewEncoder(out)
	return errors.Join(Each(ctx, folder, f, func(e Entry) error { return lines.Encode(e) }), out.Flush())
}

// WriteCSV writes the selected entries for a spreadsheet, oldest first.
func WriteCSV(ctx context.Context, w io.Writer, folder string, f Filter) error {
	out := table.NewWriter(w, "time", "who", "via", "action", "what", "vm", "from", "host", "why", "plan", "outcome", "cause")
	err := Each(ctx, folder, f, func(e Entry) error {
		when := ""
		if !e.Time.IsZero() {
			when = e.Time.Format(time.RFC3339)
		}
		out.Text(when, e.Who, e.Via, e.Action, e.What, e.VM, e.From, e.Host, e.Why, e.Plan, e.Outcome, e.Cause).EndRow()
		return nil
	})
	return errors.Join(err, out.Flush())
}
