package cli

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/plugin/process"
)

// unitFlag is a flag that reads a quantity the way files do.
type unitFlag[T any] struct {
	value  *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (f unitFlag[T]) Type() string   { return f.kind }
func (f unitFlag[T]) String() string { return f.format(*f.value) }

func (f unitFlag[T]) Set(text string) (err error) {
	*f.value, err = f.parse(text)
	return err
}

func durationFlag(d *time.Duration) unitFlag[time.Duration] {
	return unitFlag[time.Duration]{d, "time", units.Duration, formatDuration}
}

// formatDuration writes zero as "0", for which help shows no default.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	if d == 0 {
		return "0"
	} else if d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func shareFlag(share *float64) unitFlag[float64] {
	return unitFlag[float64]{share, "share", units.Share, formatNumber}
}

func numberFlag(number *float64) unitFlag[float64] {
	return unitFlag[float64]{number, "number", units.Number, formatNumber}
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// choiceFlag is one of a few words, in any letter case.
type choiceFlag struct {
	value   *string
	kind    string
	choices []string
}

func choice[T ~string](value *string, kind string, choices ...T) choiceFlag {
	f := choiceFlag{value: value, kind: kind}
	for _, word := range choices {
		f.choices = append(f.choices, string(word))
	}
	return f
}

func (f choiceFlag) Type() string   { return f.kind }
func (f choiceFlag) String() string { return *f.value }

func (f choiceFlag) Set(text string) error {
	if *f.value = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(f.choices, *f.value) {
		return suggest.Unknown(f.kind, text, f.choices)
	}
	return nil
}

// addListFlag adds a flag for a list with commas between. The help shows its default as it is typed.
func addListFlag(cmd *cobra.Command, list *[]string, name, usual, help string) {
	cmd.Flags().StringSliceVar(list, name, strings.Split(usual, ","), help)
	cmd.Flag(name).DefValue = usual
}

// trimList takes the spaces and the empty items out of a list.
func trimList(list []string) (items []string) {
	for _, item := range list {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// settingsFlag gathers a repeated key=value flag. Values may hold commas.
type settingsFlag map[string]string

func (settingsFlag) Type() string   { return "key=value" }
func (settingsFlag) String() string { return "" }

func (s settingsFlag) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write it as key=value, such as hosts.0.count=50")
	}
	s[strings.TrimSpace(key)] = value
	return nil
}

const allowPrograms = "allow-programs"

// consent returns what the command line lets files run. What --set names is the user's own word.
func consent(cmd *cobra.Command) process.Consent {
	c := process.Consent{All: flagText(cmd, allowPrograms) == "true"}
	if f := cmd.Flag("set"); f != nil {
		settings, _ := f.Value.(settingsFlag)
		c.Typed = slices.Collect(maps.Values(settings))
	}
	return c
}

func addEffortFlag(cmd *cobra.Command, effort *float64) {
	cmd.Flags().Var(numberFlag(effort), "effort", "search this many times the usual steps, with the same answer on any machine")
}

func addSeedFlag(cmd *cobra.Command, seed *uint64) {
	cmd.Flags().Uint64Var(seed, "seed", 1, "the `number` that seeds every random choice")
}

// flagText returns a flag's value, or nothing if the command has no such flag.
func flagText(cmd *cobra.Command, name string) string {
	if f := cmd.Flag(name); f != nil {
		return f.Value.String()
	}
	return ""
}

// given returns a flag's value, or nil if the flag was left out.
func given[T any](cmd *cobra.Command, name string, value T) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return &value
}
