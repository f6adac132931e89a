package trace

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
)

// largestSize is the most that a host or a request may have, as package cluster allows.
var largestSize = cluster.Resources{100_000 * cluster.Core, 1 << 53, 1 << 53}

var (
	cpuColumn     = table.Column{Name: "cpu", Aliases: []string{"cpus", "cores", "vcpu", "vcpus"}}
	memoryColumn  = table.Column{Name: "memory", Aliases: []string{"mem", "ram"}}
	submitColumn  = table.Column{Name: "submit", Aliases: []string{"submit_time", "submitted", "arrival", "arrival_time"}, Required: true, Instant: true}
	storageColumn = table.Column{Name: "storage", Aliases: []string{"disk"}}
)

func required(column table.Column) table.Column {
	column.Required = true
	return column
}

// readUpTo reads a number from 0 to most.
func readUpTo(r *table.Reader, col int, most float64) float64 {
	x := r.Number(col)
	if x < 0 || x > most {
		r.Fail(col, "%.60q is not from 0 to %g", r.Text(col), most)
	}
	return x
}

// readTime reads a time from 0 on.
func readTime(r *table.Reader, col int) time.Duration {
	at := r.Time(col)
	if at < 0 {
		r.Fail(col, "%.60q is before time 0", r.Text(col))
	}
	return at
}

// readSampleTime reads the time, which every list of columns for samples begins with. It also
// takes the Unix milliseconds that monitoring tools export: as seconds they would be 30,000 years.
func readSampleTime(r *table.Reader) time.Duration {
	const col = 0
	if text := r.Value(col); len(text) == len("1700000000000") && !r.Dated(col) {
		if ms, err := strconv.ParseInt(text, 10, 64); err == nil && ms >= 1e12 && ms < 4e12 {
			return time.Duration(ms) * time.Millisecond
		}
	}
	return readTime(r, col)
}

// readYes takes an empty cell as no.
func readYes(r *table.Reader, col int) bool {
	switch strings.ToLower(r.Text(col)) {
	case "yes", "y", "true", "t", "1", "1.0", "x":
		return true
	case "", "no", "n", "false", "f", "0", "0.0":
	default:
		r.Fail(col, "%.60q is neither yes nor no", r.Text(col))
	}
	return false
}

// readSize reads cpu from its column, and memory and storage from the two after it.
func readSize(r *table.Reader, cpu int) cluster.Resources {
	return readSizeUpTo(r, cpu, cluster.Storage)
}

func readSizeUpTo(r *table.Reader, cpu int, last cluster.Resource) (size cluster.Resources) {
	memory, storage := cpu+int(cluster.Memory), cpu+int(cluster.Storage)
	if r.Has(cpu) {
		size[cluster.CPU] = r.Cores(cpu)
	}
	if r.Has(memory) {
		size[cluster.Memory] = r.Memory(memory)
	}
	if r.Has(storage) && last == cluster.Storage {
		size[cluster.Storage] = r.Bytes(storage)
	}
	for i, limit := range largestSize {
		if size[i] > limit {
			r.Fail(cpu+i, "%.60q is above the limit of %s: check its unit", r.Text(cpu+i), cluster.Resource(i).Format(limit))
		}
	}
	return size
}

// spellings finds the first way in which a name was written. Two that differ only in letter
// case, spaces, a final stop or what cannot be seen are nearly always one thing typed twice.
type spellings map[string]string

func (seen spellings) check(name string) error {
	if seen[name] == name {
		return nil
	}
	folded := strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || !unicode.IsPrint(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, norm.NFKC.String(strings.TrimRight(name, ".")))
	if first, ok := seen[folded]; ok && first != name {
		return fmt.Errorf("%.60q and %.60q are nearly the same name: write them alike if they are one, or rename one", first, name)
	}
	seen[folded], seen[name] = name, name
	return nil
}

// read returns the name in a column.
func (seen spellings) read(r *table.Reader, col int) string {
	name := r.Text(col)
	if err := seen.check(name); err != nil {
		r.Fail(col, "%w", err)
	}
	return name
}

// idSet holds the ids met so far.
type idSet map[string]struct{}

func (seen idSet) add(id string) (isNew bool) {
	before := len(seen)
	seen[id] = struct{}{}
	return len(seen) > before
}

// read returns the id in a column, and refuses one that is empty or repeated.
func (seen idSet) read(r *table.Reader, col int, noun string) string { //nolint:unparam // Each list of columns happens to begin with the id.
	id := r.Text(col)
	if id == "" {
		r.Fail(col, "the cell is empty: give each %s an id", noun)
	} else if !seen.add(id) {
		r.Fail(col, "%.60q is also on line %d: give each %s its own id", id, r.FirstLine(col), noun)
	}
	return id
}
