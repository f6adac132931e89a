package state

import (
	"os"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

// Whatever a crash or an editor left, a journal that is accepted keeps the next entry.
func FuzzJournal(f *testing.F) {
	f.Add("{\"version\":1,\"plan\":\"p\"}\n{\"step\":0,\"stage\":\"done\"}\n{\"step\":1,\"sta")
	f.Add("{\"version\":1,\"plan\":\"other\"}\n")
	f.Fuzz(func(t *testing.T, text string) {
		folder := Folder(t.TempDir())
		if err := os.WriteFile(folder.Path("journal.jsonl"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		journal, err := folder.Journal("p")
		if fault.IsInput(err) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if err := journal.Add(Entry{Step: 7, Stage: Done, Text: "added"}); err != nil {
			t.Fatal(err)
		}
		if err := journal.file.Close(); err != nil {
			t.Fatal(err)
		}
		if again, err := folder.Journal("p"); err != nil || again.Last[7].Text != "added" {
			t.Errorf("got %+v, %v", again, err)
		}
	})
}
