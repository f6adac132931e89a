package table

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// totalWords are what spreadsheets and people call a row that sums others up, in the
// commonest European languages.
var totalWords = wordSet(`total totals totale totales totaal totalt totaux subtotal subtotals subtotale subtotaal
	sub-total sous-total grandtotal grand-total grand_total sub_total
	sum summe gesamtsumme zwischensumme gesamt gesamtergebnis insgesamt ergebnis teilergebnis somme suma summa razem celkem итого итог
	average mittelwert durchschnitt moyenne`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// IsTotal reports whether a name is such as "Subtotal", "Total hosts" or "Rack 1 Total:".
func IsTotal(name string) bool {
	if name == "" || name[len(name)-1] == '%' || isDigit(name[len(name)-1]) && (isDigit(name[0]) || !strings.Contains(name, " ")) {
		return false // as most ids and all numbers are, and cheap to tell
	}
	first, rest, _ := strings.Cut(name, " ")
	return isTotalWord(first) || rest != "" && isTotalWord(rest[strings.LastIndexByte(rest, ' ')+1:])
}

func isTotalWord(word string) bool {
	var room [32]byte // This runs for each row, so it allocates nothing.
	lower := room[:0]
	for _, c := range word {
		if c != ':' && c != '*' {
			lower = utf8.AppendRune(lower, unicode.ToLower(c))
		}
	}
	return totalWords[string(lower)]
}

// total returns the cell that marks the row as a total, or "". That is the first with
// any text, as a table may have a margin, or one that every row must have, such as its id.
func (r *Reader) total() string {
	if r.hasNoTotals {
		return ""
	}
	if label := cmp.Or(r.rows.cells...); IsTotal(label) {
		return label
	}
	for _, at := range r.required {
		if IsTotal(r.rows.cell(at)) {
			return r.rows.cell(at)
		}
	}
	return ""
}
