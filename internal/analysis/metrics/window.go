package metrics

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/units"
)

// Window is the interval between two sanitized samples. Its gauges are those of To.
type Window struct {
	From *sample.Sample // nil is the start of the source
	To   *sample.Sample
}

// Seconds is an amount of time, or NaN.
type Seconds float64

func (s Seconds) String() string {
	switch {
	case !(math.Abs(float64(s)) < 1e9):
		return units.Unknown
	case s == 0:
		return "0"
	}
	return units.FormatDuration(time.Duration(math.Round(float64(s) * 1e9)))
}

type counter interface{ sample.Count | sample.Nanos }

// Value returns a count or nanoseconds as a number, which is NaN if it is unknown.
func Value[T counter](v T) float64 {
	if v < 0 {
		return math.NaN()
	}
	return float64(v)
}

// Ratio returns a/b, or NaN if b is not positive.
func Ratio(a, b float64) float64 {
	if b <= 0 {
		return math.NaN()
	}
	return a / b
}

// Delta returns a counter's increase, or NaN if it is unknown. A counter that is read without synchronization can
// decrease slightly, which gives 0.
func Delta[T counter](from, to T) float64 {
	if from < 0 || to < 0 {
		return math.NaN()
	}
	return float64(max(to-from, 0))
}

func getSecondsDelta(from, to sample.Nanos) Seconds { return Seconds(Delta(from, to) / 1e9) }

var zeroSample sample.Sample

func (w Window) from() *sample.Sample {
	if w.From == nil {
		return &zeroSample
	}
	return w.From
}

// getOrZero returns items[i], or the zero value if i is out of range.
func getOrZero[T any](items []T, i int) (item T) {
	if i < len(items) {
		return items[i]
	}
	return item
}

// Seconds returns the window's length.
func (w Window) Seconds() float64 { return max(w.To.At-w.from().At, 0).Seconds() }

// Rate converts an amount within the window to an amount per second.
func (w Window) Rate(amount float64) float64 { return Ratio(amount, w.Seconds()) }

// getTimeShare returns the increase of a time counter as a multiple of the window's length.
func (w Window) getTimeShare(from, to sample.Nanos) float64 {
	return w.Rate(float64(getSecondsDelta(from, to)))
}

// Process holds the metrics of the whole process in a window.
type Process struct {
	CPUs                 float64 // used
	RunQueue             float64 // workers that waited for a CPU, on average, Frozen excluded
	Frozen               float64 // workers that only the quota kept off a CPU, on average
	Switches, Migrations float64 // counts
	Memory               float64 // resident bytes
}

// Process returns the metrics of the whole process.
func (w Window) Process() Process {
	from, to := &w.from().Process, &w.To.Process
	runQueue, frozen := w.splitRunDelay()
	return Process{
		CPUs:       w.getTimeShare(from.CPUTime, to.CPUTime),
		RunQueue:   runQueue,
		Frozen:     frozen,
		Switches:   Delta(from.Switches, to.Switches),
		Migrations: Delta(from.Migrations, to.Migrations),
		Memory:     Value(to.Memory),
	}
}

// Quota holds the metrics of the CPU quota in a window.
type Quota struct {
	Limit, Used               float64 // CPUs
	Periods, ThrottledPeriods float64 // counts
	ThrottledShare            float64 // of the periods
	Throttled                 float64 // mean number of throttled CPUs
	Pressure                  float64 // share of the time in which some thread waited for a CPU
}

// Quota returns the quota's metrics, which are all NaN without a visible limit.
func (w Window) Quota() Quota {
	from, to := w.from().Quota, w.To.Quota
	nan := math.NaN()
	q := Quota{nan, nan, nan, nan, nan, nan, nan}
	if to == nil {
		return q
	}
	q.Limit = to.CPUs
	if w.From == nil {
		from = &sample.Quota{}
	} else if from == nil || from.Group != to.Group {
		return q
	}
	q.Used = w.getTimeShare(from.Used, to.Used)
	q.Periods = Delta(from.Periods, to.Periods)
	q.ThrottledPeriods = Delta(from.ThrottledPeriods, to.ThrottledPeriods)
	q.ThrottledShare = min(Ratio(q.ThrottledPeriods, q.Periods), 1)
	if q.Periods == 0 && w.Seconds() > to.Period.Seconds() {
		q.ThrottledShare = 0 // the kernel counts no periods while the group is idle
	}
	q.Throttled = w.getTimeShare(from.Throttled, to.Throttled)
	q.Pressure = min(w.getTimeShare(from.Pressure, to.Pressure), 1)
	return q
}

// Lock holds the metrics of one lock in a window.
type Lock struct {
	Name         string
	Waiters      float64
	Acquired     float64 // a count
	Held, Waited Seconds // totals
}

// Lock returns the metrics of To.Locks[i].
func (w Window) Lock(i int) Lock {
	from, to := getOrZero(w.from().Locks, i), w.To.Locks[i]
	return Lock{
		Name:     to.Name,
		Waiters:  Value(to.Waiters),
		Acquired: Delta(from.Acquired, to.Acquired),
		Held:     getSecondsDelta(from.Held, to.Held),
		Waited:   getSecondsDelta(from.Waited, to.Waited),
	}
}

// Resource returns the metrics of To.Resources[i], as a lock with several permits.
func (w Window) Resource(i int) Lock {
	from, to := getOrZero(w.from().Resources, i), w.To.Resources[i]
	return Lock{to.Name, Value(to.Waiters), Delta(from.Acquired, to.Acquired), getSecondsDelta(from.Held, to.Held), getSecondsDelta(from.Waited, to.Waited)}
}
