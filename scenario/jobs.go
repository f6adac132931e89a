package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

type jobSource struct {
	Path     string    `yaml:"path,shorthand"`
	Generate *arrivals `yaml:"generate"`
	Policy   string    `yaml:"policy" default:"best"`
	Goal     string    `yaml:"goal" enum:"slowdown,deadlines,carbon,cost"`
	Slack    float64   `yaml:"slack"`
	Span     bool      `yaml:"span"`
	Start    *date     `yaml:"start"`
}

func (l *loader) checkJobs() {
	j := l.file.Jobs
	if j == nil {
		return
	}
	j.Path = l.locate("jobs", j.Path, j.Generate != nil)
	l.require(j.Slack == 0 || j.Slack >= 1 && j.Slack <= 1e6, "jobs.slack", "it must be from 1 to a million: below 1 no job could meet its deadline")
	anywhere := func(has func(electricity) bool) bool {
		return has(l.file.electricity) || slices.ContainsFunc(l.file.Sites, func(s site) bool { return has(s.electricity) })
	}
	l.require(schedule.Goal(j.Goal) != schedule.Carbon || anywhere(func(e electricity) bool { return e.Carbon != nil }), "jobs.goal", "it needs the key carbon")
	l.require(schedule.Goal(j.Goal) != schedule.Cost || anywhere(func(e electricity) bool { return e.Price != nil }), "jobs.goal", "it needs the key price")
	if schedule.Goal(j.Goal).Shifts() && (l.file.RackPowerCap != nil || anywhere(func(e electricity) bool { return e.PowerCap != nil })) {
		l.warn("jobs.goal", "policies plan with the hosts' full speed, so jobs that they defer may end late under a power cap")
	}
	checkPolicy(l, "jobs.policy", &j.Policy, schedule.Policies(), schedule.New)
	l.scenario.jobPolicy = j.Policy
}

func (l *loader) addJobs(config *sim.Config) error {
	from := l.file.Jobs
	if from == nil {
		return nil
	}
	jobs := l.work.jobs.Jobs
	if i := slices.IndexFunc(jobs, func(j workload.Job) bool { return j.Size[cluster.CPU] < int64(j.Pieces()) || j.Submit > horizon }); i >= 0 {
		l.doc.Errorf("jobs", "job %.60q needs some CPU, and must be submitted within 99 years of time 0", jobs[i].ID)
	}
	goal := schedule.Slowdown
	if slices.ContainsFunc(jobs, func(j workload.Job) bool { return j.Deadline > 0 }) {
		goal = schedule.Deadlines
	} else if len(jobs) > 0 && from.Goal != "" && schedule.Goal(from.Goal) != schedule.Slowdown {
		l.doc.Errorf("jobs.goal", "no job has a deadline: set slack")
	}
	config.Batch = sim.Batch{Jobs: jobs, Log: l.work.jobs.Log, Goal: cmp.Or(schedule.Goal(from.Goal), goal)}
	return nil
}

func (l *loader) jobs() (trace.JobFile, error) {
	from := l.file.Jobs
	if from == nil {
		return trace.JobFile{}, nil
	}
	if from.Generate != nil {
		l.require(from.Start == nil, "jobs.start", "it needs a file with dates")
		jobs, err := from.Generate.model().Jobs(l.options.Seed, from.Slack)
		l.require(err == nil, "jobs.generate", "%w", err)
		for i := 0; from.Span && i < len(jobs); i++ {
			jobs[i].Nodes = workload.AnyNodes
		}
		return trace.JobFile{Jobs: jobs}, nil
	}
	file, warnings, err := trace.Jobs(from.Path, trace.JobOptions{Slack: from.Slack, Span: from.Span})
	if err != nil {
		return file, err
	}
	l.note(warnings)
	first := slices.MinFunc(file.Jobs, func(a, b workload.Job) int { return cmp.Compare(a.Submit, b.Submit) })
	l.require(!slices.ContainsFunc(file.Jobs, func(j workload.Job) bool { return j.Set != first.Set }), "jobs",
		"%s has several sets of jobs, each meant for an empty cluster: keep one, or remove the column set to run them together", from.Path)
	l.timed = append(l.timed, timed{"jobs", dateOf(first.Submit, file.Clock.Zone != nil), from.Start, func(by time.Duration) {
		for i := range file.Jobs {
			j := &file.Jobs[i]
			if j.Submit += by - first.Submit; j.Deadline > 0 {
				j.Deadline = max(j.Deadline+by-first.Submit, 1)
			}
		}
	}})
	for i := range file.Jobs {
		file.Jobs[i].Set = ""
	}
	return file, nil
}
