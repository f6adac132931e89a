package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
)

// The YAML parser takes 1,250 MB and 6 s for a month of history of only 200 VMs, against
// 46 MB and 0.3 s this way. Each long list of samples in brackets is lifted out of the
// text. A marker stands in for it during parsing, and then becomes a deferred node.
const (
	marker = "lifted_"
	// minLifted is the size in bytes from which lifting a list saves memory.
	minLifted = 32
)

// A span is where a list lies in the file, with its brackets.
type span struct{ start, end int }

// sampleLists returns what look like lists of samples. Some may be in strings or comments.
func sampleLists(text string) (lists []span) {
	for at := 0; ; {
		size := strings.IndexByte(text[at:], ']')
		if size < 0 {
			return lists
		}
		list := span{at + strings.LastIndexByte(text[at:at+size], '['), at + size + 1}
		if list.start >= at && list.end-list.start >= minLifted && areSamples(text[list.start+1:list.end-1]) {
			lists = append(lists, list)
		}
		at = list.end
	}
}

// areSamples accepts only items that a cursor and the YAML parser read alike.
func areSamples(items string) bool {
	for at := 0; ; at++ {
		start := pastBlanks(items, at)
		at = start
		for at < len(items) && inNumber[items[at]] {
			at++
		}
		if at == start || items[start]-'0' > 9 {
			for at < len(items) && !endsWord(items[at]) {
				at++
			}
			if !isGap(items[start:at]) {
				return false
			}
		}
		if at = pastBlanks(items, at); at == len(items) || items[at] != ',' {
			return at == len(items)
		}
	}
}

var inNumber = func() (set [256]bool) {
	for _, b := range []byte("0123456789.eE+-%") {
		set[b] = true
	}
	return set
}()

func pastBlanks(text string, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r') {
		at++
	}
	return at
}

type place struct{ line, column int }

// after returns the place after text, which starts at p.
func (p place) after(text string) place {
	if lines := strings.Count(text, "\n"); lines > 0 {
		p, text = place{p.line + lines, 1}, text[strings.LastIndexByte(text, '\n')+1:]
	}
	return place{p.line, p.column + utf8.RuneCountInString(text)}
}

func (p place) errorf(name, format string, args ...any) error {
	return fault.Inputf("%s:%d:%d: %w", name, p.line, p.column, fmt.Errorf(format, args...))
}

func placeOf(node *yaml.Node) place { return place{node.Line, node.Column} }

// A seam is a place in the shortened text, and the same place in the file.
type seam struct{ short, file place }

// shortened is a file as the YAML parser is given it.
type shortened struct {
	file, text string
	lists      []span
	seams      []seam
	// found holds the lists that turned out to be lists.
	found []span
}

func shorten(file string, lists []span) *shortened {
	s := &shortened{file: file, lists: lists}
	var text strings.Builder
	at, copied := seam{place{1, 1}, place{1, 1}}, 0
	replace := func(old span, with string) {
		kept := file[copied:old.start]
		text.WriteString(kept)
		text.WriteString(with)
		at = seam{at.short.after(kept).after(with), at.file.after(kept).after(file[old.start:old.end])}
		s.seams, copied = append(s.seams, at), old.end
	}
	if start := pastBlanks(file, 0); start < len(file) && (file[start] == '{' || file[start] == '[') {
		// Without this mark the parser holds every token, in case all of the file is one key.
		replace(span{start, start}, "\n--- ")
	}
	for i, list := range lists {
		replace(list, "["+marker+strconv.Itoa(i)+"]")
	}
	// One byte past the limit is enough to be refused.
	s.text = text.String() + file[copied:min(len(file), copied+maxBytes+1)]
	return s
}

// inFile turns a line and column of the shortened text into those of the file.
func (s *shortened) inFile(line, column *int) {
	i, _ := slices.BinarySearchFunc(s.seams, place{*line, *column + 1}, func(at seam, p place) int {
		return cmp.Or(cmp.Compare(at.short.line, p.line), cmp.Compare(at.short.column, p.column))
	})
	if i == 0 {
		return
	}
	last := s.seams[i-1]
	if *line == last.short.line {
		*column += last.file.column - last.short.column
	}
	*line += last.file.line - last.short.line
}

// restore puts the lists back in a tree, and gives each node its place in the file.
func (s *shortened) restore(node *yaml.Node) {
	s.inFile(&node.Line, &node.Column)
	if node.Kind == yaml.SequenceNode && len(node.Content) == 1 && node.Content[0].Style == 0 {
		number, ok := strings.CutPrefix(node.Content[0].Value, marker)
		if i, err := strconv.Atoi(number); ok && err == nil && i >= 0 && i < len(s.lists) {
			list := s.lists[i]
			node.Line, node.Column = node.Content[0].Line, node.Content[0].Column-1 // past any anchor
			s.inFile(&node.Line, &node.Column)
			node.Content, node.Value, s.found = nil, s.file[list.start:list.end], append(s.found, list)
		}
	}
	for _, item := range node.Content {
		s.restore(item)
	}
}
