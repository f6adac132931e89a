// Package suggest finds the name that a person probably meant.
package suggest

import (
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
)

// Unknown returns the error for a word that is none of the names, with the nearest
// of them, or else all. What says what kind of thing they name.
func Unknown(what, word string, names []string) error {
	if len(names) == 0 {
		return fault.Inputf("unknown %s %q; there are none to choose from", what, word)
	}
	if nearest := Nearest(word, names); nearest != "" {
		return fault.Inputf("unknown %s %q; did you mean %q?", what, word, nearest)
	}
	return fault.Inputf("unknown %s %q; choose from %s", what, word, strings.Join(names, ", "))
}

// Nearest returns the first of the names closest to word, ignoring letter case,
// or "" if none is close: within about one slip in three letters, or, failing
// that, the same but for its ending.
func Nearest(word string, names []string) string {
	typed := strings.ToLower(word)
	allowed := max(1, len(typed)/3)
	best, least := "", allowed+2
	for _, name := range names {
		right := strings.ToLower(name)
		shorter := min(len(typed), len(right))
		cost := allowed + 2
		if shorter >= 3 && typed[:shorter] == right[:shorter] {
			cost = allowed + 1
		}
		if max(len(typed), len(right))-shorter <= allowed {
			if n := Slips(typed, right); n <= allowed && n < shorter {
				cost = n
			}
		}
		if cost < least {
			best, least = name, cost
		}
	}
	return best
}

// Slips counts the insertions, deletions, changes and swaps that turn a into b.
func Slips(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			cost := old[j]
			if a[i] != b[j] {
				cost++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = min(cost, older[j-1]+1)
			}
			row[j+1] = min(cost, old[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}
