package study

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

var archive = regexp.MustCompile(`(?i)\.(zip|tar|tgz|tar\.\w+)$`)

// planetLab takes the folders and archives in a folder as its days. With none, it is one day itself.
func planetLab(path, folder string) ([]source.File, []string, error) {
	var days []string
	entries, _ := os.ReadDir(path) // The trace's reader says what is wrong.
	for _, entry := range entries {
		day := filepath.Join(path, entry.Name())
		if info, err := os.Stat(day); err == nil && entry.Name()[0] != '.' && (info.IsDir() || archive.MatchString(day)) {
			days = append(days, day)
		}
	}
	if len(days) == 0 {
		days = []string{path}
	}
	var warnings []string
	for i, day := range days {
		_, own, err := trace.Usage(day, "planetlab")
		if err != nil {
			return nil, nil, err
		}
		if days[i], err = from(folder, day); err != nil {
			return nil, nil, err
		}
		days[i], warnings = strconv.Quote(days[i]), append(warnings, own...)
	}
	files := example("studies/planetlab/scenario.yaml", "studies/planetlab/sweep.yaml")
	files[0].Text = strings.Replace(files[0].Text, "usage: planetlab/20110303", "usage: "+days[0], 1)
	files[1].Text = strings.Replace(files[1].Text, "usage: planetlab", "usage:\n    - "+strings.Join(days, "\n    - "), 1)
	return files, warnings, nil
}

// from returns a path as a file in a folder must give it: relative, so that both can move together.
func from(folder, path string) (string, error) {
	folder, errFolder := filepath.Abs(folder)
	path, errPath := filepath.Abs(path)
	relative, err := filepath.Rel(folder, path)
	return filepath.ToSlash(relative), cmp.Or(errFolder, errPath, err)
}

func drltc(_, _ string) (files []source.File, _ []string, _ error) {
	for i, name := range []string{"train.csv", "test.csv"} {
		var text strings.Builder
		jobs, err := workload.JobMix{Jobs: []int{8000, 2000}[i]}.Generate(uint64(i + 1))
		if err = cmp.Or(err, report.JobsCSV(&text, jobs)); err != nil {
			return nil, nil, err
		}
		files = append(files, source.File{Name: name, Text: text.String()})
	}
	return files, nil, nil
}

// waitAwhile keeps the samples on the hour and the half hour, as the paper does.
func waitAwhile(path, _ string) ([]source.File, []string, error) {
	const day = 24 * time.Hour
	file, warnings, err := trace.Signal(path)
	if err != nil {
		return nil, nil, err
	}
	signal, err := file.From(time.Time{}, trace.Afterwards{})
	if err != nil {
		return nil, nil, err
	}
	if start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC); file.Origin.After(start) || file.Origin.Add(signal.End).Before(start.Add(365*day)) || signal.End > 3650*day {
		return nil, nil, fmt.Errorf("%s must cover the year 2020, and at most ten years", path)
	}
	var carbon strings.Builder
	carbon.WriteString("time,value\n")
	for at := time.Duration(0); at < signal.End; at += 30 * time.Minute {
		value, _ := signal.At(at)
		fmt.Fprintf(&carbon, "%s,%v\n", file.Origin.Add(at).Format(time.RFC3339), value)
	}
	files := append(example("studies/wait-awhile/scenario.yaml", "studies/wait-awhile/sweep.yaml"), source.File{Name: "carbon.csv", Text: carbon.String()})
	for hours := 0; hours <= 8; hours += 2 {
		var jobs strings.Builder
		jobs.WriteString("id,submit,runtime,cpu,deadline\n")
		for night := min(hours/2, 1); night < 365; night++ {
			fmt.Fprintf(&jobs, "%d,%d,1800,1,%d\n", night, 3600*(24*night+1-hours), 3600*(24*night+1+hours)+1800)
		}
		files = append(files, source.File{Name: fmt.Sprintf("jobs-%dh.csv", hours), Text: jobs.String()})
	}
	return files, warnings, nil
}

// fgd lets the whole list arrive in a random order, and then pods drawn from it, until the
// next would take the demand past 130 % of the GPUs. No pod leaves.
func fgd(path, _ string) ([]source.File, []string, error) {
	const mostPods = 1_000_000
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = plainOrPacked(filepath.Join(path, "openb_pod_list_default.csv"))
	}
	nodesPath := plainOrPacked(filepath.Join(filepath.Dir(path), "openb_node_list_gpu_node.csv"))
	hosts, warnings, err := trace.Hosts(nodesPath)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := source.Read(nodesPath)
	if err != nil {
		return nil, nil, err
	}
	pods, err := readPods(path)
	if err != nil {
		return nil, nil, err
	}
	var room int64
	for _, h := range hosts {
		room += 1300 * int64(h.GPUs)
	}
	var text strings.Builder
	out, random := table.NewWriter(&text, "name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec"), rand.New(rand.NewPCG(1, 0))
	random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	for n := range mostPods {
		p := pods[min(n, len(pods)-1)]
		if n >= len(pods) {
			p = pods[random.IntN(len(pods))]
		}
		if room -= p.demand; room < 0 {
			err := out.Flush()
			return []source.File{{Name: "pods.csv", Text: text.String()}, {Name: "nodes.csv", Text: nodes.Text}}, warnings, err
		}
		out.Text(fmt.Sprint("pod-", n)).Text(p.cells...).EndRow()
	}
	return nil, nil, fmt.Errorf("%s: %d of its pods would not fill the GPUs", path, mostPods)
}

func plainOrPacked(path string) string {
	if _, err := os.Stat(path + ".gz"); err == nil {
		return path + ".gz"
	}
	return path
}

type pod struct {
	cells []string
	// demand is in thousandths of a GPU.
	demand int64
}

func readPods(path string) (pods []pod, _ error) {
	r, err := table.Open(path, table.Column{Name: "cpu_milli", Required: true}, table.Column{Name: "memory_mib", Required: true},
		table.Column{Name: "num_gpu", Required: true}, table.Column{Name: "gpu_milli", Required: true}, table.Column{Name: "gpu_spec"})
	if err != nil {
		return nil, err
	}
	for r.Next() {
		pods = append(pods, pod{[]string{r.Text(0), r.Text(1), r.Text(2), r.Text(3), r.Text(4)}, r.Int(2) * r.Int(3)})
	}
	if r.Err() == nil && !slices.ContainsFunc(pods, func(p pod) bool { return p.demand > 0 }) {
		return nil, fmt.Errorf("%s: no pod asks for a GPU", path)
	}
	return pods, r.Err()
}

func isaps(path, _ string) ([]source.File, []string, error) {
	log, warnings, err := trace.Requests(path, trace.RequestOptions{})
	if err != nil {
		return nil, nil, err
	}
	p, err := ISAPSCase{VMs: 400, Minutes: 10}.Problem(log.Requests, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	sizes := func(size cluster.Resources) string {
		return fmt.Sprintf("%d,%.4gGiB,%dGiB", size[cluster.CPU]/cluster.Core, float64(size[cluster.Memory])/float64(cluster.GiB), size[cluster.Storage]/cluster.GiB)
	}
	vms, hosts := "id,start,finish,cpu,memory,storage,where.class\n", "id,cpu,memory,storage,labels.class\n"
	for i, r := range p.Requests {
		vms += fmt.Sprintf("vm-%d,%d,%d,%s,%d\n", i, r.Start/time.Minute, r.Finish/time.Minute, sizes(r.Size), vmClass(i, len(p.Requests)))
	}
	for i, h := range p.Hosts {
		hosts += fmt.Sprintf("host-%d,%s,%d\n", i, sizes(h.Size), hostClass(i))
	}
	return []source.File{{Name: "vms.csv", Text: vms}, {Name: "hosts.csv", Text: hosts}}, warnings, nil
}
