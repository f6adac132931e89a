package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tonnage/tonnage/forecast"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

// addBuiltIns adds cobra's own commands, with examples. Call it once root has its
// output, which the completion commands keep.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":       "tonnage help compare",
		"completion": "source <(tonnage completion bash)",
		"bash":       "source <(tonnage completion bash)",
		"zsh":        "source <(tonnage completion zsh)",
		"fish":       "tonnage completion fish | source",
		"powershell": "tonnage completion powershell | Out-String | Invoke-Expression",
	}
	choices := flagChoices()
	for _, cmd := range allCommands(root) {
		if example, ok := examples[cmd.Name()]; ok {
			cmd.Example = "  " + example
		}
		if cmd.Name() == "help" {
			cmd.Args = knownTopic
		}
		if !cmd.Runnable() {
			cmd.Args, cmd.RunE = knownCommand, root.RunE
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			// None of these calls can fail: the flag exists, and is met once.
			if f, ok := flag.Value.(choiceFlag); ok {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, words(f.choices...))
			} else if complete, ok := choices[cmd.Name()+" --"+flag.Name]; ok {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
			} else if kind, _ := pflag.UnquoteUsage(flag); kind == "folder" {
				_ = cmd.MarkFlagDirname(flag.Name)
			}
		})
	}
}

func allCommands(root *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{root}
	for _, sub := range root.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

// flagChoices says how to complete each flag whose values are known, and that is no [choiceFlag].
func flagChoices() map[string]cobra.CompletionFunc {
	choices := map[string]cobra.CompletionFunc{"forecast --method": words(forecast.Names()...)}
	for _, d := range deciders() {
		for _, command := range d.Commands {
			choices[command+" --policy"] = policySpecs(d.Policies)
		}
	}
	return choices
}

// words completes the last item of a list with commas.
func words(choices ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return matches(typed, strings.LastIndex(typed, ",")+1, choices), cobra.ShellCompDirectiveNoFileComp
	}
}

// policySpecs completes a policy's name or, after a colon, one of its settings.
// What matches no name is left to the shell, as it may be the path of a script.
func policySpecs(policies []registry.Description) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		start := strings.LastIndex(typed, ",") + 1
		name, _, hasSettings := strings.Cut(typed[start:], ":")
		var choices []string
		if i := slices.IndexFunc(policies, func(p registry.Description) bool { return p.Name == name }); hasSettings && i >= 0 {
			for _, s := range policies[i].Settings {
				choices = append(choices, cobra.CompletionWithDesc(s.Name+"=", s.Help))
			}
			return matches(typed, strings.LastIndex(typed, ":")+1, choices), cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
		}
		for _, p := range policies {
			choices = append(choices, cobra.CompletionWithDesc(p.Name, p.Summary))
		}
		return matches(typed, start, choices), cobra.ShellCompDirectiveDefault
	}
}

// matches returns typed as each choice would finish it from the index start.
func matches(typed string, start int, choices []string) (found []string) {
	for _, choice := range choices {
		if strings.HasPrefix(choice, typed[start:]) {
			found = append(found, typed[:start]+choice)
		}
	}
	return found
}
