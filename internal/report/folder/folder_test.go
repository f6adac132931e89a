package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var names = []string{"a.csv", filepath.Join("sub", "b.csv"), "summary"}

func set(text string, names ...string) (files []File) {
	for _, name := range names {
		files = append(files, File{name, func(w io.Writer) error { _, err := io.WriteString(w, text); return err }})
	}
	return files
}

func all() ([]string, error) { return names, nil }

func listing(t *testing.T, root string) string {
	var found []string
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(filepath.Join(root, name)); name != "." {
			found = append(found, name+"="+string(text))
		}
		return err
	}))
	return strings.Join(found, " ")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplace(t *testing.T) {
	for _, from := range []string{"outside", "within"} {
		t.Run(from, func(t *testing.T) {
			root, full := t.TempDir(), errors.New("the disk is full")
			out := filepath.Join(root, "out")
			must(t, Replace(out, set("old", names...), all))
			must(t, os.WriteFile(filepath.Join(out, "notes"), []byte("mine"), 0o600))
			if from == "within" {
				t.Chdir(out)
			}
			was, _ := os.Stat(out)
			before := listing(t, root)
			failing := append(set("new", names[:2]...), File{"summary", func(io.Writer) error { return full }})
			if err := Replace(out, failing, all); !errors.Is(err, full) || listing(t, root) != before {
				t.Errorf("after %v there is %s", err, listing(t, root))
			}
			must(t, Replace(out, set("new", "c.csv", "summary"), all))
			if got, want := listing(t, root), "out= out/c.csv=new out/notes=mine out/summary=new"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if is, _ := os.Stat(out); !os.SameFile(was, is) {
				t.Error("it is another folder")
			}
		})
	}
}

func TestWritersAtOnceNeverMixOrLoseTheSummary(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	must(t, Replace(out, set("first", names...), all))
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			err := Replace(out, set(fmt.Sprint(i), names...), func() ([]string, error) {
				var texts []string
				for _, name := range names {
					text, err := os.ReadFile(filepath.Join(out, name))
					if texts = append(texts, string(text)); err != nil || len(slices.Compact(texts)) > 1 {
						return nil, fmt.Errorf("the folder holds %q: %w", texts, err)
					}
					texts = texts[:1]
				}
				return names, nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}

// The stand-in is what a kill in the middle of a change leaves under the folder's name.
func TestStandInHoldsTheWholeNewSet(t *testing.T) {
	if !canExchange {
		t.Skip("this system cannot exchange folders")
	}
	out := filepath.Join(t.TempDir(), "out")
	must(t, Replace(out, set("old", "a.csv", "notes", "summary"), all))
	must(t, write(out, set("new", "summary")[0]))
	c := change{old: names, new: []string{"summary"}}
	standIn := c.standIn(out)
	if got, want := listing(t, standIn), "notes=old summary=new"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	must(t, os.WriteFile(filepath.Join(standIn, "late"), nil, 0o600))
	c.dissolve(standIn, out)
	if _, err := os.Stat(filepath.Join(out, "late")); err != nil {
		t.Error(err)
	}
}
