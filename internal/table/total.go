package table

import (
	"regexp"
	"strings"
)

// totalLabel matches what spreadsheets and people call a row that sums the others up,
// in the commonest European languages.
var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub-?|sous-)?tota(?:le?s?|al|lt|ux)|` +
	`(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|insgesamt|ergebnis|somme|suma|summa|sum|razem|celkem|итого|` +
	`average|mittelwert|durchschnitt|moyenne)(?: g[eé]n[eé]rale?| \(.*\))? ?:?$`)

// maxFooter is how many lines, such as a total, an average and a note, may end a table.
const maxFooter = 4

// noFooter is the footerStart of a table that cannot have one.
const noFooter = -1

// footerStart returns the length of the text after the first row that could be a total.
// Higher up, such a word is taken for a name.
func footerStart(text string) int {
	body := strings.TrimRight(text, " \t\r\n,;|")
	for range maxFooter - 1 {
		body = body[:max(strings.LastIndexByte(body, '\n'), 0)]
	}
	return len(text) - len(body)
}

func (r *Reader) atTotal() bool {
	return len(r.rows.rest) <= r.footer && totalLabel.MatchString(r.rows.cells[0])
}
