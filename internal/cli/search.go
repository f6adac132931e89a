package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/report"
)

var errSearchInterrupted = errors.New("interrupted; this is the best answer found so far")

// searchFlags are the flags of a command that runs policies side by side on one problem.
type searchFlags struct {
	policies []string
	options  admit.Options
	seed     uint64
	out      string
	json     bool
	files    report.Files
	began    time.Time
}

func (f *searchFlags) addSearchFlags(cmd *cobra.Command, kind string, files report.Files) {
	f.options.Effort, f.files = 1, files
	flags := cmd.Flags()
	addListFlag(cmd, &f.policies, "policy", "best", kind+" `policies`, with commas between")
	flags.Var(durationFlag(&f.options.Time), "time", "search until this long after the command starts, for each policy")
	flags.Var(numberFlag(&f.options.Effort), "effort", "search this many times the usual steps, with the same answer on any machine")
	flags.StringVar(&f.out, "out", "", "write "+strings.Join(files[:len(files)-1], ", ")+" and summary.json in this `folder`")
	addSeedFlag(cmd, &f.seed)
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	markExclusive(cmd, "time", "effort")
}

func (f *searchFlags) several() bool { return len(f.policies) > 1 }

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

// buildPolicies finds a wrong policy, limit or folder before any time is spent.
func buildPolicies[P any](cmd *cobra.Command, f *searchFlags, build func(spec string, seed uint64) (P, error)) ([]P, error) {
	if f.began, f.policies = time.Now(), trimList(f.policies); len(f.policies) == 0 {
		return nil, fault.Inputf("--policy is empty")
	}
	if err := checkBudget(cmd, f.options.Time, f.options.Effort); err != nil {
		return nil, err
	}
	policies := make([]P, len(f.policies))
	for i, spec := range f.policies {
		var err error
		if policies[i], err = build(spec, f.seed); err != nil {
			return nil, err
		}
	}
	if f.several() {
		return policies, makeOutFolder(cmd, f.files.ForEach(f.policies), nil)
	}
	return policies, makeOutFolder(cmd, f.files, nil)
}

// eachPolicy runs the policies in turn, since one may use every core. It stops after
// one that is interrupted.
func (f *searchFlags) eachPolicy(cmd *cobra.Command, doing string, solve func(ctx context.Context, i int, name string, options admit.Options) error) error {
	allowForReading(&f.options.Time, f.began)
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), doing, len(f.policies))
	defer meter.clear()
	for i, name := range f.policies {
		options := f.options
		options.Progress = meter.reporter(i)
		if err := solve(ctx, i, name, options); err != nil || ctx.Err() != nil {
			return err
		}
		if options.Progress != nil {
			options.Progress(1)
		}
	}
	return nil
}
