package driver

import (
	"context"
	"os"
	"slices"
	"strings"
)

// Capability is something that a driver can do beyond taking a snapshot.
type Capability string

// The capabilities, each with what it promises of the driver's sources.
const (
	Migrate Capability = "migrate" // They implement [Cluster].
	Evict   Capability = "evict"   // They implement [Evictor].
	Power   Capability = "power"   // They implement [Switch].
	History Capability = "history" // Their snapshots can reach into the past.
)

// Driver describes one kind of source.
type Driver struct {
	Name string `json:"name"`
	// Schemes begin its addresses, before a colon or a plus sign, and Extension ends the
	// names of its files. Both are in lower case, and either may be empty.
	Schemes   []string `json:"schemes,omitempty"`
	Extension string   `json:"extension,omitempty"`
	// Recognises, if set, tells its files from others by their first bytes.
	Recognises func(head []byte) bool `json:"-"`
	// Form shows how an address is written, and Summary says in a few words what it is.
	Form    string       `json:"form"`
	Summary string       `json:"summary"`
	Can     []Capability `json:"can"`
	// TokenVariable is the environment variable that holds its secret, if it needs one.
	TokenVariable string `json:"token_variable,omitempty"`
	// SelfContained says that its address is enough to read it, so that it may stand in for a snapshot file.
	SelfContained bool `json:"-"`
	// Exporter names the Prometheus queries that suit its VMs, if there are any.
	Exporter string `json:"-"`
	// Open connects to nothing yet. The key is the same for every way of writing one
	// cluster's address. Neither it nor the error holds a secret.
	Open func(context.Context, Options) (source Source, key string, err error) `json:"-"`
}

// Options says what to open. A driver ignores those that it has no use for.
type Options struct {
	// Address is as the user wrote it, scheme included. It is empty if Config has it.
	Address                    string
	Token, CAFile, Fingerprint string
	RestartContainers          bool
	Moves                      Moves
	// Seed feeds a simulation.
	Seed uint64
	// Config is nil, or the driver's own Config with what a site file adds.
	Config any
}

var drivers []Driver

// Register adds a driver, from its package's init function. It panics if another has
// the same name, scheme or extension.
func Register(d Driver) {
	for _, other := range drivers {
		if other.Name == d.Name || d.Extension != "" && other.Extension == d.Extension || slices.ContainsFunc(d.Schemes, other.hasScheme) {
			panic("driver: " + d.Name + " clashes with " + other.Name)
		}
	}
	d.Can = append([]Capability{}, d.Can...)
	drivers = append(drivers, d)
	slices.SortFunc(drivers, func(a, b Driver) int { return strings.Compare(a.Name, b.Name) })
}

// All returns the registered drivers, by name.
func All() []Driver { return slices.Clone(drivers) }

// For returns the driver of an address's scheme or, unless it is a URL, of its file.
func For(address string) (Driver, bool) {
	path, address := address, strings.ToLower(address)
	scheme, _, hasScheme := strings.Cut(address, ":")
	scheme, _, _ = strings.Cut(scheme, "+")
	i := slices.IndexFunc(drivers, func(d Driver) bool { return hasScheme && d.hasScheme(scheme) })
	if i < 0 && !strings.Contains(address, "://") {
		i = slices.IndexFunc(drivers, func(d Driver) bool { return d.Extension != "" && strings.HasSuffix(address, d.Extension) })
	}
	if i < 0 {
		head := headOf(path)
		i = slices.IndexFunc(drivers, func(d Driver) bool { return d.Recognises != nil && d.Recognises(head) })
	}
	if i < 0 {
		return Driver{}, false
	}
	return drivers[i], true
}

// headOf leaves a pipe unread, and any error to whoever reads the whole file.
func headOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, 512)
	n, _ := file.Read(head)
	return head[:n]
}

func (d Driver) hasScheme(scheme string) bool { return slices.Contains(d.Schemes, scheme) }
