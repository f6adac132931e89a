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
	// command takes each word that is a key of scaleInputs for a file of the size.
	command string
}

var scaleCases = []scaled{
	{"simulate, tasks", 200_000, "simulate TASKS"},
	{"simulate under best, VMs", 1000, "simulate USAGE --policy best"},
	{"simulate under thr-mmt, VMs", 1000, "simulate USAGE --policy thr-mmt"},
	{"simulate under thr-mmt on small hosts, VMs", 400, "simulate THIN --policy thr-mmt"},
	{"simulate under lr-mmt on small hosts, VMs", 400, "simulate THIN --policy lr-mmt"},
	{"simulate with failures, jobs", 4000, "simulate BATCH"},
	{"forecast, VMs", 300, "forecast TRACE"},
	{"admit under sawis, requests", 3000, "admit REQUESTS --hosts HOSTS --policy sawis"},
	{"admit under online, requests", 3000, "admit REQUESTS --hosts HOSTS --policy online"},
	{"admit under best, requests", 2000, "admit REQUESTS --hosts HOSTS --policy best --effort 0.02"},
	{"place, VMs", 2000, "place REQUESTS --hosts HOSTS --effort 0.1"},
	{"plan for balance, VMs", 2000, "plan CLUSTER --effort 0.1"},
	{"plan for energy, VMs", 3000, "plan CLUSTER --goal energy"},
	{"plan for a drain, VMs", 3000, "plan CLUSTER --drain host-1"},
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
}

// largest simulates a day of the largest fleet that has a target.
func largest(b *bench) {
	used := b.atSize("simulate USAGE --policy best", 100_000, 1)
	const name = "10,000 hosts and 100,000 VMs for a day under best: "
	b.atMost(name+"CPU s", used.cpu, 60)
	b.atMost(name+"peak MB", used.peakMB, 2000)
}

// atSize generates a command's input and measures some runs of it.
func (b *bench) atSize(command string, size, runs int) cost {
	folder, err := os.MkdirTemp(b.scratch, strconv.Itoa(size)+"-")
	b.must(err)
	words := strings.Fields(command)
	for i, word := range words {
		words[i] = b.writeInput(folder, word, size)
	}
	if strings.Contains(command, "FOLDER") {
		runs = 1 // a second sweep would find its results there
	}
	return b.run(runs, nil, words...)
}
