// Bench measures tonnage against its targets, beside its peers. Run it from the
// top of the repository:
//
//	go run ./bench [-shared DIR] [-train DURATION] [-roadef DURATION] [-earlier PROGRAM] [SUITE...]
//	go run ./bench roadef -model FILE -assignment FILE -time 60s -out FILE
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
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// suites holds each suite by name. A suite has a file of its own.
var suites = map[string]func(*bench){
	"admission":     admission,
	"balance":       balance,
	"bnb":           bnbSuite,
	"consolidation": consolidation,
	"drltc":         drltcSuite,
	"moves":         energyMoves,
	"fleet":         fleet,
	"gpus":          gpus,
	"gym":           gymSuite,
	"isaps":         isapsSuite,
	"jobs":          jobsSuite,
	"kubernetes":    kubernetes,
	"largest":       largest,
	"logs":          logsSuite,
	"lublin":        lublinSuite,
	"network":       networkSuite,
	"workflows":     workflows,
	"packing":       packing,
	"roadef":        roadefSuite,
	"placement":     placement,
	"scale":         scale,
	"trained":       trainedSuite,
	"simulation":    simulation,
	"nightly":       nightly,
	"shifting":      shifting,
}

var earlier = flag.String("earlier", "", "an earlier release's `program`, to measure the simulator beside")

// bench is what a suite works with.
type bench struct {
	report
	ctx     context.Context
	suite   string
	shared  string // the folder of public traces, scenarios and generators
	scratch string // a folder that is removed afterwards
	tonnage string // the command, freshly built
}

func main() {
	shared := flag.String("shared", filepath.Join("..", "shared"), "the `folder` of public traces, scenarios and generators")
	flag.Parse()
	if args := flag.Args(); len(args) > 1 && args[0] == "roadef" && strings.HasPrefix(args[1], "-") {
		if err := roadefCommand(args[1:]); err != nil {
			exit(err)
		}
	} else if err := runSuites(*shared, flag.Args()); err != nil {
		exit(err)
	}
}

func runSuites(shared string, names []string) error {
	all := slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("there is no suite %q: give any flags first, then any of %s", name, strings.Join(all, ", "))
		}
	}
	shared, err := filepath.Abs(shared) // Scenarios name its files from another folder.
	if err == nil {
		_, err = os.Stat(shared)
	}
	if err != nil {
		return fmt.Errorf("the inputs are missing, so name their folder with -shared: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if len(names) == 1 {
		return runSuite(ctx, shared, names[0])
	}
	// Each suite gets a process of its own, because Linux counts the memory that this one
	// has ever held into the peak of every process that it starts.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var failed []string
	for _, name := range names {
		cmd := exec.CommandContext(ctx, self, "-shared", shared, "-train", trainingTime.String(), "-roadef", roadefTime.String(), "-earlier", *earlier, name)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		cmd.Cancel = func() error { return nil } // Ctrl-C reaches it too, and it cleans up.
		if cmd.Run() != nil {
			failed = append(failed, name)
		}
	}
	if failed != nil {
		return fmt.Errorf("these suites failed or missed a target: %s", strings.Join(failed, ", "))
	}
	return nil
}

func runSuite(ctx context.Context, shared, name string) error {
	scratch, err := os.MkdirTemp("", "tonnage-bench")
	if err != nil {
		return err
	}
	b := &bench{ctx: ctx, suite: name, shared: shared, scratch: scratch}
	b.tonnage = b.program("tonnage")
	b.execute(nil, "go", "build", "-o", b.tonnage, "github.com/tonnage/tonnage/cmd/tonnage")
	suites[name](b)
	return b.finish()
}

// finish prints the figures so far, and cleans up.
func (b *bench) finish() error {
	fmt.Println(b.render(b.suite))
	return errors.Join(b.verdict(b.suite), os.RemoveAll(b.scratch))
}

// must ends the suite, and so its process, if there is an error.
func (b *bench) must(err error) {
	if err != nil {
		exit(errors.Join(err, b.finish()))
	}
}

func exit(err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(1)
}

// sharedFile returns the path of a file in the shared folder.
func (b *bench) sharedFile(name string) string { return filepath.Join(b.shared, name) }
