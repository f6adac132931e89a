package app

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/live/maintain"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/plan"
)

// MaintainOptions says which hosts to take out of service. Nothing changes unless Apply.Act is set.
type MaintainOptions struct {
	// Source may also name a snapshot file.
	Source Source
	// Command is a program and its arguments, in which {host} stands for a host's id.
	Command []string
	maintain.Options
}

// isSource tells a SOURCE from a snapshot file.
func (from Source) isSource() bool {
	if _, isAddress := driver.For(from.Name); isAddress || from.File != "" {
		return true
	}
	// A snapshot's hosts have a size, and one of any length may be slow to parse.
	const largest = 1 << 20
	if info, err := os.Stat(from.Name); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return false
	}
	doc, err := yamlfile.Read(from.Name)
	return err == nil && slices.ContainsFunc(driver.All(), func(d driver.Driver) bool { return hasKeys(doc.Root(), []string{d.Name}) })
}

// read returns a snapshot file, or a snapshot of a source.
func (from Source) read(ctx context.Context, state string, history *time.Duration, front Front) (*cluster.Snapshot, error) {
	if !from.isSource() {
		return readSnapshot(ctx, from.Name, front)
	}
	return Snapshot(ctx, SnapshotOptions{from, state, history}, front)
}

// Maintain plans rolling maintenance, and carries it out if told to.
func Maintain(ctx context.Context, o MaintainOptions, front Front) (*report.Maintenance, error) {
	switch {
	case o.Apply.Act && len(o.Command) == 0:
		return nil, fault.Inputf("--yes needs --run, the command for each host")
	case o.Apply.Act && !o.Source.isSource():
		return nil, fault.Inputf("--yes needs a SOURCE, and %s is not one", o.Source.Name)
	}
	if o.Apply.Act {
		return o.run(ctx, front)
	}
	s, err := o.Source.read(ctx, o.Apply.State, new(time.Duration), front)
	if err != nil {
		return nil, err
	}
	for i, all := 0, len(o.Hosts) == 0; all && i < len(s.Hosts); i++ {
		o.Hosts = append(o.Hosts, s.Hosts[i].ID)
	}
	s = s.ToDrain(o.Hosts)
	m, err := interrupt.Await(ctx, func() (plan.Maintenance, error) { return plan.Maintain(ctx, s, o.Hosts, o.Plan) })
	if err != nil {
		return nil, err
	}
	if len(o.Command) > 0 {
		front.Note("nothing was changed; add --yes to carry the waves out")
	}
	return report.NewMaintenance(s, m), nil
}

func (o MaintainOptions) run(ctx context.Context, front Front) (*report.Maintenance, error) {
	s, hangUp, err := o.Source.open(ctx, &o.Apply.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	c, err := s.Cluster(false)
	if err != nil {
		return nil, err
	}
	if err := setCommand(&o.Options, o.Command); err != nil {
		return nil, err
	}
	o.Apply.Progress, o.Log = logSteps(front), front.Log
	const resumeWithin = 24 * time.Hour // Later, the same command is the next round of patches.
	o.Since = s.Clock().Now().Add(-resumeWithin)
	warnIfClosed(s, front)
	done, err := awaitBest(ctx, func() ([]string, error) { return maintain.Run(ctx, c, o.Options) })
	return &report.Maintenance{Version: 1, Acted: true, Done: done}, err
}

// setCommand makes a command the job of a maintenance.
func setCommand(o *maintain.Options, command []string) error {
	if _, err := exec.LookPath(command[0]); err != nil {
		return fault.Inputf("--run: %w", err)
	}
	if !slices.ContainsFunc(command[1:], func(word string) bool { return strings.Contains(word, "{host}") }) {
		command = append(slices.Clip(command), "{host}")
	}
	// The command may hold a secret, so only its digest is kept.
	o.Job = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", command)))
	o.Do = func(ctx context.Context, host string) error { return site.Run(ctx, command, host, o.Timeout) }
	return nil
}

func logSteps(front Front) func(apply.Step) {
	return func(step apply.Step) {
		front.Log(strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", step, step.Status, step.Cause), ": "))
	}
}
