package source

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
)

// Each calls visit with every text file or workbook at path, which is a file, a folder (read
// in name order, with all below it) or a .zip, .tar, .tar.gz, .tgz or .tar.zst
// (read in stored order). It skips only what operating systems leave behind, and
// returns visit's first error as it is.
func Each(path string, visit func(File) error) error {
	return walker{newBudget(), visit}.walk(path)
}

type walker struct {
	*budget
	visit func(File) error
}

func (w walker) walk(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != Stdin {
		return w.folder(path)
	}
	switch {
	case hasSuffix(path, ".tar", ".tar.gz", ".tgz", ".tar.zst"):
		return w.tar(path)
	case hasSuffix(path, ".zip"):
		return w.zip(path)
	}
	file, err := w.open(path, (*budget).table)
	if err != nil {
		return err
	}
	return w.visit(file)
}

func (w walker) folder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return unreadable(path, err)
	}
	if err := w.count(path, len(entries)); err != nil {
		return err
	}
	for _, entry := range entries {
		if isSystemFile(entry.Name()) {
			continue
		}
		name := filepath.Join(path, entry.Name())
		if entry.Type()&^(os.ModeDir|os.ModeSymlink|os.ModeIrregular) != 0 {
			return notPlain(name)
		}
		if err := w.walk(name); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) tar(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	stream, err := unpack(path, file)
	if err != nil {
		return unreadable(path, err)
	}
	defer stream.Close()
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of a packed archive comes after its padding.
			if _, err = io.Copy(io.Discard, io.LimitReader(stream, 1<<20)); err == nil {
				return nil
			}
		}
		if err != nil {
			return unreadable(path, err)
		}
		if err := w.tarMember(path, header, archive); err != nil {
			return err
		}
	}
}

func (w walker) tarMember(archive string, header *tar.Header, r io.Reader) error {
	if err := w.count(archive, 1); err != nil {
		return err
	}
	name := memberName(archive, header.Name)
	switch {
	case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader, isSystemFile(header.Name):
		// What is skipped still has to be unpacked.
		return w.spend(name, max(header.Size, 0))
	case header.Typeflag != tar.TypeReg:
		return notPlain(name)
	}
	return w.member(name, r, header.Size)
}

func (w walker) zip(path string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer archive.Close()
	if err := w.count(path, len(archive.File)); err != nil {
		return err
	}
	for _, member := range archive.File {
		if member.Mode().IsDir() || isSystemFile(member.Name) {
			continue
		}
		if err := w.zipMember(memberName(path, member.Name), member); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) zipMember(name string, member *zip.File) error {
	if !member.Mode().IsRegular() {
		return notPlain(name)
	}
	r, err := member.Open()
	if err != nil {
		return unreadable(name, err)
	}
	defer r.Close()
	return w.member(name, r, int64(min(member.UncompressedSize64, MaxFileSize+1)))
}

func (w walker) member(name string, r io.Reader, size int64) error {
	file, err := w.table(name, r, size)
	if err != nil {
		return err
	}
	return w.visit(file)
}

func (b *budget) count(name string, members int) error {
	if b.members -= members; b.members < 0 {
		return fault.Inputf("%s holds more than %d files, which is the limit: use fewer", name, MaxMembers)
	}
	return nil
}

func memberName(archive, member string) string { return archive + path.Clean("/"+member) }

func notPlain(name string) error {
	return fault.Inputf("%s is a link, pipe or device: put a plain file in its place", name)
}

func isSystemFile(name string) bool {
	for part := range strings.SplitSeq(path.Clean("/"+name), "/") {
		if strings.HasPrefix(part, ".") || part == "__MACOSX" ||
			strings.EqualFold(part, "Thumbs.db") || strings.EqualFold(part, "desktop.ini") {
			return true
		}
	}
	return false
}
