package table

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

// refuseLookalikes refuses an unknown header that was probably meant as a column which the
// table lacks. To pass over it would drop a limit or a demand.
func (r *Reader) refuseLookalikes() error {
	for _, header := range r.unknown {
		words := wordsOf(header[:min(len(header), maxName)])
		for _, f := range r.fields {
			switch {
			case f.at >= 0 || f.Rest || f.Refusal != "" || len(words) == 0:
			case f.Family && len(words) > 1 && isSlip(words[0], f.Name):
				return fault.At(r.name, r.rows.line, "column %.60q looks like %q: rename it, or remove it", header, f.Name+"."+strings.Join(words[1:], "_"))
			case !f.Family && f.resembles(words):
				return fault.At(r.name, r.rows.line, "column %.60q looks like %q, and there is no such column: rename it, or remove it", header, f.Name)
			}
		}
	}
	return nil
}

// wordStart matches inside "ReqMem" and "disk2".
var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu}|\d)`)

func wordsOf(header string) []string {
	return strings.FieldsFunc(strings.ToLower(wordStart.ReplaceAllString(header, "$1 $2")), func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c)
	})
}

var (
	// traits end the headers that describe a thing and give no amount of it, such as "disk_type".
	traits = wordSet("type kind model name class vendor speed tier note notes")
	// qualifiers are run together with a name, as in "reqmem" and "ngpus".
	qualifiers = regexp.MustCompile(`^(?:requested|req|alloc|total|max|min|num|n)?(.+?)(?:requested|required|req|size|count|limit|total)?(?:[kmgt]i?b)?$`)
)

func (c *Column) resembles(words []string) bool {
	whole := strings.Join(words, "")
	return slices.ContainsFunc(append([]string{c.Name}, c.Aliases...), func(name string) bool {
		if name = key(name); isSlip(whole, name) {
			return true
		}
		if c.Everyday || len(name) < 3 || traits[words[len(words)-1]] {
			return false
		}
		for from := range words {
			for to := from + 1; to <= len(words); to++ {
				part := strings.Join(words[from:to], "")
				if isSlip(part, name) || qualifiers.ReplaceAllString(part, "$1") == name {
					return true
				}
			}
		}
		return false
	})
}

// isSlip reports whether a word is a name, its plural, or the name mistyped. Short words
// that differ in a letter, such as "cost" and "host", are other words.
func isSlip(word, name string) bool {
	if strings.TrimSuffix(word, "s") == strings.TrimSuffix(name, "s") {
		return true
	}
	return len(name) > 4 && word[0] == name[0] && suggest.Slips(word, name) <= 1+len(name)/8
}

// refuseUnhonoured refuses the first cell that asks for what the caller cannot give.
func (r *Reader) refuseUnhonoured() error {
	for _, f := range r.fields {
		if f.Refusal == "" {
			continue
		}
		for line, cell := range r.cellsAt(f.at) {
			if !slices.ContainsFunc(f.Harmless, func(word string) bool { return strings.EqualFold(word, cell) }) {
				return fault.At(r.name, line, "column %.60q: %.60q cannot be honoured: %s", f.header, cell, f.Refusal)
			}
		}
	}
	return nil
}

// cellsAt yields the cells of a column that are not empty, with their lines.
func (r *Reader) cellsAt(at int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for rows := r.start.fork(); at >= 0 && rows.next(); {
			if cell := rows.cell(at); cell != "" && !r.isAside(rows.cells) && !yield(rows.line, cell) {
				return
			}
		}
	}
}
