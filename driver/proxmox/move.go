package proxmox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/driver"
)

const (
	// haPatience is how long a request to the HA manager counts as pending while
	// nothing shows for it. The manager looks every 10 s.
	haPatience = 2 * time.Minute
	// pollPatience is how long the questions about a move may go on failing.
	pollPatience = 30 * time.Second
	// The pauses between them triple, from the first to the longest.
	firstPause, longestPause = 500 * time.Millisecond, 10 * time.Second
)

// task is a row of /cluster/tasks. One that runs has no EndTime.
type task struct {
	UPID, Node, Type, ID, Status string
	StartTime, EndTime           number
}

func (t task) moves() bool { return t.Type == "qmigrate" || t.Type == "vzmigrate" }

func succeeded(status string) bool { return status == "OK" || strings.HasPrefix(status, "WARNINGS") }

func (r *resource) migrating() bool {
	return r.Lock == "migrate" || r.HAState == "migrate" || r.HAState == "relocate"
}

// moving reports whether a migration of a guest runs or has been asked for.
func (c *Cluster) moving(guest resource, tasks []task) bool {
	return guest.migrating() || slices.ContainsFunc(tasks, func(t task) bool {
		if t.ID != guest.vmid() || !t.moves() && t.Type != "hamigrate" {
			return false
		}
		if t.EndTime == 0 {
			return true
		}
		_, answered := moveSince(tasks, t.ID, t.StartTime)
		return !t.moves() && succeeded(t.Status) && !answered && t.Node == guest.Node &&
			c.now().Sub(time.Unix(int64(t.EndTime), 0)) < haPatience
	})
}

// moveSince returns a guest's latest migration, if that began no earlier than a time.
func moveSince(tasks []task, vm string, since number) (latest task, found bool) {
	for _, t := range tasks {
		if t.moves() && t.ID == vm && t.StartTime >= max(since, latest.StartTime) {
			latest, found = t, true
		}
	}
	return latest, found
}

// find reads the tasks first, so that a move which ends in between is not taken for a failure.
func (c *Cluster) find(ctx context.Context, vm string, age time.Duration) (resource, []task, error) {
	const path = "/cluster/tasks"
	var tasks []task
	if err := c.getAged(ctx, path, path, age, &tasks); err != nil {
		return resource{}, nil, err
	}
	in, err := c.inventory(ctx, age)
	if err != nil {
		return resource{}, nil, err
	}
	if i := slices.IndexFunc(in.guests, func(r resource) bool { return r.vmid() == vm }); i >= 0 {
		return in.guests[i], tasks, nil
	}
	return resource{}, nil, fmt.Errorf("guest %s is gone, or hidden from the token: %w", vm, driver.ErrMissing)
}

// Locate says where a guest runs. A guest that is stopped runs nowhere.
func (c *Cluster) Locate(ctx context.Context, vm string) (driver.Location, error) {
	guest, tasks, err := c.find(ctx, vm, 0)
	if err != nil {
		return driver.Location{}, err
	}
	at := driver.Location{Moving: c.moving(guest, tasks)}
	if c.moves.MoveStopped && guest.rests() && !at.Moving {
		at.StoppedOn = guest.Node
	}
	// Statuses lag by 10 s, so a guest that has just arrived may still pass for stopped.
	last, moved := moveSince(tasks, vm, 0)
	settling := moved && c.now().Sub(time.Unix(int64(last.EndTime), 0)) < pollPatience
	switch {
	case guest.active() && guest.Status != "unknown":
		at.Host = guest.Node
	case at.Moving || settling:
		at.Moving = true
	case !guest.active():
		return at, fmt.Errorf("guest %s is stopped: %w", vm, driver.ErrMissing)
	}
	return at, nil
}

// Move migrates a guest and waits for the outcome. For an HA guest that is the
// outcome of the migration which the HA manager starts later.
func (c *Cluster) Move(ctx context.Context, vm, from, to string) error {
	c.targets.Store(vm, to)
	defer func() {
		c.movedAt.Store(time.Now().UnixNano())
		c.targets.Delete(vm)
	}()
	guest, tasks, err := c.find(ctx, vm, sightAge)
	offline := c.moves.MoveStopped && guest.rests()
	switch {
	case err != nil:
		return err
	case guest.HAState != "" && c.moving(guest, tasks):
		// The HA manager takes a guest along with those that it must stay with.
		return c.followHA(ctx, vm, to, 0)
	case guest.Node == to:
		return nil
	case guest.Node != from:
		return fmt.Errorf("guest %s is on %s, not on %s", vm, guest.Node, from)
	case guest.Type == "lxc" && !c.restartContainers && !offline:
		return fmt.Errorf("guest %s is a container, which restarts when it moves, and restarts have not been allowed", vm)
	}
	form := url.Values{"target": {to}}
	switch {
	case offline: // Proxmox then refuses a guest that has been started meanwhile.
	case guest.Type == "lxc":
		form.Set("restart", "1")
	default:
		if form.Set("online", "1"); c.moves.CopyLocalDisks {
			form.Set("with-local-disks", "1")
		}
	}
	var upid string
	if err := c.call(ctx, http.MethodPost, guest.path("migrate"), form, &upid); err != nil {
		return err
	}
	var status struct {
		Status, ExitStatus, Type string
		StartTime                number
	}
	if err := poll(ctx, func() (bool, error) {
		err := c.get(ctx, nodePath(from, "tasks", upid, "status"), &status)
		return status.Status == "stopped", err
	}); err != nil {
		return err
	}
	switch {
	case !succeeded(status.ExitStatus):
		return c.failure(ctx, task{UPID: upid, Node: from, Status: status.ExitStatus})
	case status.Type == "hamigrate":
		return c.followHA(ctx, vm, to, status.StartTime)
	}
	return nil
}

// CancelMove stops a guest's migration task, after which Proxmox resumes the guest on its source.
func (c *Cluster) CancelMove(ctx context.Context, vm string) error {
	guest, tasks, err := c.find(ctx, vm, 0)
	if err != nil {
		return err
	}
	switch last, found := moveSince(tasks, vm, 0); {
	case found && last.EndTime == 0 && guest.Type == "lxc":
		return errors.New("a container that is stopped for its move would stay stopped")
	case found && last.EndTime == 0 && last.Node == guest.Node:
		return c.call(ctx, http.MethodDelete, nodePath(last.Node, "tasks", last.UPID), nil, nil)
	case c.moving(guest, tasks):
		return errors.New("it has been handed over to its target, or to the HA manager")
	}
	return nil
}

// followHA waits for the HA manager to act on a request that was filed at a time.
func (c *Cluster) followHA(ctx context.Context, vm, to string, filed number) error {
	var guest resource
	var last task
	var tried bool
	if err := poll(ctx, func() (done bool, err error) {
		var tasks []task
		guest, tasks, err = c.find(ctx, vm, 0)
		last, tried = moveSince(tasks, vm, filed)
		// The cluster's list of tasks is short, and may have lost the request.
		waited := c.now().Sub(time.Unix(int64(filed), 0)) >= haPatience
		return !c.moving(guest, tasks) && (guest.Node == to || tried || waited), err
	}); err != nil {
		return err
	}
	switch {
	case guest.Node == to:
		return nil
	case tried && !succeeded(last.Status):
		return c.failure(ctx, last)
	}
	return fmt.Errorf("the HA manager took the request but left guest %s on %s: see `journalctl -u pve-ha-crm` on its master", vm, guest.Node)
}

// failure words a failed task. Its status says little; the cause is in its log.
func (c *Cluster) failure(ctx context.Context, t task) error {
	var lines []struct{ T string }
	_ = c.get(ctx, nodePath(t.Node, "tasks", t.UPID, "log")+"?limit=50000", &lines) // Without it, the status must do.
	causes := []string{t.Status}
	for _, line := range lines {
		if _, cause, found := strings.Cut(line.T, "ERROR: "); found && len(causes) < 4 && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return fmt.Errorf("%s (task %s)", c.clean(strings.Join(causes, "; ")), c.clean(t.UPID))
}

// poll asks until the answer is yes, and outlasts a short loss of the server.
func poll(ctx context.Context, done func() (bool, error)) error {
	answered := time.Now()
	for pause := firstPause; ; pause = min(3*pause, longestPause) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		switch yes, err := done(); {
		case err == nil && yes:
			return nil
		case err == nil:
			answered = time.Now()
		case time.Since(answered) > pollPatience:
			return fmt.Errorf("the move may still be going on: %w", err)
		}
	}
}
