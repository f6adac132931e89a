package schedule

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

var fitGenerations = flag.Int("fit", 0, "refine best_logs.json for this many generations")

// TestFitTheRuleForLogs is training on several machines at once, which tonnage train does not offer.
// Each log is played at several loads, so that the rule suits the kind and not the file.
func TestFitTheRuleForLogs(t *testing.T) {
	if *fitGenerations == 0 {
		t.Skip("it runs only with -fit")
	}
	var problems []*Problem
	jobs := 0
	for _, log := range []struct {
		name  string
		loads []float64
	}{
		{"HPC2N-2002-2.2-cln", []float64{0.7, 1, 1.1}}, {"KTH-SP2-1996-2.1-cln", []float64{0.5, 1, 1.15}},
		{"SDSC-SP2-1998-4.2-cln", []float64{0.5, 0.8, 1, 1}}, {"LLNL-Thunder-2007-1.1-cln", []float64{1}},
		{"LLNL-Atlas-2006-2.1-cln", []float64{1, 1.1, 1.2}}, {"lublin_256", []float64{0.3, 0.6, 0.97, 0.98, 0.99, 1, 1.01, 1.02}},
	} {
		for _, load := range log.loads {
			p, _ := readJobFile(t, testenv.Shared(t, "data/swf/"+log.name+".swf.gz"))
			for i := range p.Jobs {
				p.Jobs[i].Submit = time.Duration(p.Jobs[i].Submit.Seconds()/load) * time.Second
			}
			problems, jobs = append(problems, p), jobs+len(p.Jobs)
		}
	}
	m := sure(logTerms())
	c := ruleCourse((*terms)(m.Weights))
	c.pairs, c.episodeJobs = len(problems), 3*c.episodeJobs/2
	e := newEvolution(c, rand.New(rand.NewPCG(uint64(m.TrainedOn.Episodes), 0)), problems...)
	for e.generation < *fitGenerations {
		if err := e.step(t.Context(), float64(e.generation)/float64(*fitGenerations)); err != nil {
			t.Fatal(err)
		}
	}
	fitted := *m
	fitted.Weights, fitted.TrainedOn.Jobs, fitted.TrainedOn.Episodes = e.result(), jobs, m.TrainedOn.Episodes+e.episodesPlayed
	if err := source.WriteFile("best_logs.json", fitted.Write); err != nil {
		t.Fatal(err)
	}
}
