// Bench measures tonnage against its targets, beside its peers. Run it from the
// top of the repository:
//
//	go run ./bench [-shared DIR] [-train DURATION] [SUITE...]
//
// With no suite it runs them all. It exits with 1 if a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// suites holds each suite by name. A suite has a file of its own.
var suites = map[string]func(context.Context, *bench) error{
	"admission":     admission,
	"balance":       balance,
	"bnb":           bnbSuite,
	"consolidation": consolidation,
	"drltc":         drltcSuite,
	"fleet":         fleet,
	"isaps":         isapsSuite,
	"jobs":          jobsSuite,
	"largest":       largest,
	"logs":          logsSuite,
	"lublin":        lublinSuite,
	"placement":     placement,
	"scale":         scale,
	"simulation":    simulation,
}

// bench is what a suite works with.
type bench struct {
	report
	shared  string // the folder of public traces, scenarios and generators
	scratch string // a folder that is removed afterwards
	tonnage string // the command, freshly built
}

func main() {
	shared := flag.String("shared", filepath.Join("..", "shared"), "the `folder` of public traces, scenarios and generators")
	flag.Parse()
	if err := runSuites(*shared, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runSuites(shared string, names []string) (err error) {
	all := slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("there is no suite %q: give any flags first, then any of %s", name, strings.Join(all, ", "))
		}
	}
	if _, err := os.Stat(shared); err != nil {
		return fmt.Errorf("the inputs are missing, so name their folder with -shared: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	b := &bench{shared: shared}
	if b.scratch, err = os.MkdirTemp("", "tonnage-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if b.tonnage, err = b.buildTonnage(ctx); err != nil {
		return err
	}
	for _, name := range names {
		b.report = report{}
		failure := suites[name](ctx, b)
		fmt.Println(b.render(name))
		err = errors.Join(err, failure, b.verdict(name))
	}
	return err
}
