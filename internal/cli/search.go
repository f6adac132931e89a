package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/report"
)

// addSearchFlags adds the flags of a command that runs policies side by side on one problem.
func addSearchFlags(cmd *cobra.Command, o *app.Search, kind string, files report.Files) {
	o.Effort = 1
	flags := cmd.Flags()
	addListFlag(cmd, &o.Policies, "policy", "best", kind+" `policies`, with commas between")
	flags.Var(durationFlag(&o.Time), "time", "search until this long after the command starts, for each policy")
	flags.Var(numberFlag(&o.Effort), "effort", "search this many times the usual steps, with the same answer on any machine")
	flags.String("out", "", "write "+strings.Join(files[:len(files)-1], ", ")+" and summary.json in this `folder`")
	addSeedFlag(cmd, &o.Seed)
	addReportFlags(cmd)
	markExclusive(cmd, "time", "effort")
}

func settleSearchFlags(cmd *cobra.Command, o *app.Search) error {
	if o.Policies = trimList(o.Policies); len(o.Policies) == 0 {
		return fault.Inputf("--policy is empty")
	}
	return checkBudget(cmd, o.Time, o.Effort)
}

// checkBudget judges --time and --effort.
func checkBudget(cmd *cobra.Command, limit time.Duration, effort float64) error {
	if effort <= 0 || effort > 1e6 {
		return fault.Inputf("--effort must be above 0, and at most a million")
	}
	if limit == 0 && cmd.Flags().Changed("time") {
		return fault.Inputf("--time must be above 0")
	}
	return nil
}

func sideBySide(runs *report.SideBySide) output {
	return output{text: asText(runs.Table), json: runs.JSON, page: runs.Page, folder: runs.Save}
}

// policyHelp lists policies and their settings, to end a command's help.
func policyHelp(policies []registry.Description) string {
	width := 0
	for _, policy := range policies {
		width = max(width, len(policy.Name))
	}
	var help strings.Builder
	help.WriteString("\n\nPolicies:")
	for _, policy := range policies {
		fmt.Fprintf(&help, "\n  %-*s  %s", width, policy.Name, policy.Summary)
		for _, setting := range policy.Settings {
			fmt.Fprintf(&help, "\n  %*s  :%s=%s  %s", width, "", setting.Name, setting.Default, setting.Help)
		}
	}
	return help.String()
}
