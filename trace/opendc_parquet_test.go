package trace

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// everyColumn makes a file that serves as tasks, as fragments and as carbon.
type everyColumn struct {
	ID        string  `parquet:"id"`
	Submit    int64   `parquet:"submission_time"`
	Cores     int32   `parquet:"cpu_count"`
	Capacity  float64 `parquet:"cpu_capacity"`
	Memory    int64   `parquet:"mem_capacity"`
	Duration  int64   `parquet:"duration,delta"`
	Usage     float64 `parquet:"cpu_usage,dict"`
	Timestamp int64   `parquet:"timestamp"`
	Carbon    float32 `parquet:"carbon_intensity,snappy"`
}

// parquetOf returns a file whose footer has passed through change.
func parquetOf(t testing.TB, id string, change func(*format.FileMetaData)) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, []everyColumn{{id, 0, 2, 2000, 1000, 5, 500, 0, 300}, {"b", 9, 1, 1000, 1000, 7, 100, 1000, 200}}); err != nil {
		t.Fatal(err)
	}
	data, footer := file.Bytes(), new(format.FileMetaData)
	start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), data[start:len(data)-8], footer); err != nil {
		t.Fatal(err)
	}
	change(footer)
	changed, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(data[:start], changed, binary.LittleEndian.AppendUint32(nil, uint32(len(changed))), []byte("PAR1"))
}

func savedWorkload(t *testing.T, data []byte) string {
	t.Helper()
	folder := t.TempDir()
	for _, name := range []string{openDCTasks, openDCFragments} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestParquetPastTheLimits(t *testing.T) {
	for want, data := range map[string][]byte{
		"may have from 1 to": parquetOf(t, "a", func(f *format.FileMetaData) { f.NumRows = maxParquetRows + 1 }),
		"MiB unpacked": parquetOf(t, "a", func(f *format.FileMetaData) {
			f.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = source.MaxFileSize + 1
		}),
		"longer than the limit": parquetOf(t, strings.Repeat("a", maxParquetText+1), func(*format.FileMetaData) {}),
		"an id of its own":      parquetOf(t, "b", func(*format.FileMetaData) {}),
	} {
		if _, _, err := Usage(savedWorkload(t, data), ""); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParquet(f *testing.F) {
	f.Add(parquetOf(f, "a", func(*format.FileMetaData) {}))
	f.Fuzz(func(t *testing.T, data []byte) {
		folder := savedWorkload(t, data)
		series, _, err := Usage(folder, "")
		if len(series) == 0 && !fault.IsInput(err) {
			t.Fatalf("no series, and %v", err)
		}
		for _, s := range series {
			if !slices.IsSorted(s.Times) || s.End < s.Times[len(s.Times)-1] || !(slices.Min(s.CPU.Values) >= 0) {
				t.Errorf("accepted %+v", s)
			}
		}
		if s, _, err := OpenDCCarbon(filepath.Join(folder, openDCTasks), time.Time{}); !fault.IsInput(err) && (err != nil || s.Validate() != nil) {
			t.Errorf("got %+v, %v", s, err)
		}
	})
}
