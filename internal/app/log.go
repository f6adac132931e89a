package app

import (
	"context"
	"os"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
)

// LogOptions says whose audit log to read: that of a source, or the one in a state folder.
type LogOptions struct {
	Source Source
	State  string
	audit.Filter
}

// AuditLog is the selected entries of the log in a state folder, which have yet to be read.
type AuditLog struct {
	Folder string
	audit.Filter
}

// FindLog finds a cluster's audit log. With a state folder it needs no cluster.
func FindLog(ctx context.Context, o LogOptions, front Front) (*AuditLog, error) {
	if o.State != "" || o.Source.Name == "" {
		if err := checkFolder(o.State); err != nil {
			return nil, err
		}
		return &AuditLog{o.State, o.Filter}, nil
	}
	s, hangUp, err := o.Source.open(ctx, &o.State, front)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	if s.Simulation() != nil {
		return nil, fault.Inputf("a simulation keeps its log only in a folder that is given with --state")
	}
	return &AuditLog{o.State, o.Filter}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkFolder is for a state folder that stands in for a source.
func checkFolder(path string) error {
	if path == "" {
		return fault.Inputf("give a SOURCE, or its folder with --state")
	} else if !isFolder(path) {
		return fault.Inputf("--state: %s is not a folder", path)
	}
	return nil
}
