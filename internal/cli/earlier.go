package cli

import (
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/report"
)

// resultStarts tells how each file that tonnage writes begins: by its flag or, for --out, its command.
var resultStarts = map[string]string{
	"html":      `(?s)<!doctype html>.*Content-Security-Policy.*<title>tonnage `,
	"export-lp": `\\ tonnage admit`,
	"curve":     `phase,episodes,loss,`,
	"train":     `\{\s*"kind":\s*"tonnage-model"`,
	"rate":      `\{\s*"kind":\s*"bnb-ratings"`,
	"plan":      `(?s)\{\n  "version": \d+,.*\n  "moves":`,
	"snapshot":  `(?s)\{\n  "version": \d+,(.*\n  "hosts": \[|\n  "time":)`,
	"tasks":     `id,submit,length,cpu\n0,[\d.,]+\n(1,|\z)`,
	"jobs":      `set,id,submit,runtime,expected,deadline,cpu,memory,storage\n0,0,`,
	"log":       `time,who,via,action,what,`, // As JSON lines, an export could not be told from the log itself.
	"usage":     `time,vm,cpu(,memory)?\n0,vm-0+,\d+\.\d{4}%`,
}

// isEarlier reports whether a file is one that a command's flag wrote before.
func isEarlier(cmd *cobra.Command, flag, path string) bool {
	if flag == "out" {
		flag = cmd.Name()
	}
	start, known := resultStarts[flag]
	path, err := filepath.EvalSymlinks(path)
	return known && err == nil && regexp.MustCompile(`\A`+start).MatchString(report.Head(path))
}
