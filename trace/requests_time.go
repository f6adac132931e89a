package trace

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

const (
	// maxSeconds is the largest bare time that is held in nanoseconds. It leaves
	// room to add a duration and a delay.
	maxSeconds = 3e9
	// maxTicks is the largest bare time of all. JSON readers hold it exactly.
	maxTicks = 1e15
)

// Clock is how a file writes its times. The zero value writes bare seconds.
type Clock struct {
	// Unit is what a bare 1 stands for; zero means a second. It is a nanosecond
	// where the file's numbers are too large to be seconds.
	Unit time.Duration
	// Zone is set if the file has dates.
	Zone *time.Location
}

// Format writes a time as a number in the file's unit or, for dates, in RFC 3339.
func (c Clock) Format(t time.Duration) string {
	switch unit := cmp.Or(c.Unit, time.Second); {
	case c.Zone != nil:
		return time.Unix(0, int64(t)).In(c.Zone).Format(time.RFC3339Nano)
	case unit == time.Second:
		return units.Seconds(t)
	case t%unit == 0:
		return strconv.FormatInt(int64(t/unit), 10)
	default:
		return strconv.FormatFloat(float64(t)/float64(unit), 'f', -1, 64)
	}
}

var timeColumns = [...]int{requestStart, requestFinish, requestDuration, requestMaxDelay, requestBooked}

// rowTimes holds a row's times by column.
type rowTimes [requestBooked + 1]time.Duration

func (f *requestRows) readTimes(r *table.Reader, request *workload.Request) {
	t := f.readTimeCells(r)
	if len(f.Requests) == 0 && r.Has(requestStart) {
		clock := clockOf(r, requestStart)
		f.Clock = Clock{Unit: cmp.Or(clock.Unit, f.Clock.Unit), Zone: clock.Zone}
	}
	for _, col := range [...]int{requestFinish, requestBooked} {
		if !r.Empty(col) && r.Dated(col) != r.Dated(requestStart) {
			r.Fail(col, "of %.60q and the start, %.60q, only one is a date: write them one way", r.Text(col), r.Text(requestStart))
		}
	}
	start, finish := t[requestStart], t[requestFinish]
	lasts := t[requestDuration]
	switch {
	case r.Empty(requestFinish) && r.Empty(requestDuration) && f.forever:
		request.Start, request.Finish = start, forever
		return
	case r.Empty(requestFinish) && r.Empty(requestDuration):
		col := requestFinish
		if !r.Has(col) {
			col = requestDuration
		}
		r.Fail(col, "the cell is empty: give the request a finish or a duration")
	case r.Empty(requestFinish):
		if finish = start + lasts; lasts == 0 {
			r.Fail(requestDuration, "a request must last some time")
		}
	case finish <= start:
		r.Fail(requestFinish, "%.60q is not after the start, %.60q", r.Text(requestFinish), r.Text(requestStart))
	case !r.Empty(requestDuration) && finish-start != lasts:
		r.Fail(requestDuration, "%.60q is not the time from start to finish: correct it, or keep one of the two columns", r.Text(requestDuration))
	}
	request.Start, request.Finish, request.MaxDelay = start, finish, t[requestMaxDelay]
	if !r.Empty(requestBooked) {
		if request.Lead = start - t[requestBooked]; t[requestBooked] > start {
			r.Fail(requestBooked, "%.60q is after the start, %.60q", r.Text(requestBooked), r.Text(requestStart))
		}
	}
	// Each of these has wrapped round if it holds.
	if end := finish + request.MaxDelay; finish < start || end < finish || end-start < 0 || request.Lead < 0 {
		r.Fail(requestStart, "the times of this row span more than 292 years, or end after 2262: check their unit")
	}
}

// readTimeCells reads bare whole numbers itself, since they may be too large for seconds.
func (f *requestRows) readTimeCells(r *table.Reader) (t rowTimes) {
	var bare [len(timeColumns)]bool
	for i, col := range timeColumns {
		if r.Empty(col) && (col != requestStart || !r.Has(col)) {
			continue
		}
		isSpan := col == requestDuration || col == requestMaxDelay
		n, ok := bareWhole(r, col)
		switch {
		case ok && (n > maxTicks || n < -maxTicks):
			r.Fail(col, "%.60q is beyond the limit of %g: use a larger unit", r.Text(col), maxTicks)
		case ok && (n >= 0 || !isSpan):
			t[col], bare[i] = time.Duration(n), true
			if max(n, -n) > maxSeconds {
				f.countTicks(r, col)
			}
		case f.ticks:
			r.Fail(col, "%.60q is not a whole number from 0, as it must be where some times are above %g", r.Text(col), maxSeconds)
		case isSpan:
			t[col], f.spelled = r.Duration(col), true
		default:
			t[col], f.spelled = f.readInstant(r, col), true
		}
	}
	for i, col := range timeColumns {
		if bare[i] && !f.ticks {
			t[col] *= time.Second
		}
	}
	return t
}

// readInstant is r.Time, with a short cut that is several times faster for a
// column of RFC 3339 dates.
func (f *requestRows) readInstant(r *table.Reader, col int) time.Duration {
	date, err := time.Parse(time.RFC3339, r.Text(col))
	standard := err == nil && date.Year() >= 1970 && date.Year() < 2100
	if standard && f.zoned[col] {
		return time.Duration(date.UnixNano())
	}
	f.zoned[col] = f.zoned[col] || standard
	return r.Time(col)
}

func bareWhole(r *table.Reader, col int) (int64, bool) {
	if r.Dated(col) {
		return 0, false
	}
	n, err := units.Int(r.Value(col))
	return n, err == nil
}

// countTicks goes over to one nanosecond for each of the file's units.
func (f *requestRows) countTicks(r *table.Reader, col int) {
	if f.ticks {
		return
	}
	if f.spelled {
		r.Fail(col, "%.60q is above %g, so every time must be a bare whole number, and some are not: give the column a unit, as in \"start (ms)\"", r.Text(col), maxSeconds)
	}
	f.ticks, f.Clock.Unit = true, time.Nanosecond
	for i := range f.Requests {
		q := &f.Requests[i]
		if q.Start, q.MaxDelay, q.Lead = q.Start/time.Second, q.MaxDelay/time.Second, q.Lead/time.Second; q.Finish != forever {
			q.Finish /= time.Second
		}
	}
}

// endForever ends the requests that stay for ever a unit of time after all else has happened.
func (f *requestRows) endForever() {
	last := time.Duration(math.MinInt64)
	for i := range f.Requests {
		if last = max(last, f.Requests[i].Start); f.Requests[i].Finish != forever {
			last = max(last, f.Requests[i].Finish)
		}
	}
	for i := range f.Requests {
		if f.Requests[i].Finish == forever {
			f.Requests[i].Finish = last + cmp.Or(f.Clock.Unit, time.Second)
		}
	}
}

// clockOf takes the zone, or the header's unit, from a time that has just been read.
func clockOf(r *table.Reader, col int) (c Clock) {
	text := r.Text(col)
	if r.Dated(col) {
		c.Zone = time.UTC
		if date, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
			_, offset := date.Zone()
			c.Zone = time.FixedZone("", offset)
		}
	} else if _, unit, ok := strings.Cut(r.Value(col), " "); ok && !strings.HasSuffix(text, unit) {
		c.Unit, _ = units.Duration("1 " + unit) // Reading the time has reported a bad unit.
	}
	return c
}

// periods returns how many of the periods that a price pays for are in d.
func periods(d, per time.Duration) float64 {
	return float64(d/per) + float64(d%per)/float64(per)
}
