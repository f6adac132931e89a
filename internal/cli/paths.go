package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// addFileFlag adds a flag that names a file to write, for [saveFile]. A wrong path
// is refused before the command spends any time.
func addFileFlag(cmd *cobra.Command, name, help string) {
	cmd.Flags().String(name, "", help)
	cobra.CheckErr(cmd.Flags().SetAnnotation(name, writesFile, []string{name}))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		err := protect(cmd, nil, nil)
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if err == nil && f.Annotations[writesFile] != nil {
				err = checkFileFlag(cmd, f.Name, f.Value.String())
			}
		})
		return err
	}
}

func checkFileFlag(cmd *cobra.Command, name, path string) error {
	if path == "" {
		return fault.Inputf("--%s needs a file name", name)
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
func saveFile(cmd *cobra.Command, name string, write func(io.Writer) error) error {
	if path := flagText(cmd, name); path != "" {
		if err := source.WriteFile(path, write); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
	}
	return nil
}
