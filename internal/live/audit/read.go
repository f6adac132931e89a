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
	all := strings.ToLower(strings.Join([]string{e.Who, e.Via, e.Action, e.What, e.Why, e.Plan, e.Outcome, e.Cause}, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(f.Text)), func(word string) bool { return !strings.Contains(all, word) })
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
	lines := bufio.NewScanner(file)
	for lines.Buffer(nil, longestLine); lines.Scan() && ctx.Err() == nil; {
		if len(lines.Bytes()) == 0 {
			continue
		}
		e, err := decode(lines.Bytes(), file.Name())
		if err == nil && f.takes(&e) {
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
	file, err := open(folder)
	if file == nil {
		return page, err
	}
	defer file.Close()
	start, err := file.Seek(0, io.SeekEnd)
	if before > 0 {
		start = min(start, before)
	}
	// Lines that lack the id are passed over without being decoded.
	var hint []byte
	if id := cmp.Or(f.VM, f.Host); id != "" {
		hint, _ = json.Marshal(id)
	}
	// text holds the bytes from start on that are still to be read.
	for text := []byte(nil); err == nil && start+int64(len(text)) > 0; err = ctx.Err() {
		cut := bytes.LastIndexByte(text, '\n')
		if cut < 0 && start > 0 {
			if len(text) > longestLine {
				return page, fault.Inputf("%s: %w", file.Name(), bufio.ErrTooLong)
			}
			more := make([]byte, min(start, int64(max(64<<10, len(text)))))
			start -= int64(len(more))
			if _, err := file.ReadAt(more, start); err != nil {
				return page, err
			}
			text = append(more, text...)
			continue
		}
		line, end := text[cut+1:], start+int64(len(text))
		if text = text[:max(cut, 0)]; len(line) == 0 {
			continue
		}
		if !bytes.Contains(line, hint) && bytes.HasSuffix(line, []byte("}")) {
			continue
		}
		if e, err := decode(line, file.Name()); err != nil {
			return page, err
		} else if !f.takes(&e) {
			continue
		} else if len(page.Entries) == count {
			page.Older = end
			break
		} else {
			page.Entries = append(page.Entries, e)
		}
	}
	return page, err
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
