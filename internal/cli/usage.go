package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

// command returns a command that takes the arguments which its line of usage names.
func command(use, short, example string) *cobra.Command {
	words := strings.Fields(use)[1:]
	if flag := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, "--") }); flag >= 0 {
		words = words[:flag]
	}
	return &cobra.Command{Use: use, Short: short, Example: example, Args: arguments(words...)}
}

// arguments requires the named arguments, but for those in brackets. If the command
// has ValidArgs, the first must be one of them.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names) && names[len(args)][0] != '[':
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		case slices.Contains(args, ""):
			return fmt.Errorf("%s is empty", strings.Trim(names[slices.Index(args, "")], "[]"))
		case len(args) > 0 && cmd.ValidArgs != nil && !slices.Contains(cmd.ValidArgs, args[0]):
			return suggest.Unknown("argument", args[0], cmd.ValidArgs)
		}
		return nil
	}
}

func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return suggest.Unknown("command", args[0], names)
}

func knownTopic(help *cobra.Command, args []string) error {
	if cmd, rest, err := help.Root().Find(args); err == nil && cmd.HasSubCommands() {
		return knownCommand(cmd, rest)
	}
	return nil
}

// checkUsage says which required flag is missing, and which two do not go together.
func checkUsage(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, help := pflag.UnquoteUsage(f); f.Annotations[cobra.BashCompOneRequiredFlag] != nil && f.Value.String() == "" {
			err = fmt.Errorf("--%s is missing: %s", f.Name, help)
		}
		for _, name := range f.Annotations[excludes] {
			if f.Changed && cmd.Flags().Changed(name) {
				err = fmt.Errorf("give --%s or --%s, not both", f.Name, name)
			}
		}
	})
	return err
}

// checkLimits judges the flags that mean the same in every command which has them.
func checkLimits(cmd *cobra.Command) error {
	for _, name := range []string{"effort", "time", "max-wait", "slack", "parallel", "move-timeout"} {
		// A time other than 0 has a unit, and so is no number.
		if x, err := strconv.ParseFloat(flagText(cmd, name), 64); err != nil || !cmd.Flags().Changed(name) {
			continue
		} else if name == "effort" && (x <= 0 || x > 1e6) {
			return fault.Inputf("--effort must be above 0, and at most a million")
		} else if x <= 0 {
			return fault.Inputf("--%s must be above 0", name)
		}
	}
	return nil
}

// excludes annotates a flag with those that may not be given beside it.
const excludes = "tonnage-excludes"

func markExclusive(cmd *cobra.Command, name string, others ...string) {
	cobra.CheckErr(cmd.Flags().SetAnnotation(name, excludes, others))
}

// flagError words the parser's errors as all others are.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if nearest := suggest.Nearest(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), names); nearest != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	flag, cause := invalid.GetFlag(), invalid.Unwrap()
	if number, ok := errors.AsType[*strconv.NumError](cause); ok && strings.Contains(flag.Value.Type(), "int") {
		cause = fmt.Errorf("%q is not a whole number within its range", number.Num)
	}
	return fmt.Errorf("--%s: %w", flag.Name, cause)
}
