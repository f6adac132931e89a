package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/source"
)

// addFileFlag adds a flag that names a file to write, for [saveFile]. A wrong path
// is refused before the command spends any time.
func addFileFlag(cmd *cobra.Command, path *string, name, help string) {
	cmd.Flags().StringVar(path, name, "", help)
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := checkFileFlag(cmd, name, args); err != nil || earlier == nil {
			return err
		}
		return earlier(cmd, args)
	}
}

func checkFileFlag(cmd *cobra.Command, name string, args []string) error {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	path, others := cmd.Flag(name).Value.String(), slices.Clone(args)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(f); f.Name != name && slices.Contains([]string{"file", "folder", "path"}, kind) {
			others = append(others, f.Value.String())
		}
	})
	switch {
	case path == "":
		return fault.Inputf("--%s needs a file name", name)
	case slices.ContainsFunc(others, func(other string) bool { return sameFile(other, path) }):
		return fault.Inputf("--%s needs a file of its own: the command already uses %s", name, path)
	}
	// The command makes its --out folder later.
	if out := cmd.Flag("out"); name != "out" && out != nil && out.Changed && filepath.Clean(out.Value.String()) == filepath.Dir(path) {
		return nil
	}
	if err := checkWritable(path); err != nil {
		return fault.Inputf("--%s: %w", name, err)
	}
	return nil
}

// sameFile also tells of two names for a file that does not exist yet.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// checkWritable tries the file's folder, and leaves the file itself as it is.
func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder: name a file", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".tonnage-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// saveFile writes the file that a flag from [addFileFlag] names, if it names one.
func saveFile(cmd *cobra.Command, name string, write func(io.Writer) error) error {
	if path := cmd.Flag(name).Value.String(); path != "" {
		if err := source.WriteFile(path, write); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}

// makeOutFolder finds a wrong --out folder before any time is spent.
func makeOutFolder(path string) error {
	if path != "" {
		if err := os.MkdirAll(path, 0o777); err != nil {
			return fault.Inputf("--out: %w", err)
		}
	}
	return nil
}
