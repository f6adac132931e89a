// Package proxmoxtest stands in for the Proxmox VE API, over TLS on loopback. It
// follows the schema of versions 8 and 9 for the calls that tonnage makes.
package proxmoxtest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Secret is the secret part of Token, the one token that a server accepts.
const (
	Secret = "0badc0de-0000-4000-8000-00000000cafe"
	Token  = "tonnage@pve!test=" + Secret
)

// Object is a JSON object, as the API spells it.
type Object = map[string]any

// Cluster is what a server serves. Its zero values make a healthy cluster of
// version 9, and a token with every right.
type Cluster struct {
	Version int
	// Name is the cluster's, by default one that no other server has.
	Name string
	// ShutdownMigrates is shutdown_policy=migrate, under which a node that is off is in maintenance.
	ShutdownMigrates bool
	// GuardsFailback refuses the moves that failback would undo, as later releases of version 9 do.
	GuardsFailback bool
	// StorageLag is how many listings a woken node is online for before its storage is.
	StorageLag int
	// Nodes has the one that serves the API first.
	Nodes  []Node
	Guests []Guest
	// Rules and Groups are the HA manager's. Version 9 without Groups has converted them.
	Rules, Groups []Object
	Rebalancer    bool
	// LocalType is the kind of the storage "local", by default zfspool.
	LocalType string
	// Lacks lists privileges, such as VM.Migrate, that the token has nowhere.
	Lacks []string
	// MoveTime is how long a migration takes, and HADelay how long the HA manager
	// waits before it starts one. Both are real time.
	MoveTime, HADelay time.Duration
	// Speed is how many times faster than ours the server's clock runs.
	Speed int
	// Down makes every call fail.
	Down bool
	// Replies holds, by path, data to send in place of the server's own.
	Replies map[string]any
}

// Node is one machine, by default with 16 cores, 64 GiB and one vote.
type Node struct {
	Name                        string
	Cores, GiB, Votes           int
	Offline, Maintenance, NoMAC bool
	// Lingers makes it stay online after it is told to shut down.
	Lingers bool
	// NoStorage takes the shared storage "ceph" from it. "local" is its own.
	NoStorage bool
	// LocalGiB is the size of "local", by default 100. JustFilledGiB of it are in use, which only
	// the node itself knows as yet.
	LocalGiB, JustFilledGiB int
	// OwnGiB and OwnCores are what it uses beside its guests.
	OwnGiB, OwnCores int
	// Bridges are those that it has beside vmbr0, and Pending those that are not yet applied.
	Bridges, Pending []string
	// Model and Flags describe its CPU.
	Model, Flags string
	// Ceph has its services, such as "osd.3" and "mon.a", and whether each may stop.
	Ceph map[string]bool

	storageLag int
}

// Guest is a VM or a container, by default with 2 cores, 4 GiB a disk on "ceph"
// and a card on vmbr0.
type Guest struct {
	ID, Cores, GiB               int
	Node, Tags, Lock             string
	CPU                          float64
	Container, Stopped, Template bool
	// Hidden denies the token every right on it.
	Hidden bool
	Config Object
	// History replaces the rows of rrddata, which by default repeat its use now.
	History []Object
	// HA puts it under the HA manager, which with HAIgnores never acts on a request.
	HA, HAIgnores, NoFailback bool
	Group                     string
	// Fails is the cause, in the task's log, for which its migrations fail.
	Fails string
	// Warns makes its migrations succeed with warnings.
	Warns bool
	// Replica is the node that its local disks are replicated to.
	Replica string
}

// Server is a running stand-in.
type Server struct {
	*httptest.Server
	// Source is proxmox://HOST:PORT, and Fingerprint that of its certificate.
	Source, Fingerprint string

	mutex   sync.Mutex
	cluster Cluster
	began   time.Time
	tasks   []*task
	events  []string
	calls   int
}

// Start serves a cluster until the test ends.
func Start(t testing.TB, c Cluster) *Server {
	t.Helper()
	c.Nodes, c.Guests = slices.Clone(c.Nodes), slices.Clone(c.Guests)
	s := &Server{cluster: c, began: time.Now()}
	s.Server = httptest.NewUnstartedServer(s.routes())
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	s.Edit(func(c *Cluster) { c.Name = cmp.Or(c.Name, rand.Text()) })
	s.Source = "proxmox://" + s.Listener.Addr().String()
	s.Fingerprint = strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(s.Certificate().Raw)), " ", ":")
	return s
}

// Edit reads or changes the cluster while no call is served.
func (s *Server) Edit(edit func(*Cluster)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	edit(&s.cluster)
}

// Events lists what has changed the cluster, in order: "request 100 b" to the HA
// manager, "start 100 b", "arrive 100 b", "fail 100 b", "cancel 100", "shutdown b" and "wake b".
func (s *Server) Events() (events []string) {
	s.Edit(func(*Cluster) { events = slices.Clone(s.events) })
	return events
}

// Calls counts the requests so far.
func (s *Server) Calls() (calls int) {
	s.Edit(func(*Cluster) { calls = s.calls })
	return calls
}

// NodeOf returns the node that has a guest.
func (s *Server) NodeOf(id int) (node string) {
	s.Edit(func(c *Cluster) { node = c.guest(fmt.Sprint(id)).Node })
	return node
}

func (s *Server) now() time.Time {
	return s.began.Add(time.Since(s.began) * time.Duration(max(s.cluster.Speed, 1)))
}

// failure is an answer other than 200.
type failure struct {
	code    int
	message string
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(method, path, privilege string, answer func(*http.Request) any) {
		mux.HandleFunc(strings.TrimSpace(method+" /api2/json"+path), func(w http.ResponseWriter, r *http.Request) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
			s.calls++
			data := s.intercept(r, privilege)
			if data == nil {
				data = answer(r)
			}
			reply := Object{"data": data}
			if f, failed := data.(failure); failed {
				w.WriteHeader(f.code)
				reply = Object{"data": nil, "message": f.message + "\n"}
			}
			_ = json.NewEncoder(w).Encode(reply) // The client may have gone.
		})
	}
	const guest = "/nodes/{node}/{kind}/{id}"
	handle("GET", "/access/permissions", "", s.permissions)
	handle("GET", "/access/acl", "", s.acl)
	handle("GET", "/cluster/resources", "", s.resources)
	handle("GET", "/cluster/tasks", "", s.taskList)
	handle("GET", "/cluster/options", "", s.options)
	handle("GET", "/cluster/status", "Sys.Audit", s.status)
	handle("GET", "/cluster/config/nodes", "Sys.Audit", s.members)
	handle("GET", "/cluster/ha/{list}", "Sys.Audit", s.ha)
	handle("GET", "/cluster/ha/status/manager_status", "Sys.Audit", s.haManager)
	handle("GET", "/cluster/replication", "", s.replication)
	handle("GET", "/cluster/ceph/metadata", "Sys.Audit", s.cephServices)
	handle("GET", "/nodes/{node}/ceph/cmd-safety", "Sys.Audit", s.cephSafety)
	handle("GET", "/nodes/{node}/status", "Sys.Audit", s.nodeStatus)
	handle("GET", "/nodes/{node}/network", "", s.network)
	handle("DELETE", guest, "", s.stopTask)
	handle("GET", "/nodes/{node}/config", "Sys.Audit", s.nodeConfig)
	handle("GET", "/nodes/{node}/{kind}", "", s.nodeGuests)
	handle("POST", "/nodes/{node}/status", "Sys.PowerMgmt", s.shutdown)
	handle("POST", "/nodes/{node}/wakeonlan", "Sys.PowerMgmt", s.wake)
	handle("GET", guest+"/status", "", s.taskStatus)
	handle("GET", "/nodes/{node}/storage/{id}/status", "Datastore.Audit", s.storageStatus)
	handle("GET", guest+"/log", "", s.taskLog)
	handle("GET", guest+"/config", "VM.Audit", s.onGuest(s.config))
	handle("GET", guest+"/rrddata", "VM.Audit", s.onGuest(s.history))
	handle("GET", guest+"/migrate", "VM.Migrate", s.onGuest(s.precheck))
	handle("POST", guest+"/migrate", "VM.Migrate", s.onGuest(s.migrate))
	handle("", "/", "", func(r *http.Request) any {
		return failure{501, "Method '" + r.Method + " " + r.URL.Path + "' not implemented"}
	})
	return mux
}

// intercept returns the answer that takes the place of a call's own, or nil.
func (s *Server) intercept(r *http.Request, privilege string) any {
	c, node := &s.cluster, r.PathValue("node")
	switch {
	case c.Down:
		return failure{503, "service unavailable"}
	case r.Header.Get("Authorization") != "PVEAPIToken="+Token:
		return failure{401, "invalid token value!"}
	case !c.may(privilege):
		return failure{403, "Permission check failed (/, " + privilege + ")"}
	case node != "" && c.node(node) == nil:
		return failure{500, "hostname lookup '" + node + "' failed"}
	case node != "" && c.node(node).Offline && !strings.HasSuffix(r.URL.Path, "/wakeonlan"):
		return failure{595, "No route to host"}
	}
	return c.Replies[strings.TrimPrefix(r.URL.Path, "/api2/json")]
}

func (s *Server) onGuest(answer func(*http.Request, *Guest) any) func(*http.Request) any {
	return func(r *http.Request) any {
		g := s.cluster.guest(r.PathValue("id"))
		if g == nil || g.Node != r.PathValue("node") || g.kind() != r.PathValue("kind") {
			return failure{500, "Configuration file does not exist"}
		}
		return answer(r, g)
	}
}

func (c *Cluster) may(privilege string) bool { return !slices.Contains(c.Lacks, privilege) }

func (c *Cluster) node(name string) *Node {
	if i := slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return &c.Nodes[i]
	}
	return nil
}

func (c *Cluster) guest(id string) *Guest {
	if i := slices.IndexFunc(c.Guests, func(g Guest) bool { return fmt.Sprint(g.ID) == id }); i >= 0 {
		return &c.Guests[i]
	}
	return nil
}
