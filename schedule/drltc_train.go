package schedule

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/schedule/internal/neural"
)

const (
	// drltcUpdates is how many updates there are at effort 1. Each sums the gradients of
	// drltcLessons lessons, of at most lessonJobs jobs, and the first lesson foresees them.
	drltcUpdates = 400
	drltcLessons = 8
	lessonJobs   = 100
	// imitationShare is the part of the training that copies SJF.
	imitationShare = 0.05
	drltcRate      = 0.03
	// The model is tried drltcChecks times on the first drltcExamJobs held-back jobs.
	drltcChecks   = 20
	drltcExamJobs = 10_000
)

// academy trains one drltc policy, whose weights its apprentices share.
type academy struct {
	*drltc
	problem     *Problem
	course      *course
	random      *rand.Rand
	apprentices [drltcLessons]apprentice
	adam        neural.Adam
	imitating   bool
	updates     int
}

func newAcademy(p *Problem, seed uint64) *academy {
	mean := 0.0
	for i := range p.Jobs {
		mean += float64(cmp.Or(p.Jobs[i].Expected, p.Jobs[i].Runtime)) / float64(len(p.Jobs))
	}
	a := &academy{
		drltc: newDRLTC(nil, max(time.Duration(mean/meanRows), 1)), problem: p, course: newCourse(p),
		random: rand.New(rand.NewPCG(seed, 0)), imitating: true,
	}
	a.weights = a.net.Initial(a.random)
	for i := range a.apprentices {
		a.apprentices[i] = apprentice{drltc: newDRLTC(a.weights, a.step), random: rand.New(rand.NewPCG(seed, uint64(1+i)))}
	}
	return a
}

// lesson draws a set, or a stretch of a long one.
func (a *academy) lesson() *Problem {
	jobs := a.course.draw(a.random, 1, episodeJobs)[0]
	if len(jobs) > lessonJobs {
		jobs = jobs[a.random.IntN(len(jobs)-lessonJobs+1):][:lessonJobs]
	}
	return a.problem.only(jobs)
}

// only returns the problem with some of its jobs.
func (p *Problem) only(jobs []int32) *Problem {
	part := new(*p)
	part.Jobs = nil
	for _, i := range jobs {
		part.Jobs = append(part.Jobs, p.Jobs[i])
	}
	return part
}

// update sums the lessons in a fixed order, so the number of cores does not matter.
func (a *academy) update(ctx context.Context, done float64) error {
	var lessons [drltcLessons]*Problem
	for i := range lessons {
		lessons[i], a.apprentices[i].imitating = a.lesson(), a.imitating
	}
	err := parallel.Each(len(lessons), func(i int) error { return a.apprentices[i].study(ctx, lessons[i], i == 0) })
	if err != nil {
		return err
	}
	sum := make([]float32, len(a.weights))
	for i := range a.apprentices {
		neural.AddScaled(sum, 1, a.apprentices[i].gradient)
	}
	a.adam.Climb(a.weights, sum, drltcRate*(1-0.9*done))
	a.updates++
	return nil
}

// examine plays the policy as it stands.
func (a *academy) examine(ctx context.Context, exam *Problem) (CurvePoint, error) {
	r, err := Run(ctx, exam, a.drltc)
	point := CurvePoint{
		Phase: "policy gradient", Episodes: a.updates * drltcLessons * attempts, Loss: exam.Loss(&r),
		Reward: staysOf(exam, r.Ends).rewardFrom(0) / float64(len(exam.Jobs)), Slowdown: r.MeanSlowdown, Postponed: r.Postponed,
	}
	if a.imitating {
		point.Phase = "imitation"
	}
	return point, err
}

func trainDRLTC(ctx context.Context, train, heldBack *Problem, options TrainOptions) (*Model, []CurvePoint, error) {
	began, a, exam := time.Now(), newAcademy(train, options.Seed), *heldBack
	exam.Jobs = exam.Jobs[:min(len(exam.Jobs), drltcExamJobs)]
	var curve []CurvePoint
	var best *Model
	least, checked := math.Inf(1), 0.0
	for done := 0.0; ; {
		over := done >= 1 || ctx.Err() != nil
		if over || a.updates == 0 || done-checked >= 1.0/drltcChecks {
			// This runs even once ctx is cancelled, so that the latest weights get their chance.
			point, err := a.examine(context.WithoutCancel(ctx), &exam)
			if err != nil {
				return nil, nil, err
			}
			if curve, checked = append(curve, point), done; point.Loss <= least {
				best, least = a.model(), point.Loss
			}
			best.TrainedOn.Episodes = point.Episodes
		}
		if options.Progress != nil {
			options.Progress(min(done, 1), curve[len(curve)-1])
		}
		if over {
			return best, curve, nil
		}
		if a.imitating && done >= imitationShare {
			a.imitating, a.adam = false, neural.Adam{}
		}
		if err := a.update(ctx, done); err != nil && ctx.Err() == nil {
			return nil, nil, err
		}
		if done = float64(a.updates) / (drltcUpdates * options.Effort); options.Time > 0 {
			done = float64(time.Since(began)) / float64(options.Time)
		}
	}
}
