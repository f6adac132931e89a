package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tonnage/tonnage/internal/fault"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func pack(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	must(t, err, w.Close())
	return packed.Bytes()
}

func TestEach(t *testing.T) {
	t.Chdir(t.TempDir())
	files := fstest.MapFS{".DS_Store": {Data: []byte{0}}, "a": {Data: []byte("\xff\xfe1\x00")}, "sub/b.gz": {Data: pack(t, []byte("\ufeff2"))}}
	var tarred, zipped bytes.Buffer
	tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	must(t, tw.AddFS(files), tw.Close(), zw.AddFS(files), zw.Close(), os.CopyFS("day", files))
	must(t, os.WriteFile("day.tgz", pack(t, tarred.Bytes()), 0o600), os.WriteFile("day.zip", zipped.Bytes(), 0o600))
	for _, path := range []string{"day", "day.tgz", "day.zip"} {
		got := ""
		visit := func(f File) error { got += f.Base() + f.Text; return nil }
		if err := Each(path, visit); err != nil || got != "a1b2" {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
		for _, tight := range []budget{{1, 99, 99}, {99, 1, 99}, {99, 99, 1}} {
			if err := (walker{&tight, visit}).walk(path); !fault.IsInput(err) || !strings.Contains(err.Error(), "limit") {
				t.Errorf("%s within %v: got %v", path, tight, err)
			}
		}
	}
	must(t, os.WriteFile("cut.gz", pack(t, []byte("text"))[:15], 0o600))
	for _, path := range []string{"absent", "day", "day/.DS_Store", "cut.gz"} {
		if _, err := Read(path); !fault.IsInput(err) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, WriteFile(path, func(w io.Writer) error { _, err := io.WriteString(w, "old"); return err }))
	err := WriteFile(path, func(w io.Writer) error { _, _ = w.Write(make([]byte, 1<<17)); return io.ErrShortWrite })
	left, _ := os.ReadDir(filepath.Dir(path))
	if got, _ := Bytes(path); err == nil || string(got) != "old" || len(left) != 1 {
		t.Errorf("got %.9q, %v, files %v", got, err, left)
	}
}

func TestAbandonedWriteLeavesOnlyTheOldFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows removes no file that is open")
	}
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	var before, after []os.DirEntry
	err := WriteFile(path, func(io.Writer) error {
		before, _ = os.ReadDir(filepath.Dir(path))
		RemoveDrafts()
		after, _ = os.ReadDir(filepath.Dir(path))
		return nil
	})
	if got, _ := Bytes(path); err == nil || string(got) != "old" || len(before) != 2 || len(after) != 1 {
		t.Errorf("got %q, %v, files %v and then %v", got, err, before, after)
	}
}
