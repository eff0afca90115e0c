package live

import (
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/accounting"
	"github.com/tpviz/tpviz/scenarios"
)

// loadRegistry holds the statistics of all loads.
type loadRegistry struct {
	loads      []*loadStats // the scenario's loads; immutable after init
	shardCount int

	scenario *scenarios.Scenario
	endless  bool

	mu       sync.Mutex
	allLoads []*loadStats // the scenario's loads, then the injected ones

	// A copy of the generators' streams, which counts due arrivals so that overdue ones need no storage.
	schedule *scenarios.Stream
}

const (
	maxShardCount = 32
	// countDueArrivals stops after maxCountDuration and continues at the next sample.
	maxCountDuration     = 20 * time.Millisecond
	arrivalsPerTimeCheck = 4096
)

func (l *loadRegistry) init(s *scenarios.Scenario, endless bool) {
	l.shardCount, l.schedule = min(2*len(s.CPUs), maxShardCount), s.Stream(endless)
	l.scenario, l.endless = s, endless
	for i, load := range s.Loads {
		stats := newLoadStats(load.Name, load.Pool, l.shardCount)
		stats.priority, stats.payload = load.Priority, load.Payload
		stats.completions = accounting.NewCompletions(s, &s.Loads[i], load.Pool, endless)
		l.loads = append(l.loads, stats)
	}
	l.allLoads = slices.Clone(l.loads)
}

// getInjectedLoad returns the statistics of the named injection into pool, creating them on first use.
func (l *loadRegistry) getInjectedLoad(name string, pool int) *loadStats {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stats := range l.allLoads {
		if stats.injected && stats.name == name && stats.pool == pool {
			return stats
		}
	}
	stats := newLoadStats(name, pool, l.shardCount)
	stats.injected, stats.priority = true, scenarios.High
	stats.completions = accounting.NewCompletions(l.scenario, nil, pool, l.endless)
	l.allLoads = append(l.allLoads, stats)
	return stats
}

// countDueArrivals counts the arrivals scheduled before now. It returns false if it timed out.
func (l *loadRegistry) countDueArrivals(now time.Duration) bool {
	startTime := time.Now()
	for n := 1; l.schedule.Peek() < now; n++ {
		if arrival, _ := l.schedule.Next(); arrival.Command == nil {
			stats := l.loads[arrival.Load]
			stats.dueCount++
			stats.ages.MarkDue(stats.dueCount, arrival.At)
		}
		if n%arrivalsPerTimeCheck == 0 && time.Since(startTime) > maxCountDuration {
			return false
		}
	}
	return true
}

// read returns every load. Calls to read and readFinal must not be concurrent.
func (l *loadRegistry) read(now time.Duration) []sample.Load {
	l.countDueArrivals(now)
	l.mu.Lock()
	allLoads := l.allLoads
	l.mu.Unlock()
	loads := make([]sample.Load, len(allLoads))
	for i, stats := range allLoads {
		loads[i] = stats.read(now)
	}
	return loads
}

// readFinal is read for an aborted run: overdue arrivals count as cancelled. It returns nil if closing is
// closed before they are counted.
func (l *loadRegistry) readFinal(now time.Duration, closing <-chan struct{}) []sample.Load {
	for !l.countDueArrivals(now) {
		select {
		case <-closing:
			return nil
		default:
		}
	}
	loads := l.read(now)
	for i := range loads {
		loads[i].Tasks.Cancelled += loads[i].Overdue
		loads[i].Overdue = 0
	}
	return loads
}
