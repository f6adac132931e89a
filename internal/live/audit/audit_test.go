package audit

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func holding(t *testing.T, text []byte) string {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, File), text, 0o600); err != nil {
		t.Fatal(err)
	}
	return folder
}

func all(t *testing.T, folder string, f Filter) (entries []string, err error) {
	return entries, Each(t.Context(), folder, f, func(e Entry) error {
		entries = append(entries, e.What+" "+e.Outcome)
		return nil
	})
}

// pagesAgree holds the reading from the back against that from the front, and returns how many entries they find.
func pagesAgree(t *testing.T, folder string, f Filter, size int) int {
	want, unreadable := all(t, folder, f)
	var got []string
	for before := int64(0); ; {
		page, err := Latest(t.Context(), folder, f, before, size)
		if err != nil && unreadable != nil {
			return 0
		} else if err != nil || page.Older > 0 && len(page.Entries) != size {
			t.Fatal(page, err)
		}
		for _, e := range page.Entries {
			got = append(got, e.What+" "+e.Outcome)
		}
		if before = page.Older; before == 0 {
			break
		}
	}
	if slices.Reverse(got); unreadable != nil || !slices.Equal(got, want) {
		t.Fatalf("with %+v, pages of %d give\n%.80q\nand not (%v)\n%.80q", f, size, got, unreadable, want)
	}
	return len(got)
}

func TestPagesEqualTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 3))
	for range 10 {
		var text []byte
		want := 0
		for n := range random.IntN(60) {
			vm, long := random.IntN(3), strings.Repeat("x", []int{0, 0, 0, 100, 70_000}[random.IntN(5)])
			line := fmt.Sprintf(`{"version":1,"time":"2027-01-01T00:00:00Z","what":"%d","vm":"v%d","why":"%s","outcome":"done"}`, n, vm, long)
			torn := random.IntN(8) == 0
			if torn {
				line = line[:1+random.IntN(len(line)-1)]
			}
			if text = append(text, line+[]string{"\n", "\r\n", "\n\n"}[random.IntN(3)]...); torn || vm == 1 {
				want++
			}
		}
		folder := holding(t, text)
		if pagesAgree(t, folder, Filter{}, 1+random.IntN(9)); pagesAgree(t, folder, Filter{VM: "v1"}, 1+random.IntN(9)) != want {
			t.Errorf("want %d entries of v1, with the damaged", want)
		}
	}
}

func FuzzPages(f *testing.F) {
	f.Add([]byte(`{"version":1,"vm":"a","outcome":"done"}`+"\n\r\n{]}\n"+`{"version":1,"vm":"b"`), "a", uint8(0))
	f.Add([]byte(`{"version":2}`), "", uint8(3))
	f.Fuzz(func(t *testing.T, text []byte, vm string, size uint8) {
		pagesAgree(t, holding(t, text), Filter{VM: vm}, 1+int(size))
	})
}

func TestWritersAtOnceAfterATornLine(t *testing.T) {
	folder := holding(t, []byte(`{"version":1,"wha`))
	var writers sync.WaitGroup
	for n := range 24 {
		writers.Go(func() {
			if err := Add(folder, Entry{What: fmt.Sprint(n), Why: strings.Repeat("two\nlines", 2000)}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got, err := all(t, folder, Filter{})
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(got)))) != 25 || !strings.HasSuffix(got[0], Damaged) || strings.Count(fmt.Sprint(got), Done) != 24 {
		t.Error(got, err)
	}
}

func TestNoChangeWithoutItsEntry(t *testing.T) {
	notAFolder := filepath.Join(holding(t, nil), File)
	if err := Around(notAFolder, Entry{}, time.Now, func() error { t.Error("it was made"); return nil }); err == nil {
		t.Error("no error")
	}
	folder, cause := t.TempDir(), errors.New("no")
	err := Around(folder, Entry{What: "=1+1"}, time.Now, func() error { return cause })
	var csv bytes.Buffer
	if unwritten := WriteCSV(t.Context(), &csv, folder, Filter{Text: "FAILED no"}); !errors.Is(err, cause) || unwritten != nil || !strings.HasSuffix(csv.String(), ",'=1+1,,,,,,failed,no\n") {
		t.Error(err, unwritten, csv.String())
	}
}
