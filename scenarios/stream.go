package scenarios

import (
	"math"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
)

// AnyCPU leaves the choice of queue to the pool.
const AnyCPU = sample.Unknown

// Never is the time of the next arrival in a stream that has ended.
const Never = time.Duration(math.MaxInt64)

// maxNanos is the latest time of an arrival. Adding a cycle to it cannot overflow.
const maxNanos = 1 << 62

// Arrival is one task or one change, at its scheduled time.
type Arrival struct {
	At      time.Duration
	Command *sample.Command // set for a change, which has none of the fields below
	Load    int             // index in Scenario.Loads
	CPU     int             // ID of the CPU to submit to, or AnyCPU
	Task    Cursor
}

// Stream yields arrivals in time order, changes first on a tie, without allocating. Arrivals depend
// only on the seed and the loads, so a second stream of the same scenario can count the overdue ones.
// It is not safe for concurrent use.
//
// An endless stream repeats in cycles of Scenario.Duration, with new random values: counts, loads with
// a start or stop, rate changes and injections recur in each cycle. Changes of a setting or of the quota
// occur only in the first cycle, so that they never undo the user's changes.
type Stream struct {
	loads         []loadStream
	changes       changeStream
	nextLoadIndex int // index in loads, or -1 for changes
	nextTime      time.Duration
}

// Stream returns the changes, and the tasks of every load without clients.
func (s *Scenario) Stream(endless bool) *Stream {
	return s.newStream(endless, s.Changes, func(l *Load) bool { return !l.HasClients() })
}

// PoolStream returns only Stream's tasks for one pool, for a source in which a full pool must block neither
// the other pools nor the changes.
func (s *Scenario) PoolStream(pool int, endless bool) *Stream {
	return s.newStream(endless, nil, func(l *Load) bool { return l.Pool == pool && !l.HasClients() })
}

// RequestStream returns the first attempts of the open-loop loads of one pool that have clients.
func (s *Scenario) RequestStream(pool int, endless bool) *Stream {
	return s.newStream(endless, nil, func(l *Load) bool { return l.Pool == pool && l.HasClients() && l.Client.Count == 0 })
}

// ChangeStream returns only the changes.
func (s *Scenario) ChangeStream(endless bool) *Stream {
	return s.newStream(endless, s.Changes, func(*Load) bool { return false })
}

func (s *Scenario) newStream(endless bool, changes []Change, includesLoad func(*Load) bool) *Stream {
	st := &Stream{changes: changeStream{remaining: changes}}
	if endless {
		st.changes.cycleDuration = s.Duration
		for _, change := range changes {
			if change.Command.Type == sample.Inject || change.Command.Type == sample.Annotate {
				st.changes.recurring = append(st.changes.recurring, change)
			}
		}
	}
	for i := range s.Loads {
		if load := &s.Loads[i]; includesLoad(load) && load.Start < load.Stop {
			st.loads = append(st.loads, newLoadStream(s, i, endless))
		}
	}
	st.selectNextArrival()
	return st
}

// Peek returns the time of the next arrival, or Never.
func (st *Stream) Peek() time.Duration { return st.nextTime }

// Next returns the next arrival, or false at the end of the stream.
func (st *Stream) Next() (Arrival, bool) {
	arrival := Arrival{At: st.nextTime}
	switch {
	case st.nextTime == Never:
		return arrival, false
	case st.nextLoadIndex < 0:
		arrival.Command = st.changes.pop()
	default:
		st.loads[st.nextLoadIndex].pop(&arrival)
	}
	st.selectNextArrival()
	return arrival, true
}

func (st *Stream) selectNextArrival() {
	st.nextLoadIndex, st.nextTime = -1, Never
	if c := &st.changes; len(c.remaining) > 0 {
		st.nextTime = c.cycleStart + c.remaining[0].At
	}
	for i := range st.loads {
		if at := st.loads[i].nextTime; at < st.nextTime {
			st.nextLoadIndex, st.nextTime = i, at
		}
	}
}

type changeStream struct {
	remaining, recurring      []Change
	cycleDuration, cycleStart time.Duration
}

func (c *changeStream) pop() *sample.Command {
	command := &c.remaining[0].Command
	c.remaining = c.remaining[1:]
	if len(c.remaining) == 0 {
		c.remaining, c.cycleStart = c.recurring, c.cycleStart+c.cycleDuration
	}
	return command
}

// loadStream generates one load's arrivals. Its clock advances only between Start and Stop.
type loadStream struct {
	*Load
	index                       int
	nextTime                    time.Duration // of the next task
	clock, window               float64       // in nanoseconds
	cycleDuration               time.Duration // 0 unless endless
	profile                     rateProfile   // nil if the rate is constant
	pattern                     Pattern
	intervalNanos               float64 // between tasks or bursts
	burstSize, remainingInBurst float64 // in tasks
	intervalRandom, taskRandom  Random
}

func newLoadStream(s *Scenario, index int, endless bool) loadStream {
	load := &s.Loads[index]
	random := Random(s.Seed).Split(uint64(index))
	l := loadStream{
		Load: load, index: index, window: float64(load.Stop - load.Start), pattern: load.Pattern,
		intervalRandom: random.Split(0), taskRandom: random.Split(1),
	}
	if endless {
		l.cycleDuration = s.Duration
	}
	switch {
	case load.Count > 0:
		l.pattern, l.intervalNanos, l.burstSize = Burst, l.window, float64(load.Count)
	case load.Pattern == Burst:
		l.intervalNanos, l.burstSize = float64(load.BurstInterval), load.Rate*load.BurstInterval.Seconds()
	default:
		l.intervalNanos = float64(time.Second) / load.Rate
	}
	if len(load.rateChanges) > 0 {
		l.profile, l.window = newRateProfile(load)
	}
	if l.pattern != Poisson {
		l.clock = -l.intervalNanos // so that the first task arrives at the start
	}
	l.advance()
	return l
}

func (l *loadStream) pop(a *Arrival) {
	a.Load = l.index
	a.Task, a.CPU = l.DrawTask(&l.taskRandom)
	l.advance()
}

// DrawTask returns a new task of the load, and the ID of the CPU to submit it to or AnyCPU.
func (l *Load) DrawTask(random *Random) (task Cursor, cpu int) {
	task = Cursor{step: l.firstStep, random: Random(random.next())}
	if len(l.CPUs) > 0 {
		// Use the task's generator, so that skew changes neither arrival times nor step durations.
		choice := task.random.Split(0)
		isSkewed := choice.drawUniform() < l.Skew
		if isSkewed {
			return task, l.CPUs[choice.next()%uint64(len(l.CPUs))]
		}
	}
	return task, AnyCPU
}

func (l *loadStream) advance() {
	const epsilon = 1e-6 // keeps a burst of 2.9999999 tasks at 3
	switch l.pattern {
	case Poisson:
		l.clock += float64(l.intervalNanos * l.intervalRandom.drawExponential())
	case Steady:
		l.clock += l.intervalNanos
	case Burst:
		if deficit := 1 - epsilon - l.remainingInBurst; deficit > 0 {
			bursts := math.Ceil(deficit / l.burstSize)
			l.clock += float64(bursts * l.intervalNanos)
			l.remainingInBurst += float64(bursts * l.burstSize)
		}
		l.remainingInBurst--
	}
	// Half a nanosecond absorbs the error of summing gaps, which could add a task at the very end.
	clock := l.clock + 0.5
	if l.profile != nil {
		l.nextTime = l.profile.convertClock(clock, l.window, l.cycleDuration)
		return
	}
	if clock < l.window {
		l.nextTime = l.Start + time.Duration(clock)
		return
	}
	l.nextTime = Never
	if at := clock + float64(math.Floor(clock/l.window)*(float64(l.cycleDuration)-l.window)); l.cycleDuration > 0 && at < maxNanos {
		l.nextTime = l.Start + time.Duration(at)
	}
}
