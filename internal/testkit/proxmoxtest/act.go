package proxmoxtest

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

type task struct {
	upid, node, kind, id, exit string
	start, end                 int64
	log                        []string
	target                     string
}

func (s *Server) record(words ...any) {
	line := fmt.Sprintln(words...)
	s.events = append(s.events, line[:len(line)-1])
}

func (s *Server) begin(kind string, g *Guest) *task {
	t := &task{node: g.Node, kind: kind, id: fmt.Sprint(g.ID), start: s.now().Unix()}
	t.upid = fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:tonnage@pve!test:", t.node, len(s.tasks)+1, 1, t.start, kind, t.id)
	s.tasks = append(s.tasks, t)
	return t
}

// later acts on a guest after a delay, if it is still there.
func (s *Server) later(delay time.Duration, id string, act func(*Guest)) {
	time.AfterFunc(delay, func() {
		s.Edit(func(c *Cluster) {
			if g := c.guest(id); g != nil {
				act(g)
			}
		})
	})
}

func (s *Server) migrate(r *http.Request, g *Guest) any {
	c, to := &s.cluster, r.FormValue("target")
	switch {
	case to == g.Node || c.node(to) == nil:
		return failure{400, "Parameter verification failed."}
	case !c.quorate():
		return failure{500, "cluster not ready - no quorum?"}
	case c.node(to).Offline:
		return failure{500, "target node is not online"}
	case g.Lock != "":
		return failure{500, "VM is locked (" + g.Lock + ")"}
	case g.Container && r.FormValue("with-local-disks") != "":
		return failure{400, "Parameter verification failed."}
	case !g.Stopped && !g.Container && r.FormValue("online") != "1":
		return failure{500, "can't migrate running VM without --online"}
	case !g.Stopped && g.Container && (r.FormValue("restart") != "1" || r.FormValue("online") == "1"):
		return failure{500, "lxc live migration is currently not implemented"}
	case !g.HA:
		return s.startMove(g, to, r.FormValue("with-local-disks") == "1")
	}
	if blockers := c.blockers(g, to); blockers != nil {
		return failure{500, fmt.Sprint("cannot migrate resource to node '", to, "': ", blockers)}
	}
	request := s.begin("hamigrate", g)
	request.end, request.exit = request.start, "OK"
	s.record("request", g.ID, to)
	if !g.HAIgnores {
		s.later(c.HADelay, request.id, func(g *Guest) { s.startMove(g, to, true) })
	}
	return request.upid
}

func (s *Server) startMove(g *Guest, to string, withDisks bool) (upid string) {
	t := s.begin(pick(g.Container, "vzmigrate", "qmigrate"), g)
	g.Lock, t.target = "migrate", to
	t.log = []string{fmt.Sprintf("2026-01-01 00:00:00 starting migration of %s %d to node '%s' (192.0.2.1)", pick(g.Container, "CT", "VM"), g.ID, to)}
	s.record("start", g.ID, to)
	s.later(s.cluster.MoveTime, t.id, func(g *Guest) {
		if t.end != 0 {
			return
		}
		g.Lock, t.end, t.exit = "", s.now().Unix(), pick(g.Warns, "WARNINGS: 1", "OK")
		cause := cmp.Or(g.Fails, s.cluster.copyFailure(g, to, withDisks), pick(g.Stopped, "", s.cluster.startFailure(g, to)))
		if _, devices := g.local(); len(devices) > 0 || s.cluster.node(to).NoStorage {
			cause = "can't migrate VM which uses local resources"
		}
		s.record(pick(cause == "", "arrive", "fail"), g.ID, to)
		if cause == "" {
			g.Node, g.Replica = to, pick(g.Replica == to, g.Node, g.Replica)
			return
		}
		// The cause comes after the 50 lines that the log gives by default.
		for range 60 {
			t.log = append(t.log, "migration active")
		}
		t.exit = "migration problems"
		t.log = append(t.log, "2026-01-01 00:00:00 ERROR: "+cause, "TASK ERROR: "+t.exit)
	})
	return t.upid
}

// taskList files a token's tasks under its user, so without Sys.Audit it sees none.
func (s *Server) taskList(*http.Request) any {
	rows := []Object{}
	if !s.cluster.may("Sys.Audit") {
		return rows
	}
	for _, t := range s.tasks {
		row := Object{"upid": t.upid, "node": t.node, "type": t.kind, "id": t.id, "starttime": t.start}
		if t.end != 0 {
			row["endtime"], row["status"] = t.end, t.exit
		}
		rows = append(rows, row)
	}
	return rows
}

func (s *Server) onTask(r *http.Request, answer func(*task) any) any {
	for _, t := range s.tasks {
		if r.PathValue("kind") == "tasks" && t.upid == r.PathValue("id") && t.node == r.PathValue("node") {
			return answer(t)
		}
	}
	return failure{400, "no such task"}
}

func (s *Server) taskStatus(r *http.Request) any {
	return s.onTask(r, func(t *task) any {
		status := Object{"upid": t.upid, "type": t.kind, "starttime": t.start, "status": "running"}
		if t.end != 0 {
			status["status"], status["exitstatus"] = "stopped", t.exit
		}
		return status
	})
}

// stopTask needs Sys.Modify for a task that the HA manager started as root.
func (s *Server) stopTask(r *http.Request) any {
	return s.onTask(r, func(t *task) any {
		g := s.cluster.guest(t.id)
		if g.HA && !s.cluster.may("Sys.Modify") {
			return failure{403, "Permission check failed (/nodes/" + t.node + ", Sys.Modify)"}
		}
		if t.end == 0 {
			g.Lock, t.end, t.exit = "", s.now().Unix(), "migration aborted"
			s.record("cancel", g.ID)
		}
		return nil
	})
}

func (s *Server) taskLog(r *http.Request) any {
	return s.onTask(r, func(t *task) any {
		rows, limit := []Object{}, 50
		_, _ = fmt.Sscan(r.FormValue("limit"), &limit) // Without one, the default stands.
		for i, line := range t.log[:min(len(t.log), limit)] {
			rows = append(rows, Object{"n": i + 1, "t": line})
		}
		return rows
	})
}

func (s *Server) shutdown(r *http.Request) any {
	if r.FormValue("command") != "shutdown" {
		return failure{400, "Parameter verification failed."}
	}
	n := s.cluster.node(r.PathValue("node"))
	n.Offline = !n.Lingers
	s.record("shutdown", n.Name)
	return nil
}

func (s *Server) wake(r *http.Request) any {
	n := s.cluster.node(r.PathValue("node"))
	if n.NoMAC {
		return failure{500, "No wake on LAN MAC address defined for '" + n.Name + "'!"}
	}
	n.Offline, n.storageLag = false, s.cluster.StorageLag
	s.record("wake", n.Name)
	return "02:00:00:00:00:01"
}
