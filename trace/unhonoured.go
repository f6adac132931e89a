package trace

import "github.com/tonnage/tonnage/internal/input/table"

// These columns would change a result, and mean nothing to the reader that lists them.

// nothing is how a cell says that it asks for nothing.
var nothing = []string{"0", "-", "-1", "no", "false", "none", "null", "(null)", "n/a", "[]"}

func unhonoured(refusal string, harmless []string, name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: aliases, Refusal: refusal + ", or remove the column", Harmless: harmless}
}

const (
	useMaintenance = `say which hosts take nothing in a column "maintenance" in its place`
	useRules       = "write it as a rule of a scenario or a snapshot"
)

var (
	afterAliases = []string{"depends_on", "depends", "dependency", "dependencies", "deps", "parents", "parent", "predecessors", "predecessor"}

	countColumn = unhonoured("a row stands for one, so give each its own row", []string{"1"}, "count", "quantity", "qty", "replicas", "copies")
	// No 0 is harmless here, since it may be an id.
	noAfterColumn     = unhonoured("only tasks wait for each other, so run these as a scenario's tasks", nothing[1:], "after", afterAliases...)
	noChildrenColumn  = unhonoured(`only tasks wait for each other, by naming in "after" those that come first`, nothing[1:], "children", "successors")
	noBandwidthColumn = unhonoured("only tasks and a scenario's VMs ask for bandwidth; count it as resources.NAME", nothing, "bandwidth", "bw")
	noApartColumn     = unhonoured(useRules, nothing, "apart", "anti_affinity")
	noTogetherColumn  = unhonoured(useRules, nothing, "together", "affinity")
	noPinColumn       = unhonoured("choose hosts by label with where.NAME", nothing, "pin", "pinned", "pinned_to", "allowed_hosts", "avoid")

	unhonouredOfWork = []table.Column{countColumn, noChildrenColumn, noApartColumn, noTogetherColumn, noPinColumn}

	unhonouredOfJobs = append([]table.Column{
		noAfterColumn, noBandwidthColumn,
		unhonoured("choose hosts by label with where.NAME", nothing[1:], "host", "host_id"),
		unhonoured("a job may start once it is submitted, so give that time as submit", nothing, "earliest_start", "not_before"),
	}, unhonouredOfWork...)

	unhonouredOfRequests = append([]table.Column{
		noAfterColumn, noBandwidthColumn,
		unhonoured("say how late a request may start with max_delay", nothing, "deadline", "due", "latest_start"),
	}, unhonouredOfWork...)

	unhonouredOfTasks = append([]table.Column{
		unhonoured("only jobs have deadlines, so make the tasks jobs", nothing, "deadline", "due"),
		unhonoured("a task runs in a VM, so name that under vm", nothing[1:], "host", "host_id"),
		unhonoured("a task takes no storage, so give it to the VM", nothing, "storage", "disk"),
	}, unhonouredOfWork...)

	unhonouredOfHosts = []table.Column{
		countColumn,
		unhonoured("give the failures expected in a second as failure_rate", nothing, "mtbf"),
		unhonoured("give the size that may be allocated under cpu and memory", []string{"1"}, "overcommit"),
		unhonoured(useMaintenance, inUse, "state"),
		unhonoured(useMaintenance, inUse, "status"),
		unhonoured(useMaintenance, inUse, "power_state"),
		unhonoured(useMaintenance, nothing, "cordoned", "drained", "disabled", "offline"),
	}
	inUse = []string{"on", "up", "ok", "online", "active", "ready", "running", "connected", "enabled", "available", "idle", "poweredOn", "powered on"}
)
