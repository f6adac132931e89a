package report

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestFailedSaveLeavesNoSummary(t *testing.T) {
	folder, full := t.TempDir(), errors.New("the disk is full")
	all := files[error]{
		{"rows.csv", func(err error, _ io.Writer) error { return err }},
		{summaryFile, func(error, io.Writer) error { return nil }},
	}
	if err := all.save(folder, nil); err != nil {
		t.Fatal(err)
	}
	if err := all.save(folder, full); !errors.Is(err, full) {
		t.Fatalf("got %v, want %v", err, full)
	}
	if _, err := os.Stat(filepath.Join(folder, summaryFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the earlier summary is still there: %v", err)
	}
}
