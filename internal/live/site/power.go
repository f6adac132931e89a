package site

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/driver"
)

const commandTimeout = 2 * time.Minute

// ways is how the site file says to switch a host.
type ways struct {
	sleep, wake []string
	lan         *wakeOnLAN
}

func (s *Site) waysOf(host string) ways {
	w := ways{sleep: s.file.AllHosts.SleepCommand, wake: s.file.AllHosts.WakeCommand}
	for _, k := range s.file.Hosts {
		if k.ID != host {
			continue
		}
		if len(k.SleepCommand) > 0 {
			w.sleep = k.SleepCommand
		}
		if len(k.WakeCommand) > 0 || k.WakeOnLAN != nil {
			w.wake, w.lan = k.WakeCommand, k.WakeOnLAN
		}
	}
	return w
}

var errNoWake = errors.New("there is no way to wake it: give it wake_on_lan or wake_command in the site file")

// CanSleep implements [driver.Switch]. It checks the means; whether the host is
// allowed to sleep, and empty, is in the snapshot.
func (s *Site) CanSleep(ctx context.Context, host string) error {
	command := s.waysOf(host).sleep
	if err := findProgram(command); err != nil {
		return err
	}
	if s.power != nil {
		return s.power.CanSleep(ctx, host)
	}
	if len(command) == 0 {
		return errors.New("there is no way to power it off: give it sleep_command in the site file")
	}
	return nil
}

// CanWake implements [driver.Switch].
func (s *Site) CanWake(ctx context.Context, host string) error {
	if w := s.waysOf(host); len(w.wake) > 0 || w.lan != nil {
		return findProgram(w.wake)
	}
	if s.power != nil {
		return s.power.CanWake(ctx, host)
	}
	return errNoWake
}

func findProgram(command []string) error {
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return fmt.Errorf("its command cannot be run: %w", err)
		}
	}
	return nil
}

// PowerOff implements [driver.Switch]. It refuses a host that could not be woken.
func (s *Site) PowerOff(ctx context.Context, host string) error {
	if err := cmp.Or(s.CanWake(ctx, host), s.CanSleep(ctx, host)); err != nil {
		return err
	}
	if s.power != nil && len(s.waysOf(host).sleep) == 0 {
		return s.power.PowerOff(ctx, host)
	}
	return Run(ctx, s.waysOf(host).sleep, host, commandTimeout)
}

// PowerOn implements [driver.Switch].
func (s *Site) PowerOn(ctx context.Context, host string) error {
	w := s.waysOf(host)
	switch {
	case len(w.wake) > 0:
		return Run(ctx, w.wake, host, commandTimeout)
	case w.lan != nil:
		return w.lan.send(ctx)
	case s.power != nil:
		return s.power.PowerOn(ctx, host)
	}
	return errNoWake
}

// Run runs a command without a shell. Its arguments may hold a password, so an
// error names only the program, and quotes its output with them blanked.
func Run(ctx context.Context, command []string, host string, timeout time.Duration) error {
	if strings.HasPrefix(host, "-") {
		return fmt.Errorf("the host's id %q would be taken for an option", host)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var arguments []string
	for _, argument := range command[1:] {
		arguments = append(arguments, strings.ReplaceAll(argument, "{host}", host))
	}
	cmd := exec.CommandContext(ctx, command[0], arguments...)
	cmd.WaitDelay = time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		variable, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{prometheusTokenVariable, webhookURLVariable, webhookTokenVariable}, variable) ||
			variable != "" && slices.ContainsFunc(driver.All(), func(d driver.Driver) bool { return d.TokenVariable == variable })
	})
	defer endWithUs(cmd)()
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s failed (%w): %.300q", command[0], err, blank(strings.TrimSpace(string(output)), arguments, host))
}

// blank hides the arguments in a text, and the values in those such as --key=value,
// user:value and -Pvalue. The longest go first, since a password may contain a user's name.
func blank(text string, arguments []string, host string) string {
	secrets := slices.Clone(arguments)
	for _, argument := range arguments {
		if at := strings.IndexAny(argument, "=:"); at >= 0 {
			secrets = append(secrets, argument[at+1:])
		}
		if len(argument) > 2 && argument[0] == '-' {
			secrets = append(secrets, argument[2:])
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) > 2 && secret != host {
			text = strings.ReplaceAll(text, secret, "...")
		}
	}
	return text
}

// send broadcasts the magic packet: six bytes of ones, and the MAC sixteen times.
func (w *wakeOnLAN) send(ctx context.Context) error {
	mac, err := net.ParseMAC(w.MAC)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", cmp.Or(w.Address, "255.255.255.255:9"))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write(append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16)...))
	return err
}
