package table

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
)

func randomText(random *rand.Rand, pieces int, from ...string) string {
	var text strings.Builder
	for range random.IntN(pieces + 1) {
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

func TestSimpleRowsSplitAsAnyOther(t *testing.T) {
	random, simple := rand.New(rand.NewPCG(1, 1)), 0
	for range 50_000 {
		text := randomText(random, 24, "7", "12.5", "ab", "#", "~", "\x7f", ",", ",", ";", "|", "\t", "\n", "\r\n", "\r", " ", `"`, "!", "é", "\xac", "\x00")
		quick := scanner{rest: text, separator: ",;|\t"[random.IntN(4)]}
		plain := quick.fork()
		if !quick.splitSimple() {
			if quick.rest != text {
				t.Fatalf("%q was left as %q", text, quick.rest)
			}
			continue
		}
		simple++
		if plain.splitAny(); !slices.Equal(quick.cells, plain.cells) || quick.rest != plain.rest || plain.err != nil ||
			slices.ContainsFunc(quick.cells, func(cell string) bool { return illegible(cell) != "" || strings.Contains(cell, " ") }) {
			t.Fatalf("%q by %q: got %q and %q, want %q and %q", text, quick.separator, quick.cells, quick.rest, plain.cells, plain.rest)
		}
	}
	if simple < 1000 {
		t.Errorf("only %d rows were simple", simple)
	}
}

func TestBareCellsAndNumberedRowsReadAsAnyOther(t *testing.T) {
	random, numbered := rand.New(rand.NewPCG(2, 2)), 0
	cell := func() string { return randomText(random, 4, "0", "1", "25", "400", ".", "-", "e", "x", "total") }
	for range 5000 {
		separator, header := string(",;"[random.IntN(2)]), []string{[]string{"id", "id1"}[random.IntN(2)], "size"}
		text := strings.Join(header, separator) + "\n" + []string{cell(), "id1"}[random.IntN(8)/7] + separator + cell() + "\n" + strings.Repeat("\n", 8)
		r, err := New(source.File{Text: text}, Column{Name: header[0]}, Column{Name: header[1], Required: true})
		if err != nil {
			t.Fatal(err)
		}
		if !r.rows.next() {
			continue
		}
		if cells := r.rows.cells; len(cells) == len(header) && r.isNumbered(cells) {
			if numbered++; r.isAside(cells) || r.total() != "" {
				t.Fatalf("%q passes as data", cells)
			}
		}
		same := func(got, want any) {
			if got != want {
				t.Fatalf("%q: got %v, want %v", text, got, want)
			}
		}
		same(r.Number(1), Parse(r, 1, units.Number))
		same(r.Cores(1), Parse(r, 1, units.Cores))
		same(r.Time(1), r.Time(1)) // The first settles that the column holds no dates.
	}
	if numbered < 100 {
		t.Errorf("only %d rows were numbered", numbered)
	}
}

func TestCutNumberAgreesWithTrimming(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		cell := randomText(random, 6, "+", "-", "1", "20", ".", ",", " ", "'", "’", "\u00a0", "\u202f", "é", "x", "%")
		rest := strings.TrimLeft(strings.TrimLeft(cell, "+-"), "0123456789.,"+spacers)
		want := strings.TrimRight(cell[:len(cell)-len(rest)], spacers)
		if got, rest := cutNumber(cell); got != want || got+rest != cell {
			t.Fatalf("%q: got %q and %q, want %q", cell, got, rest, want)
		}
	}
}
