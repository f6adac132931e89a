package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/place"
)

// addSearchFlags adds the flags of a command that runs policies side by side on one problem.
func addSearchFlags(cmd *cobra.Command, o *app.Search, kind string, files report.Files) {
	o.Effort = 1
	flags := cmd.Flags()
	addListFlag(cmd, &o.Policies, "policy", "best", kind+" `policies`, with commas between: names, or .py or .star files")
	flags.Var(durationFlag(&o.Time), "time", "search until this long after the command starts, for each policy")
	addEffortFlag(cmd, &o.Effort)
	flags.String("out", "", "write "+strings.Join(files[:len(files)-1], ", ")+" and summary.json in this `folder`")
	addSeedFlag(cmd, &o.Seed)
	addReportFlags(cmd)
	markExclusive(cmd, "time", "effort")
}

func addOvercommitFlag(cmd *cobra.Command, o *cluster.Overcommit) {
	cmd.Flags().Var((*overcommitFlag)(o), "overcommit", "how many times over a host may be allocated: cpu=4,memory=1.5")
}

// overcommitFlag gathers ratios written as cpu=4,memory=1.5.
type overcommitFlag cluster.Overcommit

func (*overcommitFlag) Type() string   { return "ratios" }
func (*overcommitFlag) String() string { return "" }

func (o *overcommitFlag) Set(text string) error {
	for part := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, value, _ := strings.Cut(part, "=")
		ratio, err := units.Number(value)
		if strings.TrimSpace(value) == "unlimited" {
			ratio, err = cluster.Unlimited(), nil
		}
		to := map[string]*float64{"cpu": &o.CPU, "memory": &o.Memory}[strings.TrimSpace(name)]
		if to == nil || err != nil || ratio <= 0 {
			return errors.New("write it like cpu=4,memory=1.5, with each ratio above 0 or unlimited")
		}
		*to = ratio
	}
	return nil
}

func sideBySide(runs *report.SideBySide) output {
	return output{text: asText(runs.Table), json: runs.JSON, page: runs.Page, folder: runs.Files}
}

// policyHelp lists policies and their settings, to end a command's help.
func policyHelp(policies []registry.Description) string {
	width := 0
	for _, policy := range policies {
		width = max(width, len(policy.Name))
	}
	var help strings.Builder
	help.WriteString("\n\nPolicies:")
	for _, policy := range policies {
		fmt.Fprintf(&help, "\n  %-*s  %s", width, policy.Name, policy.Summary)
		for _, setting := range policy.Settings {
			fmt.Fprintf(&help, "\n  %*s  :%s=%s  %s", width, "", setting.Name, setting.Default, setting.Help)
		}
	}
	return help.String()
}

func newPlace() *cobra.Command {
	cmd := command("place REQUESTS --hosts FILE", "Give each VM a host, with the load spread evenly",
		`  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv
  tonnage place examples/vms.csv --hosts examples/vms-hosts.csv --policy list,isaps:psi=0.2,best
  tonnage place examples/pods.csv --hosts examples/pods-nodes.csv --online --policy best-fit,fgd,best`)
	cmd.Long = cmd.Short + `, and say how close to the best that is.

REQUESTS has the columns id, start, finish (or duration), cpu and memory, and
optionally storage, gpu, gpu_models, resources.NAME, where.NAME, host, user, price
and eta. A request with no times stays for ever. A load is GiB x duration.` + policyHelp(place.Policies())
	var o app.PlaceOptions
	cmd.Flags().StringVar(&o.Hosts, "hosts", "", "read the hosts from this `file`: id, cpu, memory and, optionally, storage, gpus, labels.NAME and more")
	cobra.CheckErr(cmd.MarkFlagRequired("hosts"))
	addOvercommitFlag(cmd, &o.Overcommit)
	cmd.Flags().BoolVar(&o.Online, "online", false, "take the rows in order, each without knowledge of the later ones")
	addSearchFlags(cmd, &o.Search, "placement", report.PlacementFiles)
	cmd.PreRun = func(*cobra.Command, []string) { o.Policies = trimList(o.Policies) }
	return performs(cmd, app.Place, &o, sideBySide, &o.Requests)
}
