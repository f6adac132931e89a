package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// scaled is a command at its usual size.
type scaled struct {
	name string
	// size counts what the name ends in.
	size int
	// command takes each word that is a key of scaleInputs for a file of the size, also after a scheme.
	command string
}

var scaleCases = []scaled{
	{"simulate, tasks", 200_000, "simulate TASKS"},
	{"simulate under best, VMs", 1000, "simulate USAGE --policy best"},
	{"simulate under thr-mmt, VMs", 1000, "simulate USAGE --policy thr-mmt"},
	{"simulate under thr-mmt on small hosts, VMs", 400, "simulate THIN --policy thr-mmt"},
	{"simulate under lr-mmt on small hosts, VMs", 400, "simulate THIN --policy lr-mmt"},
	{"simulate with all apart, VMs", 200, "simulate APART"},
	{"simulate with two spare hosts, VMs", 300, "simulate SPARE"},
	{"simulate two tasks, days apart", 365, "simulate IDLE"},
	{"simulate with failures, jobs", 4000, "simulate BATCH"},
	{"simulate a network, flows", 10_000, "simulate NETWORK"},
	{"simulate a workflow under heft, tasks", 5000, "simulate WORKFLOW"},
	{"simulate with carbon, jobs", 1000, "simulate CARBON"},
	{"simulate under a Python policy, VMs", 1000, "simulate USAGE --policy PYTHON"},
	{"forecast, VMs", 300, "forecast TRACE"},
	{"admit under sawis, requests", 3000, "admit REQUESTS --hosts HOSTS --policy sawis"},
	{"admit under online, requests", 3000, "admit REQUESTS --hosts HOSTS --policy online"},
	{"admit under best, requests", 2000, "admit REQUESTS --hosts HOSTS --policy best --effort 0.02"},
	{"place, VMs", 2000, "place REQUESTS --hosts HOSTS --effort 0.1"},
	{"place online, pods with GPUs", 2000, "place PODS --hosts NODES --online"},
	{"plan for balance, VMs", 2000, "plan CLUSTER --effort 0.1"},
	{"plan for energy, VMs", 3000, "plan CLUSTER --goal energy"},
	{"plan for a drain, VMs", 3000, "plan CLUSTER --drain host-1"},
	{"plan to pack, VMs", 1000, "plan SOUND --goal pack --effort 0.1"},
	{"plan to free Kubernetes nodes, nodes", 100, "plan KUBECTL --goal pack"},
	{"maintain, VMs", 1000, "maintain SOUND"},
	{"size, VMs", 1000, "size SOUND --host cpu=64,memory=512 --spare-hosts 1"},
	{"watch a simulation, VMs", 1000, "watch sim:USAGE --once"},
	{"serve and every page, VMs", 2000, "serve SOUND"},
	{"log, entries", 50_000, "log --state STATE --find vm-7"},
	{"check, VMs", 3000, "check SOUND --spare-hosts 1"},
	{"schedule under easy, jobs", 50_000, "schedule JOBS --capacity cpu=128 --policy easy"},
	{"schedule under best, jobs", 20_000, "schedule JOBS --capacity cpu=128 --policy best"},
	{"schedule under easy, overloaded, jobs", 10_000, "schedule JOBS --capacity cpu=96 --policy easy"},
	{"schedule under best, all at once, jobs", 3000, "schedule QUEUE --capacity cpu=256,memory=1024"},
	{"schedule under best, all at once with users, jobs", 3000, "schedule USERS --capacity cpu=256,memory=1024"},
	{"schedule under easy, all at once, jobs", 3000, "schedule QUEUE --capacity cpu=256,memory=1024 --policy easy"},
	{"schedule under f1, all at once, jobs", 3000, "schedule QUEUE --capacity cpu=256,memory=1024 --policy f1"},
	{"simulate, all at once, jobs", 3000, "simulate QUEUED"},
	{"replay, VMs", 500, "replay HISTORY"},
	{"sweep, runs", 10, "sweep SWEEP --out FOLDER"},
}

// scale runs each command at its usual size and at ten times that.
func scale(b *bench) {
	for _, c := range scaleCases {
		usual := b.atSize(c.command, c.size, repeats)
		large := b.atSize(c.command, 10*c.size, 3)
		b.note(fmt.Sprintf("%s: %d and %d", c.name, c.size, 10*c.size), "%.2f and %.2f CPU s, %.0f and %.0f MB", usual.cpu, large.cpu, usual.peakMB, large.peakMB)
		b.atMost("  times the CPU", large.cpu/usual.cpu, 13)
		b.atMost("  times the memory", large.peakMB/usual.peakMB, 13)
	}
	for _, vms := range []int{300, 3000} {
		with, without := b.atSize("simulate SPARE", vms, repeats), b.atSize("simulate UNRULED", vms, repeats)
		b.atMost(fmt.Sprintf("simulate %d VMs with two spare hosts: times the CPU without", vms), with.cpu/without.cpu, 3)
	}
	b.atMost("simulate two tasks a year apart: CPU s", b.atSize("simulate IDLE", 365, repeats).cpu, 0.1)
	b.atMost("refuse a use that changes a billion times: CPU s", b.exits(2, b.withInputs("simulate RESTLESS", 1e9)...).cpu, 0.1)
	b.atMost("plan for 20 of 30 hosts to fail: CPU s", b.exits(3, b.withInputs("plan FRAGILE", 300)...).cpu, 2)
}

// largest simulates a day of the largest fleets that have a target.
func largest(b *bench) {
	const command, name = "simulate USAGE --policy best", "100,000 VMs on 10,000 hosts for a day: "
	used := b.atSize(command, 100_000, 3)
	b.note(name+"tonnage", "%.2f CPU s, %.2f s", used.cpu, used.wall)
	b.atMost(name+"peak MB", used.peakMB, 500)
	if before, named := b.besideEarlier(name, 1, b.withInputs(command, 100_000)...); named {
		b.atLeast(name+"times less CPU", before.cpu/used.cpu, 3)
		b.atLeast(name+"times less time", before.wall/used.wall, 5)
	}
	vast := b.atSize(command, 1_000_000, 1)
	b.note("Ten times that: tonnage", "%.1f CPU s, %.1f s, %.0f MB", vast.cpu, vast.wall, vast.peakMB)
	b.atMost("  times the CPU", vast.cpu/used.cpu, 12)
	b.atMost("  times the memory", vast.peakMB/used.peakMB, 12)
}

// atSize generates a command's input and measures some runs of it.
func (b *bench) atSize(command string, size, runs int) cost {
	if strings.Contains(command, "FOLDER") {
		runs = 1 // a second sweep would find its results there
	}
	if strings.HasPrefix(command, "serve") {
		return b.serve(b.withInputs(command, size), size)
	}
	return b.run(runs, nil, b.withInputs(command, size)...)
}

// withInputs generates a command's input, and returns its words.
func (b *bench) withInputs(command string, size int) []string {
	folder, err := os.MkdirTemp(b.scratch, strconv.Itoa(size)+"-")
	b.must(err)
	words := strings.Fields(command)
	for i, word := range words {
		scheme := word[:strings.Index(word, ":")+1]
		words[i] = scheme + b.writeInput(folder, word[len(scheme):], size)
	}
	return words
}
