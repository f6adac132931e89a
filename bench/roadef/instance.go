// Package roadef puts the machine reassignment problem of the ROADEF/EURO 2012 challenge to the
// planner's search. It holds the problem's files, rules and costs, and no moves of its own.
package roadef

import (
	"fmt"
	"strconv"
	"strings"
)

// Instance is a model and its initial assignment.
type Instance struct {
	resources []resource
	machines  []machine
	services  []service
	processes []process
	balances  []balance
	// The weights of the three costs of moving.
	processWeight, serviceWeight, machineWeight float64
	initial                                     []int
}

type resource struct {
	transient bool
	weight    float64
}

type machine struct {
	neighbourhood, location    int
	capacity, safety, moveCost []float64
}

type service struct {
	spread          int
	needs, neededBy []int
}

type process struct {
	service  int
	need     []float64
	moveCost float64
}

type balance struct {
	first, second  int
	target, weight float64
}

// numbers hands out a file's integers. After the first error they are all 0.
type numbers struct {
	words []string
	taken int
	err   error
}

// below returns the next number, which must be less than a limit.
func (n *numbers) below(limit int) int {
	if n.err == nil && n.taken == len(n.words) {
		n.err = fmt.Errorf("it ends early, after %d numbers", n.taken)
	}
	if n.err != nil {
		return 0
	}
	word := n.words[n.taken]
	n.taken++
	value, err := strconv.Atoi(word)
	if err != nil || value < 0 || value >= limit {
		n.err = fmt.Errorf("number %d is %q, and must be a whole number from 0 to %d", n.taken, word, limit-1)
		return 0
	}
	return value
}

// count returns how many things follow, each of which takes a number at least.
func (n *numbers) count() int { return n.below(len(n.words) - n.taken) }

func (n *numbers) amount() float64 { return float64(n.below(1 << 31)) }

// list reads some things, and stops at an error.
func list[T any](n *numbers, count int, read func() T) (things []T) {
	for len(things) < count && n.err == nil {
		things = append(things, read())
	}
	return things
}

func (n *numbers) end() error {
	if n.err == nil && n.taken < len(n.words) {
		return fmt.Errorf("%d numbers are left over at its end", len(n.words)-n.taken)
	}
	return n.err
}

// Parse reads the texts of a model and an assignment.
func Parse(model, assignment string) (*Instance, error) {
	in, n := &Instance{}, &numbers{words: strings.Fields(model)}
	in.resources = list(n, n.count(), func() resource { return resource{n.below(2) == 1, n.amount()} })
	width, machines := len(in.resources), n.count()
	in.machines = list(n, machines, func() machine {
		return machine{n.below(machines), n.below(machines), list(n, width, n.amount), list(n, width, n.amount), list(n, machines, n.amount)}
	})
	services := n.count()
	in.services = list(n, services, func() service {
		return service{spread: n.below(machines + 1), needs: list(n, n.count(), func() int { return n.below(services) })}
	})
	in.processes = list(n, n.count(), func() process { return process{n.below(services), list(n, width, n.amount), n.amount()} })
	in.balances = list(n, n.count(), func() balance { return balance{n.below(width), n.below(width), n.amount(), n.amount()} })
	in.processWeight, in.serviceWeight, in.machineWeight = n.amount(), n.amount(), n.amount()
	if err := n.end(); err != nil {
		return nil, fmt.Errorf("the model: %w", err)
	}
	if machines == 0 {
		return nil, fmt.Errorf("the model has %d machines", machines)
	}
	for s := range in.services {
		for _, other := range in.services[s].needs {
			in.services[other].neededBy = append(in.services[other].neededBy, s)
		}
	}
	n = &numbers{words: strings.Fields(assignment)}
	in.initial = list(n, len(in.processes), func() int { return n.below(machines) })
	if err := n.end(); err != nil {
		return nil, fmt.Errorf("the assignment: %w", err)
	}
	return in, nil
}

// Format writes an assignment as the challenge does.
func Format(assignment []int) string { return strings.Trim(fmt.Sprint(assignment), "[]") + "\n" }
