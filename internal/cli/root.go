// Package cli is the tonnage command: flags, printing and exit codes, over the use
// cases of package app. Each command has a line in newRoot.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/printable"
	"github.com/tonnage/tonnage/internal/report/folder"
)

const (
	exitFailure  = 1
	exitInput    = 2
	exitFindings = 3
)

// The help lists commands in the order of newRoot.
func init() { cobra.EnableCommandSorting = false }

func newRoot() *cobra.Command {
	root := group("tonnage", "Decide where and when a fleet's VMs and jobs run", `  tonnage init
  tonnage compare scenario.yaml`)
	root.Long = root.Short + ".\n\nThe help of each command has examples; 'tonnage init --examples' writes the files under examples/."
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().Bool(allowPrograms, false, "let files name policies that run as programs, such as mine.py")
	root.Version = version()
	root.SetVersionTemplate("tonnage {{.Version}}\n")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Start", newInit(), newPolicies(), newGenerate())
	section("Simulate", newSimulate(), newCompare(), newSweep(), newSweepWorker())
	section("Decide", newAdmit(), newPlace(), newSchedule())
	section("Look at a cluster", newDrivers(), newSnapshot(), newCheck(), newPlan(), newReplay(), newSize())
	section("Run a cluster", newServe(), newWatch(), newApply(), newMaintain())
	section("Keep control of it", newPause(false), newPause(true), newCordon(false), newCordon(true), newLog(), newUser())
	section("Learn from history", newTrain(), newForecast(), newRate())
	root.AddCommand(newSchema(), newVersion(), newEnv())
	return root
}

// Main runs the process's command line and returns its exit code. The first Ctrl-C or
// SIGTERM cancels the command, and a second ends the process.
func Main() int {
	abandon := sync.OnceFunc(func() { folder.Abandon(); source.RemoveDrafts(); process.KillAll() })
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		abandon()
		os.Exit(exitFailure)
	}()
	defer abandon()
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit code: 0 when it did its job, 2
// for bad input or usage, 3 for findings or an unfinished plan, and 1 for any other failure.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	stdout, stderr = &printable.Writer{To: stdout}, &printable.Writer{To: stderr}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetOut(stdout)
	root.SetErr(stderr)
	addBuiltIns(root)
	// Whatever fails before this hook is a fault of the command line itself.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkUsage(cmd); err != nil {
			return err
		}
		parsed = true
		cmd.SetContext(process.WithConsent(cmd.Context(), consent(cmd)))
		return cmp.Or(checkLimits(cmd), checkFileFlags(cmd))
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errFindings) {
		return exitFindings
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(stderr, "tonnage:", line)
	}
	if errors.Is(err, apply.ErrUnfinished) {
		return exitFindings
	}
	if !parsed {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	if !parsed || fault.IsInput(err) {
		return exitInput
	}
	return exitFailure
}

// group returns a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := command(name, short, example)
	cmd.Args, cmd.RunE = knownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}
