package main

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// input is a generated file on its way to disk.
type input struct {
	*rand.Rand
	out *bufio.Writer
}

// printf leaves any error for Flush to report.
func (in input) printf(format string, args ...any) { _, _ = fmt.Fprintf(in.out, format, args...) }

// scaleInputs holds each kind of input. A fleet grows with its load, except that the
// job log grows longer and the sweep gains seeds.
var scaleInputs = map[string]struct {
	file  string
	write func(in input, size int)
	// needs is another input that it refers to.
	needs string
}{
	"TASKS":    {file: "tasks.yaml", write: input.tasks},
	"USAGE":    {file: "usage.yaml", write: input.usage},
	"THIN":     {file: "thin.yaml", write: input.thin},
	"APART":    {file: "apart.yaml", write: func(in input, n int) { in.ruled(n, n/4, "6h", "{apart: [web]}") }},
	"SPARE":    {file: "spare.yaml", write: func(in input, n int) { in.ruled(n, n/6, "1d", "{spare_hosts: 2}") }},
	"UNRULED":  {file: "unruled.yaml", write: func(in input, n int) { in.ruled(n, n/6, "1d", "") }},
	"IDLE":     {file: "idle.yaml", write: input.twoTasks, needs: "FAR"},
	"FAR":      {file: "two.csv", write: func(in input, days int) { in.printf("id,submit,length\na,0,1000\nb,%dd,1000\n", days) }},
	"RESTLESS": {file: "restless.yaml", write: input.twoTasks, needs: "RANDOM"},
	"RANDOM": {file: "two.csv", write: func(in input, length int) {
		in.printf("id,submit,length,cpu_use\na,0,1,1\nb,0,%d,random 10%% 90%% 1ms\n", length)
	}},
	"BATCH":    {file: "batch.yaml", write: input.batch, needs: "DAY"},
	"DAY":      {file: "day.csv", write: func(in input, n int) { in.jobs(n, 86400/float64(n)) }},
	"JOBS":     {file: "jobs.csv", write: func(in input, n int) { in.jobs(n, 110) }}, // 85 % of 128 cores
	"QUEUE":    {file: "queue.csv", write: func(in input, n int) { in.queue(n, 0) }},
	"USERS":    {file: "users.csv", write: func(in input, n int) { in.queue(n, 50) }},
	"QUEUED":   {file: "queued.yaml", write: input.queued, needs: "QUEUE"},
	"TRACE":    {file: "trace.csv", write: input.trace},
	"REQUESTS": {file: "requests.csv", write: input.requests},
	"HOSTS":    {file: "hosts.csv", write: input.hosts},
	"CLUSTER":  {file: "cluster.json", write: func(in input, n int) { in.cluster(n, 1, true, "") }},
	"SOUND":    {file: "sound.json", write: func(in input, n int) { in.cluster(n, 1, false, "") }},
	"FRAGILE":  {file: "fragile.json", write: func(in input, n int) { in.cluster(n, 1, false, `{"spare_hosts": 20}`) }},
	"HISTORY":  {file: "history.json", write: func(in input, n int) { in.cluster(n, 96, false, "") }},
	"SWEEP":    {file: "sweep.yaml", write: input.sweep, needs: "SMALL"},
	"SMALL":    {file: "small.yaml", write: func(in input, _ int) { in.usage(100) }},
	"KUBECTL":  {file: "kubectl.json", write: input.kubectl},
	"NETWORK":  {file: "network.yaml", write: input.network, needs: "FLOWS"},
	"FLOWS":    {file: "flows.csv", write: input.flows},
	"WORKFLOW": {file: "workflow.yaml", write: input.workflow, needs: "GRAPH"},
	"GRAPH":    {file: "graph.json", write: input.graph},
	"CARBON":   {file: "carbon.yaml", write: input.carbon},
	"PYTHON":   {file: "mine.py", write: input.policy},
	"PODS":     {file: "pods.csv", write: input.pods},
	"NODES":    {file: "nodes.csv", write: input.nodes},
	"STATE":    {file: ".", needs: "AUDIT"},
	"AUDIT":    {file: "audit.jsonl", write: input.audit},
	"FOLDER":   {file: "results"},
}

// writeInput returns the path that a word stands for, or else the word.
func (b *bench) writeInput(folder, word string, size int) string {
	kind, ok := scaleInputs[word]
	if !ok {
		return word
	}
	path := filepath.Join(folder, kind.file)
	if b.writeInput(folder, kind.needs, size); kind.write != nil {
		b.write(path, func(in input) { kind.write(in, size) })
	}
	return path
}

func (b *bench) write(path string, fill func(input)) {
	file, err := os.Create(path)
	b.must(err)
	in := input{rand.New(rand.NewPCG(1, 1)), bufio.NewWriter(file)}
	fill(in)
	b.must(cmp.Or(in.out.Flush(), file.Close()))
}

func (in input) tasks(n int) {
	in.printf(`version: 1
hosts: [{name: node, count: %d, cpu: 16, memory: 64, power: [100, 250]}]
vms: [{name: worker, count: %d, cpu: 4, memory: 16}]
tasks: {generate: {count: %d, gap: %.4fs, length: 60000}}
policy: none
`, n/2000, n/500, n, 10_000/float64(n))
}

func (in input) usage(vms int) {
	in.printf(`version: 1
hosts:
  - {name: new, count: %[1]d, cpu: 32, speed: 3000, memory: 256, power: [90, 128, 149, 168, 186, 205, 226, 249, 274, 302, 330], boot: 2m}
  - {name: old, count: %[1]d, cpu: 32, speed: 2400, memory: 256, power: [160, 380], boot: 3m}
vms:
  - {name: large, cpu: 4, speed: 2400, memory: 8GiB}
  - {name: medium, cpu: 2, speed: 2400, memory: 4GiB}
  - {name: small, cpu: 1, speed: 2400, memory: 2GiB}
usage: {generate: {vms: %d, duration: 1d, mean: 25%%}}
overcommit: {cpu: unlimited}
`, vms/20, vms)
}

// thin has as many hosts as VMs, so that the search for a host counts most.
func (in input) thin(vms int) {
	in.printf(`version: 1
hosts: [{name: node, count: %[1]d, cpu: 2, memory: 8, power: [86, 117]}]
vms: [{name: web, cpu: 1, memory: 1}]
usage: {generate: {vms: %[1]d, duration: 1d}}
overcommit: {cpu: unlimited}
`, vms)
}

func (in input) ruled(vms, hosts int, duration, rule string) {
	in.printf(`version: 1
hosts: [{name: node, count: %d, cpu: 16, memory: 64, power: [100, 300]}]
vms: [{name: web, cpu: 2, memory: 4}]
usage: {generate: {vms: %d, duration: %s}}
overcommit: {cpu: 4}
rules: [%s]
`, hosts, vms, duration, rule)
}

func (in input) twoTasks(int) {
	in.printf(`version: 1
hosts: [{name: node, count: 50, cpu: 16, memory: 64, power: [100, 300]}]
vms: [{name: worker, count: 100, cpu: 2, memory: 4}]
tasks: two.csv
`)
}

func (in input) batch(jobs int) {
	in.printf(`version: 1
hosts: [{name: node, count: %d, cpu: 32, memory: 256, power: [100, 250], mtbf: 10d}]
vms: [{name: web, cpu: 2, memory: 4}]
usage: {generate: {vms: %d, duration: 1d}}
failures: {repair: 2h, restart: 5m}
jobs: {path: day.csv, policy: easy}
policy: none
`, jobs/40, jobs/10)
}

func (in input) sweep(runs int) {
	in.printf("version: 1\nscenario: small.yaml\npolicies: [thr-mmt, best]\nseeds: %d\n", runs/2)
}

func (in input) network(flows int) {
	in.printf(`version: 1
hosts: [{name: node, count: %d, cpu: 8, memory: 32, bandwidth: 10Gbit/s}]
network: {hosts_per_rack: 20, uplink: 80Gbit/s}
flows: flows.csv
policy: none
`, flows/100)
}

// flows load each host's link to about a fifth.
func (in input) flows(n int) {
	in.printf("id,start,from,to,bytes\n")
	for i, hosts := 0, n/100; i < n; i++ {
		from := in.IntN(hosts)
		in.printf("f%d,%.4f,%d,%d,%.0f\n", i, 40*float64(i)/float64(n), from, (from+1+in.IntN(hosts-1))%hosts, 1+1e8*in.ExpFloat64())
	}
}

func (in input) workflow(int) {
	in.printf(`version: 1
hosts: [{name: node, count: 8, cpu: 8, memory: 32}]
vms: [{name: worker, count: 64, cpu: 1, memory: 2, sharing: space}]
tasks: graph.json
binding: heft
policy: none
`)
}

// graph has layers of 100 tasks, each of which waits for one of the layer before.
func (in input) graph(tasks int) {
	in.printf(`{"schemaVersion": "1.5", "workflow": {"specification": {"tasks": [`)
	in.list(tasks, func(i int) {
		if in.printf(`{"id": "t%d", "parents": [`, i); i >= 100 {
			in.printf(`"t%d"`, i/100*100-1-in.IntN(100))
		}
		in.printf("]}\n")
	})
	in.printf(`]}, "execution": {"tasks": [`)
	in.list(tasks, func(i int) { in.printf(`{"id": "t%d", "runtimeInSeconds": %.1f}`+"\n", i, 1+60*in.ExpFloat64()) })
	in.printf("]}}}\n")
}

func (in input) carbon(jobs int) {
	in.printf(`version: 1
hosts: [{name: node, count: 8, cpu: 16, memory: 64, power: [100, 300]}]
jobs: {goal: carbon, slack: 8, generate: {count: %d, duration: %dd, length: 2h, cores: [2, 4, 8]}}
carbon: [390, 400, 410, 380, 290, 210, 180, 220, 340, 450, 440, 410]
`, jobs, jobs/100)
}

// policy reads every host's use in each round, and moves one VM.
func (in input) policy(int) {
	in.printf(`def consolidate(hosts, vms):
    used = sorted([h for h in hosts if h.vms], key=lambda h: h.usage)
    vm = used[-1].vms[0]
    if used[0].fits(vm):
        move(vm, used[0])
`)
}

// pods ask for about as many GPUs as the nodes have.
func (in input) pods(n int) {
	in.printf("id,cpu,memory,gpu\n")
	for i := range n {
		in.printf("p%d,%d,%d,%g\n", i, 2<<in.IntN(3), 8<<in.IntN(3), [...]float64{0.25, 0.5, 0.75, 1, 1, 2}[in.IntN(6)])
	}
}

func (in input) nodes(pods int) {
	in.printf("id,cpu,memory,gpus\n")
	for i := range pods / 9 {
		in.printf("node-%d,96,384,8\n", i)
	}
}

func (in input) audit(entries int) {
	for i := range entries {
		in.printf(`{"version":1,"time":"2026-03-02T00:00:00Z","who":"operator","via":"serve","action":"move","what":"move vm-%d from a to b","vm":"vm-%[1]d","outcome":"done"}`+"\n", i)
	}
}

// jobs have a mean of 6.2 cores for 1,930 seconds.
func (in input) jobs(n int, gap float64) {
	in.printf("id,submit,runtime,cpu\n")
	var now float64
	for i := range n {
		now += gap * in.ExpFloat64()
		in.printf("j%d,%.0f,%.0f,%d\n", i, now, 130+1800*in.ExpFloat64(), 1<<in.IntN(5))
	}
}

// share is a VM's use of its CPU at some part of the day.
func (in input) share(day float64) float64 {
	return 0.3 - 0.15*math.Cos(2*math.Pi*day) + 0.2*(in.Float64()-0.5)
}

func (in input) trace(vms int) {
	in.printf("vm,time,cpu\n")
	for vm := range vms {
		for step := range 576 {
			in.printf("vm-%d,%d,%.3f\n", vm, 300*step, in.share(float64(step)/288))
		}
	}
}

// requests ask for a little more CPU than the hosts have.
func (in input) requests(n int) {
	in.printf("id,start,duration,cpu,memory,weight\n")
	for i := range n {
		cpu, hours := 1<<in.IntN(4), 1+in.IntN(72)
		in.printf("r%d,%d,%d,%d,%d,%d\n", i, in.IntN(720), hours, cpu, cpu<<(1+in.IntN(3)), cpu*hours*(1+in.IntN(4)))
	}
}

func (in input) hosts(requests int) {
	in.printf("id,cpu,memory\n")
	for i := range requests / 200 {
		in.printf("host-%d,32,160\n", i)
	}
}

// cluster has ten VMs to a host. If it is lopsided, some hosts are overfull.
func (in input) cluster(vms, samples int, lopsided bool, rules string) {
	hosts := vms / 10
	in.printf(`{"version": 1, "time": "2026-03-02T00:00:00Z", "step": "15m", "overcommit": {"cpu": 4}, "hosts": [`)
	in.list(hosts, func(i int) { in.printf(`{"id": "host-%d", "cpu": 32, "memory": 256, "power": [110, 340]}`, i) })
	in.printf(`], "vms": [`)
	in.list(vms, func(i int) {
		host, cpu := i%hosts, 1<<in.IntN(3)
		if lopsided && in.IntN(8) == 0 {
			host -= host % 16
		}
		in.printf("\n"+`{"id": "vm-%d", "host": "host-%d", "cpu": %d, "memory": %d, "history": {"cpu": [`, i, host, cpu, 4*cpu)
		in.list(samples, func(step int) { in.printf("%.2f", in.share(float64(step)/96)) })
		in.printf("]}}")
	})
	in.printf(`], "rules": [%s]}`+"\n", rules)
}

func (in input) list(n int, item func(i int)) {
	for i := range n {
		if i > 0 {
			in.printf(", ")
		}
		item(i)
	}
}
