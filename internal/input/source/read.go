// Package source reads the files that users bring, plain or packed, within
// stated limits, and writes files whole or not at all.
package source

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/large"
)

// Limits on input. Sizes are in bytes, after unpacking.
const (
	MaxFileSize  = 1 << 30 // of one file
	MaxTotalSize = 2 << 30 // of all the files in a folder or archive, which are held one at a time
	MaxMembers   = 500_000 // files and folders in a folder or archive
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Name returns what messages call the file at path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

// maxWindow is the most history that the zstd program itself accepts by default.
const maxWindow = 128 << 20

// File is the text of one file.
type File struct {
	// Name says where the text came from, such as "day.tar.gz/dir/vm1".
	Name, Text string
}

// Base returns the file's own name, without its folder or a final .gz or .zst.
func (f File) Base() string {
	base := path.Base(filepath.ToSlash(f.Name))
	if hasSuffix(base, ".gz", ".zst") {
		return strings.TrimSuffix(base, path.Ext(base))
	}
	return base
}

// IsWorkbook reports whether the file holds not text but a zip archive, as an .xlsx is.
func (f File) IsWorkbook() bool { return strings.HasPrefix(f.Text, "PK\x03\x04") }

// Read reads one text file, unpacking a .gz or .zst. The path "-" is standard input.
func Read(path string) (File, error) { return newBudget().open(path, (*budget).text) }

// ReadTable is [Read] for a file that may also be a workbook.
func ReadTable(path string) (File, error) { return newBudget().open(path, (*budget).table) }

// Bytes is [Read] for a binary file.
func Bytes(path string) ([]byte, error) {
	file, err := newBudget().open(path, (*budget).binary)
	return []byte(file.Text), err
}

// budget is what one call may still read.
type budget struct {
	file, total int64
	members     int
}

func newBudget() *budget { return &budget{MaxFileSize, MaxTotalSize, MaxMembers} }

func (b *budget) open(path string, read func(*budget, string, io.Reader, int64) (File, error)) (File, error) {
	if path == Stdin {
		return read(b, Name(path), os.Stdin, 0)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, unreadable(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{}, unreadable(path, err)
	}
	if info.IsDir() {
		return File{}, fault.Inputf("%s is a folder: name a file", path)
	}
	return read(b, path, file, info.Size())
}

func (b *budget) binary(name string, r io.Reader, size int64) (File, error) {
	return b.decode(name, r, size, transform.Nop)
}

func (b *budget) text(name string, r io.Reader, size int64) (File, error) {
	file, err := b.table(name, r, size)
	if file.IsWorkbook() {
		return File{}, fault.Inputf("%s is a workbook or a zip archive, and text is needed here", name)
	}
	return file, err
}

func (b *budget) table(name string, r io.Reader, size int64) (File, error) {
	file, err := b.decode(name, r, size, unicode.BOMOverride(transform.Nop))
	if !file.IsWorkbook() {
		file.Text = WithoutBareReturns(file.Text)
	}
	if at := strings.IndexByte(file.Text, 0); at >= 0 && !file.IsWorkbook() {
		return File{}, fault.At(name, 1+strings.Count(file.Text[:at], "\n"),
			"this is not text (it has a NUL byte): save it as UTF-8, or a table as .xlsx")
	}
	return file, err
}

// WithoutBareReturns makes every line end in a line feed, also where an old Mac wrote it.
func WithoutBareReturns(text string) string {
	if returns := strings.Count(text, "\r"); returns == 0 || returns == strings.Count(text, "\r\n") {
		return text
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

// decode reads all of r, whose size before unpacking is known or else 0.
func (b *budget) decode(name string, r io.Reader, size int64, decoder transform.Transformer) (File, error) {
	if size > b.file {
		return File{}, b.spend(name, size)
	}
	plain, err := unpack(name, bufio.NewReaderSize(r, int(min(size+4096, 64<<10))))
	if err != nil {
		return File{}, unreadable(name, err)
	}
	defer plain.Close()
	limited := &io.LimitedReader{R: transform.NewReader(plain, decoder), N: b.file + 1}
	parts, err := readParts(limited, size)
	if err != nil {
		return File{}, unreadable(name, err)
	}
	if err := b.spend(name, b.file+1-limited.N); err != nil {
		return File{}, err
	}
	return File{name, strings.Join(parts, "")}, nil
}

func (b *budget) spend(name string, size int64) error {
	if size > b.file {
		return fault.Inputf("%s holds more than %s, the limit for one file: split it", name, humanize.IBytes(uint64(b.file)))
	}
	if b.total -= size; b.total < 0 {
		return fault.Inputf("%s: the files hold more than %s in all, which is the limit: use fewer", name, humanize.IBytes(MaxTotalSize))
	}
	return nil
}

// readParts reads r without ever moving what it has read. A file of the expected
// size comes in one part, and one that never ends costs no more than its limit.
func readParts(r io.Reader, expected int64) ([]string, error) {
	var parts []string
	for size := expected + 1; ; size = min(max(2*size, 4096), 8<<20) {
		part, n, err := large.Make[byte](int(size), int(size)), 0, error(nil)
		for more := 0; n < len(part) && err == nil; n += more {
			more, err = r.Read(part[n:])
		}
		parts = append(parts, unsafe.String(&part[0], n)) // Nothing writes to it again.
		//nolint:errorlint // A wrapped one says that a packed file is cut short.
		if err == io.EOF {
			return parts, nil
		} else if err != nil {
			return parts, err
		}
	}
}

func unpack(name string, r io.Reader) (io.ReadCloser, error) {
	switch {
	case hasSuffix(name, ".gz", ".tgz"):
		return gzip.NewReader(r)
	case hasSuffix(name, ".zst"):
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

func hasSuffix(name string, suffixes ...string) bool {
	name = strings.ToLower(name)
	for _, suffix := range suffixes {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return false
}

func unreadable(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("it is cut short (%w)", err)
	}
	return fault.Inputf("cannot read %s: %w", name, withoutPath(err))
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
