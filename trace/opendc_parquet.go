package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// These bound memory, since a few bytes of Parquet can stand for any number of rows.
const (
	maxParquetRows = 5_000_000
	maxFragments   = 50_000_000
	maxParquetText = 1000 // bytes in an id
)

// A parquetColumn takes the values of one column, in order. Dividing a timestamp by
// ticks gives milliseconds; for other values ticks is 1.
type parquetColumn struct {
	name string
	take func(v parquet.Value, ticks int64) error
	// An optional column may be missing, have nulls, or be a list.
	optional bool
}

// readParquet gives each column the same number of values, or fails.
func readParquet(path string, maxRows int64, columns ...parquetColumn) (err error) {
	data, err := source.Bytes(path)
	if err != nil {
		return err
	}
	defer func() {
		// The library trusts the offsets in a file.
		if cause := recover(); cause != nil {
			err = fault.Inputf("%s is a damaged Parquet file: %v", path, cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fault.Inputf("%s is not a whole Parquet file: %w", path, err)
	}
	if rows := file.NumRows(); rows <= 0 || rows > maxRows {
		return fault.Inputf("%s has %d rows; it may have from 1 to %d", path, rows, maxRows)
	}
	for _, column := range columns {
		if err := column.read(file); err != nil {
			return fault.Inputf("%s: column %s: %w", path, column.name, err)
		}
	}
	return nil
}

func (c parquetColumn) read(file *parquet.File) error {
	leaf, ok := file.Schema().Lookup(c.name)
	for _, path := range file.Schema().Columns() {
		if c.optional && path[0] == c.name {
			leaf, ok = file.Schema().Lookup(path...)
		}
	}
	if !ok && c.optional {
		return nil
	} else if !ok {
		return errors.New("it is missing")
	}
	room := int64(source.MaxFileSize)
	for _, group := range file.Metadata().RowGroups {
		if room -= max(group.Columns[leaf.ColumnIndex].MetaData.TotalUncompressedSize, 0); room < 0 {
			return fmt.Errorf("it holds more than %d MiB unpacked, which is the limit", source.MaxFileSize>>20)
		}
	}
	row, ticks := int64(0), ticksPerMillisecond(leaf.Node.Type())
	take := func(v parquet.Value) error {
		if !c.optional || v.RepetitionLevel() == 0 {
			row++
		}
		if v.IsNull() && !c.optional || row == 0 || row > file.NumRows() {
			return fmt.Errorf("row %d must have one value", row)
		}
		if err := c.take(v, ticks); err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
		return nil
	}
	for _, group := range file.RowGroups() {
		if err := eachValue(group.ColumnChunks()[leaf.ColumnIndex], take); err != nil {
			return err
		}
	}
	if row != file.NumRows() {
		return fmt.Errorf("it has %d values for %d rows", row, file.NumRows())
	}
	return nil
}

func eachValue(chunk parquet.ColumnChunk, take func(parquet.Value) error) (err error) {
	reader, values := parquet.NewColumnChunkValueReader(chunk), make([]parquet.Value, 1024)
	defer func() { err = errors.Join(err, reader.Close()) }()
	for {
		n, err := reader.ReadValues(values)
		for _, v := range values[:n] {
			if err := take(v); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) || err == nil && n == 0 {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// appendTo returns a taker that keeps every value.
func appendTo[T any](all *[]T) func(T) error {
	return func(value T) error {
		*all = append(*all, value)
		return nil
	}
}

// textColumn takes names, which may be stored as numbers.
func textColumn(name string, take func(string) error) parquetColumn {
	var last parquet.Value
	var text string
	return parquetColumn{name: name, take: func(v parquet.Value, _ int64) error {
		if !parquet.Equal(v, last) {
			last, text = v.Clone(), v.String()
		}
		if len(text) > maxParquetText {
			return fmt.Errorf("%.40q is longer than the limit of %d bytes", text, maxParquetText)
		}
		return take(text)
	}}
}

// numberColumn takes numbers from 0 to limit. A timestamp becomes Unix milliseconds.
func numberColumn(name string, limit float64, take func(float64) error) parquetColumn {
	return parquetColumn{name: name, take: func(v parquet.Value, ticks int64) error {
		x := math.NaN()
		switch v.Kind() {
		case parquet.Int32:
			x = float64(v.Int32())
		case parquet.Int64:
			x = float64(v.Int64() / ticks)
		case parquet.Float:
			x = float64(v.Float())
		case parquet.Double:
			x = v.Double()
		default:
		}
		if !(x >= 0 && x <= limit) {
			return fmt.Errorf("%.40q is not a number from 0 to %g", v.String(), limit)
		}
		return take(x)
	}}
}

func ticksPerMillisecond(t parquet.Type) int64 {
	switch name := t.String(); {
	case strings.Contains(name, "unit=NANOS"):
		return 1e6
	case strings.Contains(name, "unit=MICROS"):
		return 1e3
	}
	return 1
}
