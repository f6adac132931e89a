package page

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// A slash alone makes no path, as in 10Gbit/s and in a pod's namespace/name.
	folders   = regexp.MustCompile(`(^|[\s:=,"])(?:[./~\\][^:=,]*[/\\]([^:=,/\\])|[\pL\pN_+@./\\-]+[/\\]([\pL\pN_+@-]+\.\pL))`)
	labelWord = regexp.MustCompile(`[^\s:,/\\]+[\s:,/\\]*|[\s:,/\\]+`)
	breakable = regexp.MustCompile(`[^\s:,/\\=_-]+[\s:,/\\=_-]*|[\s:,/\\=_-]+`)
)

// Shorten takes from names what does not tell them apart: the folders of their paths and then,
// if some are still long, the words that all of them have. Names that differ still do.
func Shorten(names []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = folders.ReplaceAllString(name, "$1$2$3")
	}
	if distinct(short) < distinct(names) {
		short = names
	}
	if slices.ContainsFunc(short, func(name string) bool { return len(name) > maxLabel }) {
		if own := ownWords(short); distinct(own) == distinct(short) {
			return own
		}
	}
	return short
}

func distinct(names []string) int { return len(slices.Compact(slices.Sorted(slices.Values(names)))) }

// ownWords drops the words that are in every name, unless that leaves one with none.
func ownWords(names []string) []string {
	const marks = " :,/\\"
	words, count := make([][]string, len(names)), map[string]int{}
	for i, name := range names {
		words[i] = labelWord.FindAllString(clip(name, maxSentence), -1)
		seen := map[string]bool{}
		for _, word := range words[i] {
			if word = strings.Trim(word, marks); !seen[word] {
				seen[word] = true
				count[word]++
			}
		}
	}
	own := make([]string, len(names))
	for i := range names {
		kept := slices.DeleteFunc(words[i], func(word string) bool { return count[strings.Trim(word, marks)] == len(names) })
		if own[i] = strings.Trim(strings.Join(kept, ""), marks); own[i] == "" {
			return names
		}
	}
	return own
}

// wrap breaks text into lines no wider than width, between its words where it can.
func (m medium) wrap(text string, width float64) []string {
	lines := []string{""}
	for _, word := range breakable.FindAllString(clip(text, maxTip), -1) {
		parts := []string{word}
		if m.measure(word) > width {
			parts = strings.Split(word, "")
		}
		for _, part := range parts {
			if last := lines[len(lines)-1]; last != "" && m.measure(strings.TrimSpace(last+part)) > width {
				lines[len(lines)-1], lines = strings.TrimSpace(last), append(lines, "")
			}
			lines[len(lines)-1] += part
		}
	}
	return lines
}

func (m medium) widest(lines []string) (width float64) {
	for _, line := range lines {
		width = max(width, m.measure(line))
	}
	return width
}
