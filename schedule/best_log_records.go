package schedule

import (
	"math/bits"
	"time"
)

// record sums up how some jobs turned out, recent ones counting most.
type record struct {
	jobs float32
	// The sums are of: a job's weight above that of its request, in 1/s; its run time as a
	// share of the request; and the logarithm of that.
	excess, share, logShare float32
	running                 float32
	// latest is how many jobs the user had finished when this last changed.
	latest int32
}

// outlook is the means that a record holds.
type outlook struct{ excess, share, logShare float32 }

// user holds the record of all of someone's jobs.
type user struct {
	record
	finished int32
	// changes counts what has happened to the user's jobs, so that predictions are kept until it does.
	changes int32
}

// records predicts a job from four records, each narrower than the last: all jobs with about
// that request, the user's, the user's with that request, and those of the very same kind.
type records struct {
	site [64]record
	// keep and trust are for the user, the request and the kind.
	keep, trust                            [3]float32
	trustLength, running, stale, geometric float32
}

// siteKeep makes the site's records span a few hundred jobs, or some days.
const siteKeep = 1 - 1.0/256

// Below negligible a mean counts as 0, as arithmetic is many times slower on numbers that are all but that.
const negligible = 1e-20

func newRecords(t *terms) records {
	keep := func(odds float32) float32 { return 1 / (1 + exp2(-odds)) }
	return records{
		keep:        [3]float32{keep(t[tKeepUser]), keep(t[tKeepRequest]), keep(t[tKeepKind])},
		trust:       [3]float32{exp2(t[tTrustUser]), exp2(t[tTrustRequest]), exp2(t[tTrustKind])},
		trustLength: exp2(t[tTrustLength]), running: exp2(t[tRunning]), stale: exp2(t[tStale]), geometric: t[tGeometric],
	}
}

// boundedSeconds is the run time that bounded slowdown divides by. A job's weight is 1 over it.
func boundedSeconds(d time.Duration) float32 { return float32(max(d, ShortestRun)) / 1e9 }

func (k *kind) records() [3]*record { return [3]*record{&k.user.record, k.request, &k.record} }

func (r *records) siteOf(k *kind) *record { return &r.site[bits.Len64(uint64(k.job.Expected))] }

func (k *kind) noteRunning(change float32) {
	k.user.changes++
	for _, of := range k.records() {
		of.running += change
	}
}

func (r *records) noteFinish(k *kind, ran time.Duration) {
	// A job that overruns by more says little of the next.
	const mostShare = 2
	asked, took := boundedSeconds(k.job.Expected), boundedSeconds(ran)
	share := min(took/asked, mostShare)
	seen := outlook{max(1/took-1/asked, 0), share, log2(share)}
	r.siteOf(k).add(seen, siteKeep)
	for i, of := range k.records() {
		of.add(seen, r.keep[i]*r.freshness(k, of))
		of.latest = k.user.finished + 1
	}
	k.user.finished++
}

func (of *record) add(seen outlook, keep float32) {
	of.jobs, of.excess, of.share, of.logShare = keep*of.jobs+1, keep*of.excess+seen.excess, keep*of.share+seen.share, keep*of.logShare+seen.logShare
	if of.excess < negligible {
		of.excess = 0
	}
}

func (r *records) freshness(k *kind, of *record) float32 {
	return r.stale / (r.stale + float32(k.user.finished-of.latest))
}

// predict returns a kind's mean weight, in 1/s, and the logarithm of its run time in seconds.
func (r *records) predict(k *kind) (weight, logLength float32) {
	// Until jobs have ended, a request is believed.
	site := r.siteOf(k)
	o := outlook{site.excess / (site.jobs + 1), (site.share + 1) / (site.jobs + 1), site.logShare / (site.jobs + 1)}
	for i, of := range k.records() {
		fresh, trust := r.freshness(k, of), r.trust[i]
		// Jobs that fail at once end first, so those that still run must count against them.
		o.excess = (fresh*of.excess + trust*o.excess) / (fresh*of.jobs + trust + r.running*of.running*float32(min(i, 1)))
		trust *= r.trustLength
		per := 1 / (fresh*of.jobs + trust)
		o.share, o.logShare = (fresh*of.share+trust*o.share)*per, (fresh*of.logShare+trust*o.logShare)*per
	}
	return min(1/boundedSeconds(k.job.Expected)+o.excess, 1/boundedSeconds(0)), k.logRequest + r.geometric*o.logShare + (1-r.geometric)*log2(o.share)
}
