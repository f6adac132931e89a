package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"

	"github.com/tonnage/tonnage/internal/fault"
)

func FuzzEachKeepsItsBudget(f *testing.F) {
	endings := []string{".tar", ".zip", ".zst", ".csv", ".gz"}
	files := fstest.MapFS{"a": {Data: []byte("\xff\xfe1\x00")}}
	var tarred, zipped bytes.Buffer
	tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	if err := errors.Join(tw.AddFS(files), tw.Close(), zw.AddFS(files), zw.Close()); err != nil {
		f.Fatal(err)
	}
	for i, data := range [][]byte{tarred.Bytes(), zipped.Bytes(), zstd.EncodeTo(nil, []byte("text")), []byte("\ufefftext"), pack(f, []byte("text"))} {
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, ending uint8, data []byte) {
		path := filepath.Join(t.TempDir(), "f"+endings[int(ending)%len(endings)])
		must(t, os.WriteFile(path, data, 0o600))
		total := 0
		err := walker{&budget{1000, 2000, 10}, func(file File) error {
			if total += len(file.Text); len(file.Text) > 1000 || total > 2000 || strings.Contains(file.Text, "\x00") && !file.IsWorkbook() {
				t.Errorf("was given %q, and %d bytes in all", file.Text, total)
			}
			return nil
		}}.walk(path)
		if err != nil && !fault.IsInput(err) {
			t.Error(err)
		}
	})
}
