package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/named"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/report"
)

// writesFile annotates a flag that names a file to write.
const writesFile = "tonnage-writes"

// addFileFlag adds a flag that names a file to write, for [output.saveFile].
func addFileFlag(cmd *cobra.Command, name, help string) {
	cmd.Flags().String(name, "", help)
	cobra.CheckErr(cmd.Flags().SetAnnotation(name, writesFile, []string{name}))
}

// checkFileFlags refuses a wrong path before the command spends any time.
func checkFileFlags(cmd *cobra.Command) error {
	err := protect(cmd, nil, nil)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if err == nil && f.Annotations[writesFile] != nil {
			err = checkFileFlag(cmd, f.Name, f.Value.String())
		}
	})
	return err
}

func checkFileFlag(cmd *cobra.Command, name, path string) error {
	if path == "" {
		return fault.Inputf("--%s needs a file name", name)
	}
	if source.Filled(path) && !isEarlier(cmd, name, path) {
		return fault.Inputf("--%s needs a file of its own: %s is no earlier result of this kind, so remove it or name another", name, path)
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
func (o output) saveFile(cmd *cobra.Command, name string, write func(io.Writer) error) error {
	if path := flagText(cmd, name); path != "" {
		if o.partial && source.Filled(path) {
			return fmt.Errorf("%s keeps its earlier result, and this partial one is not saved", path)
		}
		if err := source.WriteFile(path, write); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}

// onCommandLine returns the paths in the arguments, the policies and every flag but
// one. It leaves out the folders that are written to.
func onCommandLine(cmd *cobra.Command, except string) []string {
	paths := slices.Clone(cmd.Flags().Args())
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(f); f.Name == "policy" {
			named.InSpec(".", strings.Trim(f.Value.String(), "[]"), func(path string) { paths = append(paths, path) })
		} else if f.Name != except && slices.Contains([]string{"file", "path", "source"}, kind) {
			paths = append(paths, f.Value.String())
		}
	})
	return paths
}

// protect refuses a command that would write over a file which it uses. Results
// names the files of its --out folder. Indirect, which may be nil, finds the inputs that
// are named only inside other files, and is not called unless an output exists.
func protect(cmd *cobra.Command, results report.Files, indirect func() []string) (err error) {
	if indirect != nil {
		indirect = sync.OnceValue(indirect)
	}
	used := func(flag, path string) bool {
		others := onCommandLine(cmd, flag)
		if slices.Contains(others, "-") && isStdin(path) {
			return true
		}
		if _, err := os.Stat(path); err == nil && indirect != nil {
			others = append(others, indirect()...)
		}
		return slices.ContainsFunc(others, func(other string) bool {
			return other != "" && (sameFile(other, path) || holds(other, path))
		})
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if err != nil {
			return
		}
		if f.Annotations[writesFile] != nil && f.Value.String() != "" && used(f.Name, f.Value.String()) {
			err = fault.Inputf("--%s needs a file of its own: the command already uses %s", f.Name, f.Value)
		} else if f.Name == "out" && f.Value.String() != "" {
			for _, name := range results {
				if path := filepath.Join(f.Value.String(), name); used(f.Name, path) {
					err = fault.Inputf("--out needs a folder of its own: the results would replace %s, which the command already uses", path)
				}
			}
		}
	})
	return err
}

func isStdin(path string) bool {
	file, err := os.Stat(path)
	stdin, stdinErr := os.Stdin.Stat()
	return err == nil && stdinErr == nil && file.Mode().IsRegular() && os.SameFile(file, stdin)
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

// holds reports whether a file exists, at any depth, in a folder.
func holds(folder, file string) bool {
	path, err := filepath.EvalSymlinks(file)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	for err == nil && path != filepath.Dir(path) {
		if path = filepath.Dir(path); sameFile(path, folder) {
			return true
		}
	}
	return false
}
