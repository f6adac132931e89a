package trace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
)

// sacctFormat is the fields to ask sacct for.
const sacctFormat = "JobID,Submit,Start,End,Elapsed,Timelimit,AllocCPUS,ReqMem,NNodes,State,User"

// headlessFormats are the fields of output with no header: ours, with or without the user, those that AWS's HPC Cost
// Simulator records, and those that XDMoD prescribes, which had no qos at first.
var headlessFormats = []string{
	sacctFormat,
	strings.TrimSuffix(sacctFormat, ",User"),
	"State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,End,ExitCode," +
		"DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,MaxVMSize,CPUTime,UserCPU,SystemCPU,TotalCPU,Partition",
	"jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid," + xdmodEnding,
	"jobid,jobidraw,cluster,partition,account,group,gid,user,uid," + xdmodEnding,
}

const xdmodEnding = "submit,eligible,start,end,elapsed,exitcode,state,nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname"

// freeText are the fields in which users may write the separator, which sacct does not escape.
var freeText = []string{
	"jobname", "constraints", "comment", "admincomment", "systemcomment", "extra", "submitline", "workdir", "stdin", "stdout", "stderr", "wckey", "licenses",
}

// sacctShapes says what each field that is read looks like, to tell where free text ends.
var sacctShapes = func() map[string]*regexp.Regexp {
	shapes := map[string]*regexp.Regexp{}
	for names, shape := range map[string]string{
		"jobid jobidraw":                            `\d\S*`,
		"submit eligible start end":                 `\d{4}-\d\d-\d\d[T ][\d:]+|\d{9,10}|Unknown|None`,
		"elapsed timelimit":                         `[\d-]+:[\d:.]+|UNLIMITED|Partition_Limit|INVALID`,
		"elapsedraw timelimitraw":                   `\d+|UNLIMITED|Partition_Limit|INVALID`,
		"alloccpus ncpus reqcpus nnodes allocnodes": `[\d.]+K?`,
		"reqmem":    `[\d.]+[KMGTP]?[cn?]?`,
		"alloctres": `\S+=\S+`,
		"allocgres": `\S+:\S+`,
		"state":     `(?:BOOT_F|CANC|COMP|DEADL|FAIL|NODE_F|OUT_OF|PEND|PREEM|RUNN|REQUE|RESIZ|REVOK|SUSP|TIMEO)[A-Z_+]*(?: by \d+)?`,
	} {
		for name := range strings.FieldsSeq(names) {
			shapes[name] = regexp.MustCompile(`^\s*(?:` + shape + `)?\s*$`)
		}
	}
	return shapes
}()

// sacctFields splits sacct's output. That is not CSV: sacct quotes nothing, and
// without --parsable2 its columns are set by a row of dashes.
type sacctFields struct {
	separator string
	spans     [][]int
	// names are in lower case.
	names   []string
	columns map[string]int
	// ragged lets a row lack the last field, as the Cost Simulator's older ones do.
	ragged bool
	cells  []string
}

var (
	sacctDashes = regexp.MustCompile(`-+`)
	unspaced    = strings.NewReplacer(`"`, "", " ", "", "_", "")
)

func newSacctFields(header, next string) *sacctFields {
	f := &sacctFields{columns: map[string]int{}}
	if at := strings.IndexAny(header, "|,;\t"); at >= 0 {
		f.separator = header[at : at+1]
	} else if strings.Trim(next, "- \r") == "" {
		f.spans = sacctDashes.FindAllStringIndex(next, -1)
	}
	f.cut(header)
	for i, name := range f.cells {
		if name = strings.ToLower(unspaced.Replace(name)); name != "" || i < len(f.cells)-1 {
			f.names, f.columns[name] = append(f.names, name), i
		}
	}
	return f
}

// headlessFields returns the first of the known formats that a row fits.
func headlessFields(row string) (*sacctFields, error) {
	for _, format := range headlessFormats {
		f := newSacctFields(strings.ReplaceAll(format, ",", "|"), "")
		f.ragged = strings.HasSuffix(format, ",Partition")
		if f.split(row) == nil && f.fits(0, len(f.names), 0) && f.get("submit") != "" {
			return f, nil
		}
	}
	return nil, fmt.Errorf("with no header, the fields must be %s, or those of XDMoD or of the HPC Cost Simulator: run sacct without --noheader", sacctFormat)
}

func (f *sacctFields) cut(line string) {
	f.cells = f.cells[:0]
	if f.separator != "" {
		f.cells = slices.AppendSeq(f.cells, strings.SplitSeq(line, f.separator))
	}
	for _, span := range f.spans {
		f.cells = append(f.cells, line[min(span[0], len(line)):min(span[1], len(line))])
	}
}

// split leaves a cell for each name.
func (f *sacctFields) split(line string) error {
	f.cut(line)
	// A spreadsheet that saved the file has put quotes round some cells.
	if f.separator != "" && strings.Contains(line, `"`) {
		if cells, ok := table.Split(line, f.separator[0]); ok && (len(cells) >= len(f.names) || f.ragged) {
			f.cells = cells
		}
	}
	// --parsable ends each row with one more separator.
	count, width := len(f.cells), len(f.names)
	ended := count > width && strings.TrimSpace(f.cells[count-1]) == ""
	switch {
	case count == width-1 && f.ragged:
		f.cells = append(f.cells, "")
	case count == width, ended && count == width+1 && (f.fits(0, width, 0) || !slices.ContainsFunc(f.names, isFreeText)):
	case count < width:
		return fmt.Errorf("the row has %d fields in place of %d", count, width)
	default:
		return f.rejoin(ended)
	}
	return nil
}

func isFreeText(name string) bool { return slices.Contains(freeText, name) }

// fits reports whether some fields look right if each is that many cells further on.
func (f *sacctFields) fits(from, to, shift int) bool {
	for i := from; i < to; i++ {
		if shape := sacctShapes[f.names[i]]; shape != nil && !shape.MatchString(f.cells[i+shift]) {
			return false
		}
	}
	return true
}

// rejoin gives a row's surplus cells to its free text, in the one way that makes the other fields look right.
func (f *sacctFields) rejoin(ended bool) error {
	width, surplus := len(f.names), len(f.cells)-len(f.names)
	tooMany := fmt.Errorf("the row has %d fields in place of %d", len(f.cells), width)
	cells, shift := make([]string, width), 0
	for from := 0; from <= width; {
		to := from
		for to < width && !isFreeText(f.names[to]) {
			to++
		}
		// The last fields end the row, or all of it but an empty cell.
		least, most := shift, surplus
		switch {
		case from == 0 && to == width:
			return tooMany
		case from == 0:
			most = 0
		case to == width && ended:
			least = max(shift, surplus-1)
		case to == width:
			least = surplus
		}
		var err error
		if shift, err = f.findShift(from, to, least, most); err != nil {
			return fmt.Errorf("%w, and %w: run sacct without the fields of free text, such as JobName", tooMany, err)
		}
		copy(cells[from:to], f.cells[from+shift:])
		from = to + 1
	}
	f.cells = cells
	return nil
}

// findShift returns the shift that fits and fills the most fields, unless another does as well with other values.
func (f *sacctFields) findShift(from, to, least, most int) (best int, err error) {
	mostFilled := -1
	err = errors.New("no way to split it fits")
	for shift := least; shift <= most; shift++ {
		switch filled := f.filled(from, to, shift); {
		case !f.fits(from, to, shift):
		case filled > mostFilled:
			best, mostFilled, err = shift, filled, nil
		case filled == mostFilled && filled > 0 && !slices.Equal(f.cells[from+best:to+best], f.cells[from+shift:to+shift]):
			err = errors.New("it can be split in two ways")
		}
	}
	return best, err
}

func (f *sacctFields) filled(from, to, shift int) (count int) {
	for i := from; i < to; i++ {
		if sacctShapes[f.names[i]] != nil && f.cells[i+shift] != "" {
			count++
		}
	}
	return count
}

func (f *sacctFields) has(name string) bool {
	_, ok := f.columns[strings.ToLower(name)]
	return ok
}

// get returns the first of the named cells that holds a value.
func (f *sacctFields) get(names ...string) string {
	for _, name := range names {
		if i, ok := f.columns[name]; ok {
			switch cell := strings.TrimSpace(f.cells[i]); cell {
			case "", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID":
			default:
				return cell
			}
		}
	}
	return ""
}
