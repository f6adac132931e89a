package main

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/bench/roadef"
	"github.com/tonnage/tonnage/internal/reassign"
)

// roadefTime is for each instance. The challenge gave 300 s.
var roadefTime = flag.Duration("roadef", time.Minute, "the `time` for each instance of the suite roadef")

// roadefSuite solves the challenge's sets A and B, and has an independent checker judge and cost each solution.
func roadefSuite(b *bench) {
	for _, set := range []string{"A", "B"} {
		b.execute(nil, "tar", "-xzf", b.sharedFile("data/roadef/roadef2012-"+set+".tar.gz"), "-C", b.scratch)
	}
	costs, err := os.ReadFile(b.sharedFile("data/roadef/costs.csv"))
	b.must(err)
	rows, err := csv.NewReader(strings.NewReader(string(costs))).ReadAll()
	b.must(err)
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		b.must(err)
		return x
	}
	score := map[byte]float64{}
	for _, row := range rows[1:] {
		name, initial, winner, reference := row[0], number(row[5]), number(row[6]), number(row[7])
		if name[0] == 'b' {
			reference = number(row[8])
		}
		file := func(kind string) string { return filepath.Join(b.scratch, "roadef2012", kind+"_"+name+".txt") }
		b.must(solveRoadef(b.ctx, file("model"), file("assignment"), file("solution"), *roadefTime, 1))
		var verdict strings.Builder
		b.execute(&verdict, "python3", b.sharedFile("tools/check_roadef.py"), file("model"), file("assignment"), file("solution"))
		cost := number(verdict.String())
		score[name[0]] += 100 * (cost - reference) / initial
		b.note(name, "%.0f, %.3f %%; the winner %.3f %%", cost, 100*(cost-reference)/initial, 100*(winner-reference)/initial)
	}
	times := 1.0
	if *roadefTime < 300*time.Second {
		times = 2
	}
	b.atMost("set A against the best listed, %", score['a'], times*5.69)
	b.atMost("set B against the bound, %", score['b'], times*0.86)
}

// roadefCommand solves one instance.
func roadefCommand(args []string) error {
	flags := flag.NewFlagSet("roadef", flag.ExitOnError)
	model, assignment := flags.String("model", "", "the model's `file`"), flags.String("assignment", "", "the initial assignment's `file`")
	out := flags.String("out", "", "write the solution to this `file`")
	limit, seed := flags.Duration("time", time.Minute, "how long it may take"), flags.Uint64("seed", 1, "the seed of the search")
	if err := flags.Parse(args); err != nil || *model == "" || *assignment == "" || *out == "" || *limit <= 0 || flags.NArg() > 0 {
		return errors.New("usage: roadef -model FILE -assignment FILE [-time 60s] [-seed N] -out FILE")
	}
	return solveRoadef(context.Background(), *model, *assignment, *out, *limit, *seed)
}

func solveRoadef(ctx context.Context, model, assignment, out string, limit time.Duration, seed uint64) error {
	began := time.Now()
	modelText, err := os.ReadFile(model)
	if err != nil {
		return err
	}
	assignmentText, err := os.ReadFile(assignment)
	if err != nil {
		return err
	}
	instance, err := roadef.Parse(string(modelText), string(assignmentText))
	if err != nil {
		return fmt.Errorf("%s with %s: %w", model, assignment, err)
	}
	// Setting up and writing out take about as long again as reading did.
	solution := instance.Solve(ctx, reassign.Budget{Time: max(limit-3*time.Since(began)-limit/200, time.Millisecond)}, seed)
	fmt.Fprintf(os.Stderr, "%s: %.0f\n", filepath.Base(model), instance.Cost(solution))
	return os.WriteFile(out, []byte(roadef.Format(solution)), 0o600)
}
