package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/internal/fault"
)

var errSearchInterrupted = errors.New("interrupted; this is the best answer found so far")

// searchFlags are the flags of a command that runs policies side by side on one problem.
type searchFlags struct {
	policies []string
	options  admit.Options
	seed     uint64
	out      string
	json     bool
}

func (f *searchFlags) addSearchFlags(cmd *cobra.Command, kind, files string) {
	f.options.Effort = 1
	flags := cmd.Flags()
	flags.StringSliceVar(&f.policies, "policy", []string{"best"}, kind+" `policy`, or several with commas between")
	flags.Var(durationFlag(&f.options.Time), "time", "search until this long after the command starts, for each policy")
	flags.Var(numberFlag(&f.options.Effort), "effort", "search this many times the usual steps, with the same answer on any machine")
	flags.StringVar(&f.out, "out", "", "write "+files+" and summary.json in this `folder`")
	addSeedFlag(cmd, &f.seed)
	addJSONFlag(cmd, &f.json)
	addHTMLFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("time", "effort")
}

func (f *searchFlags) several() bool { return len(f.policies) > 1 }

// allowForReading shortens --time, since checking and printing take about as long as reading did.
func (f *searchFlags) allowForReading(began time.Time) {
	if f.options.Time > 0 {
		f.options.Time = max(f.options.Time-2*time.Since(began), time.Millisecond)
	}
}

// buildPolicies finds a wrong policy, limit or folder before any time is spent.
func buildPolicies[P any](cmd *cobra.Command, f *searchFlags, build func(spec string, seed uint64) (P, error)) ([]P, error) {
	switch {
	case len(f.policies) == 0:
		return nil, fault.Inputf("--policy is empty")
	case f.options.Effort <= 0, f.options.Time == 0 && cmd.Flags().Changed("time"):
		return nil, fault.Inputf("--time and --effort must be above 0")
	}
	policies := make([]P, len(f.policies))
	for i, spec := range f.policies {
		var err error
		if policies[i], err = build(spec, f.seed); err != nil {
			return nil, err
		}
	}
	if f.out != "" {
		if err := os.MkdirAll(f.out, 0o777); err != nil {
			return nil, fault.Inputf("--out: %w", err)
		}
	}
	return policies, nil
}

// eachPolicy runs the policies in turn, since one may use every core. It stops after
// one that is interrupted.
func (f *searchFlags) eachPolicy(cmd *cobra.Command, doing string, solve func(ctx context.Context, i int, name string, options admit.Options) error) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	meter := newProgress(cmd.ErrOrStderr(), doing, len(f.policies))
	defer meter.clear()
	for i, name := range f.policies {
		options := f.options
		options.Progress = meter.reporter(i)
		if err := solve(ctx, i, strings.TrimSpace(name), options); err != nil || ctx.Err() != nil {
			return err
		}
		if options.Progress != nil {
			options.Progress(1)
		}
	}
	return nil
}
