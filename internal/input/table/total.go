package table

import (
	"cmp"
	"regexp"
	"strings"
)

// totalLabel matches what spreadsheets and people call a row that sums the others up,
// in the commonest European languages.
var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub-?|sous-)?tota(?:le?s?|al|lt|ux)|` +
	`(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|insgesamt|ergebnis|somme|suma|summa|sum|razem|celkem|итого|` +
	`average|mittelwert|durchschnitt|moyenne)(?: g[eé]n[eé]rale?| \(.*\))? ?:?$|` +
	`^totals? | totals?:?$`) // "Total hosts", "Cluster total"

// maxFooter is how many lines, such as a total, an average and a note, may end a table.
const maxFooter = 4

// noFooter is the footerStart of a table that cannot have one.
const noFooter = -1

// footerStart returns the length of the text after the first row that could be a total.
// Higher up, such a word is taken for a name.
func footerStart(text string) int {
	body := text
	for range maxFooter - 1 {
		body = strings.TrimRight(body, " \t\r\n,;|") // Empty rows do not count.
		body = body[:max(strings.LastIndexByte(body, '\n'), 0)]
	}
	body = strings.TrimRight(body, " \t\r\n,;|")
	return len(text) - len(body)
}

func (r *Reader) atTotal() bool {
	return len(r.rows.rest) <= r.footer && totalLabel.MatchString(r.label())
}

// label returns the row's first cell that is not empty, as a table may have a margin.
func (r *Reader) label() string { return cmp.Or(r.rows.cells...) }
