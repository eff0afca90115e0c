package inspect

import (
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/pool"
)

// timedPerSecond is the target rate of timed tasks per pool while a client is attached.
const timedPerSecond = 2000

// samplingPeriods are the values of N in "time every Nth task". Each is about twice the previous one.
var samplingPeriods = []int{1, 3, 7, 17, 37, 79, 163, 331, 673, 1361, 2729, 5471, 10949, 21911, 43853}

// instrumentedPool is a pool and the task timings of each attached client.
type instrumentedPool struct {
	name string
	pool *pool.Pool

	mu          sync.Mutex
	clients     []*timings
	periodIndex int // index into samplingPeriods
	timedCount  int // tasks timed since periodIndex was set
}

type timings struct {
	wait, run, latency sample.HistogramRecorder
	backlog            *backlog
}

func (instrumented *instrumentedPool) addClient() *timings {
	instrumented.mu.Lock()
	defer instrumented.mu.Unlock()
	t := &timings{backlog: newBacklog(markQueued(instrumented.pool))}
	instrumented.clients = append(instrumented.clients, t)
	if len(instrumented.clients) == 1 {
		instrumented.setSamplingPeriod(0)
	}
	return t
}

func (instrumented *instrumentedPool) removeClient(t *timings) {
	instrumented.mu.Lock()
	defer instrumented.mu.Unlock()
	instrumented.clients = slices.DeleteFunc(instrumented.clients, func(other *timings) bool { return other == t })
	if len(instrumented.clients) == 0 {
		instrumented.pool.TimeTasks(0, nil)
	}
}

// adaptSamplingPeriod selects the sampling period for rate, in tasks per second.
func (instrumented *instrumentedPool) adaptSamplingPeriod(rate float64) {
	periodIndex, _ := slices.BinarySearch(samplingPeriods, int(rate/timedPerSecond))
	instrumented.mu.Lock()
	defer instrumented.mu.Unlock()
	instrumented.setSamplingPeriod(periodIndex)
}

func (instrumented *instrumentedPool) setSamplingPeriod(periodIndex int) {
	instrumented.periodIndex, instrumented.timedCount = min(periodIndex, len(samplingPeriods)-1), 0
	weight := int64(samplingPeriods[instrumented.periodIndex])
	instrumented.pool.TimeTasks(int(weight), func(wait, run time.Duration) { instrumented.record(wait, run, weight) })
}

// record runs on a worker. Each timing represents weight tasks. None is dropped under lock contention, which
// would bias the percentiles against busy periods.
func (instrumented *instrumentedPool) record(wait, run time.Duration, weight int64) {
	enqueueTime := time.Now().Add(-wait - run)
	instrumented.mu.Lock()
	defer instrumented.mu.Unlock()
	for _, t := range instrumented.clients {
		if enqueueTime.Before(t.backlog.initial.markTime) { // the backlog counts it
			continue
		}
		t.wait.RecordCount(wait, weight)
		t.run.RecordCount(run, weight)
		t.latency.RecordCount(wait+run, weight)
	}
	if weight != int64(samplingPeriods[instrumented.periodIndex]) { // timed under a previous sampling period
		return
	}
	// During a burst or with a stalled client, adaptSamplingPeriod is not called in time.
	instrumented.timedCount++
	if instrumented.timedCount >= timedPerSecond && len(instrumented.clients) > 0 {
		instrumented.setSamplingPeriod(instrumented.periodIndex + 2)
	}
}

func (instrumented *instrumentedPool) read(t *timings, load *sample.Load) {
	load.Unfinished = t.backlog.update(markQueued(instrumented.pool))
	instrumented.mu.Lock()
	defer instrumented.mu.Unlock()
	load.Wait, load.Run, load.Latency = t.wait.Histogram(), t.run.Histogram(), t.latency.Histogram()
}
