package trace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestSWFPackedWithZstd(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "a.SWF.zst")
	packed := encoder.EncodeAll([]byte("1 20 -1 10 2 -1 -1 2 60 -1 1 7 -1 -1 -1 -1 -1 -1\n"), nil)
	if err := os.WriteFile(path, packed, 0o600); err != nil {
		t.Fatal(err)
	}
	if tasks, _, err := Tasks(path); err != nil || len(tasks) != 1 || tasks[0].Length != 10_000 {
		t.Errorf("got %v, %v; want one task of 10,000 MI", tasks, err)
	}
}

func TestUntidyPlanetLabReadsLikeClean(t *testing.T) {
	for _, text := range []string{"10\r\n20\r\n", "10\r20\r", "10%\n20%\n"} {
		series, err := usageOf(t, text)
		if err != nil || !slices.Equal(series[0].CPU.Values, []float64{0.1, 0.2}) {
			t.Errorf("%q: got %v, %v", text, series, err)
		}
	}
}
