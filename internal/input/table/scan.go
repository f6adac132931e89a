package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
)

var (
	errLongLine = fmt.Errorf("the row is longer than %d bytes, which is the limit: check its line endings and quotes", MaxLine)
	errQuotes   = errors.New(`a quote is unclosed or out of place: put quotes round a whole cell, and write "" for one inside it`)
)

// scanner splits text into rows of trimmed cells. Unless a row has quoted cells,
// they are parts of the text, and nothing is allocated.
type scanner struct {
	rest      string
	separator byte
	// line is where the current row starts, and passed is how many lines are behind.
	line, passed int
	// cells ends at the row's last cell that is not empty.
	cells []string
	// simple says that the row has no space, quote or byte beyond ASCII.
	simple bool
	err    error
	buffer *bufio.Reader
}

// Split returns the trimmed cells of one line, or false if its quotes are out of place.
func Split(line string, separator byte) (cells []string, ok bool) {
	s := scanner{rest: line, separator: separator}
	s.split()
	return s.cells, s.err == nil
}

// fork returns a scanner that goes on from the same place by itself.
func (s *scanner) fork() scanner {
	return scanner{rest: s.rest, separator: s.separator, line: s.line, passed: s.passed}
}

func (s *scanner) cell(at int) string {
	if uint(at) < uint(len(s.cells)) {
		return s.cells[at]
	}
	return ""
}

// next moves to the next row that is not empty.
func (s *scanner) next() bool {
	for s.rest != "" && s.err == nil {
		s.split()
		for len(s.cells) > 0 && s.cells[len(s.cells)-1] == "" {
			s.cells = s.cells[:len(s.cells)-1]
		}
		if len(s.cells) > 0 && s.err == nil {
			return true
		}
	}
	return false
}

func (s *scanner) split() {
	s.passed++
	s.line = s.passed
	if s.simple = s.splitSimple(); !s.simple {
		s.splitAny()
	}
}

// splitSimple reads a row eight bytes at a time, if it is simple as most are. Otherwise it
// leaves the text as it is.
func (s *scanner) splitSimple() bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	text, separator, cells, from := s.rest, s.separator, s.cells[:0], 0
	for at := 0; at+8 <= len(text) && at < MaxLine-8; at += 8 {
		word := wordOf(text[at : at+8])
		low, others := word&^tops, (word^ones*uint64(separator))&^tops
		// A byte keeps its top bit if it may be special or is the separator.
		marks := (word | ^((low + ones*(0x7f-'"')) & (others + ones*0x7f))) & tops
		for ; marks != 0; marks &= marks - 1 {
			to := at + bits.TrailingZeros64(marks)/8
			cells = append(cells, text[from:to])
			if from = to + 1; text[to] == separator {
				continue
			}
			if text[to] == '\r' && from < len(text) {
				from++
			}
			if text[from-1] != '\n' {
				return false
			}
			s.cells, s.rest = cells, text[from:]
			return true
		}
	}
	return false
}

// wordOf compiles to one load of eight bytes.
func wordOf(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func isASCII(text string) bool {
	var all uint64
	for ; len(text) >= 32; text = text[32:] {
		all |= wordOf(text) | wordOf(text[8:]) | wordOf(text[16:]) | wordOf(text[24:])
	}
	for i := range len(text) {
		all |= uint64(text[i])
	}
	return all&0x8080808080808080 == 0
}

func (s *scanner) splitAny() {
	whole, end := s.rest, strings.IndexByte(s.rest, '\n')
	if end < 0 {
		end = len(whole)
	}
	s.rest = whole[min(end+1, len(whole)):]
	if end > MaxLine {
		s.err = errLongLine
		return
	}
	line, separator, cells := whole[:end], s.separator, s.cells[:0]
	for from := 0; from <= len(line); {
		to := from
		for to < len(line) && line[to] != separator {
			to++
		}
		cell := line[from:to]
		if cell != "" && (mayBeSpecial(cell[0]) || mayBeSpecial(cell[len(cell)-1])) {
			if cell = strings.TrimSpace(cell); strings.HasPrefix(cell, `"`) {
				s.splitQuoted(whole)
				return
			}
		}
		cells, from = append(cells, cell), to+1
	}
	s.cells = cells
}

// mayBeSpecial reports whether c could be a quote or part of a space.
func mayBeSpecial(c byte) bool { return c <= '"' || c >= utf8.RuneSelf }

// splitQuoted reads the row at the start of text, which may span lines.
func (s *scanner) splitQuoted(text string) {
	if s.buffer == nil {
		s.buffer = bufio.NewReader(nil)
	}
	s.buffer.Reset(strings.NewReader(text[:min(len(text), MaxLine+2)]))
	records := csv.NewReader(s.buffer)
	records.Comma, records.TrimLeadingSpace = rune(s.separator), s.separator != '\t'
	cells, err := records.Read()
	end := int(records.InputOffset())
	switch {
	case end > MaxLine+1:
		s.err = errLongLine
	case err != nil:
		s.err = errQuotes
	default:
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		s.cells, s.rest = cells, text[end:]
		s.passed += strings.Count(text[:end-1], "\n")
	}
}
