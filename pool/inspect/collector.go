package inspect

import (
	"maps"
	"math"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/pool"
)

type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func newGauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("tpviz_"+name, help, labels, nil), prometheus.GaugeValue}
}

func newCounter(name, help string, labels ...string) metric {
	return metric{newGauge(name+"_total", help, labels...).Desc, prometheus.CounterValue}
}

var (
	submitted = newCounter("pool_tasks_submitted", "Tasks submitted, the rejected included.", "pool")
	ended     = newCounter("pool_tasks_ended", "Tasks that have ended, by outcome.", "pool", "outcome")
	queued    = newGauge("pool_queued_tasks", "Tasks waiting in the queues.", "pool")
	waited    = newCounter("pool_queue_wait_seconds", "Time that tasks spent queued, by cause.", "pool", "cause")
	workers   = newGauge("pool_workers", "Workers, by state.", "pool", "state")
	limits    = newGauge("pool_limit", "The bounds in force, by setting.", "pool", "setting")
	created   = newCounter("pool_threads_created", "Threads created.", "pool")
	died      = newCounter("pool_threads_died", "Threads killed by their task.", "pool")
	fillers   = newCounter("pool_fillers", "Workers released because another blocked.", "pool")
	steals    = newCounter("pool_steals", "Tasks taken from another CPU's queue.", "pool")

	quotaCPUs        = newGauge("quota_cpus", "The CPU quota of a cgroup that holds the process.", "cgroup")
	periods          = newCounter("quota_periods", "Periods of that quota.", "cgroup")
	throttledPeriods = newCounter("quota_throttled_periods", "Periods in which the cgroup was throttled.", "cgroup")
	throttledSeconds = newCounter("quota_throttled_seconds", "Time throttled, summed over CPUs.", "cgroup")
)

type collector struct {
	pools   Pools
	cgroups *cgroup.Tree
}

// NewCollector returns a Prometheus collector of pools, and of each visible CPU quota on the
// process. It reads them only during a scrape, and needs no Server. Register one for all pools.
func NewCollector(pools Pools) prometheus.Collector {
	return collector{maps.Clone(pools), cgroup.Host()}
}

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, m := range []metric{
		submitted, ended, queued, waited, workers, limits, created, died, fillers, steals,
		quotaCPUs, periods, throttledPeriods, throttledSeconds,
	} {
		descriptions <- m.Desc
	}
}

// scrape sends the metrics of one pool or cgroup.
type scrape struct {
	metrics chan<- prometheus.Metric
	subject string
}

// add sends one metric, unless value is negative (unknown).
func (s scrape) add(m metric, value float64, label ...string) {
	if value >= 0 {
		labels := append([]string{strings.ToValidUTF8(s.subject, "\ufffd")}, label...)
		s.metrics <- prometheus.MustNewConstMetric(m.Desc, m.kind, value, labels...)
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for name, p := range c.pools {
		if p != nil {
			scrape{metrics, name}.addPool(p.Stats(), p.Config())
		}
	}
	for _, limit := range c.cgroups.ReadLimits(cgroup.Self) {
		s, counters := scrape{metrics, limit.Group}, c.cgroups.ReadCounters(limit)
		s.add(quotaCPUs, limit.CPUs())
		s.add(periods, float64(counters.Periods))
		s.add(throttledPeriods, float64(counters.ThrottledPeriods))
		s.add(throttledSeconds, float64(counters.Throttled)/1e9)
	}
}

func (s scrape) addPool(stats pool.Stats, config pool.Config) {
	s.add(submitted, float64(stats.Submitted))
	for outcome, n := range map[string]int64{"completed": stats.Completed, "failed": stats.Failed, "rejected": stats.Rejected, "cancelled": stats.Cancelled} {
		s.add(ended, float64(n), outcome)
	}
	s.add(queued, float64(stats.Queued))
	for cause := range pool.Cause(sample.CauseCount) {
		// The total wraps around, which Prometheus must see as a reset to zero.
		s.add(waited, (stats.Waited[cause] & math.MaxInt64).Seconds(), cause.String())
	}
	for state, n := range map[pool.State]int{pool.Running: stats.Running, pool.Blocked: stats.Blocked, pool.Held: stats.Held, pool.Idle: stats.Idle} {
		s.add(workers, float64(n), state.String())
	}
	for name, n := range map[string]int{"active-limit": config.ActiveLimit, "min-threads": max(config.MinThreads, 0), "max-threads": config.MaxThreads, "queue-limit": max(config.QueueLimit, 0)} {
		s.add(limits, float64(n), name)
	}
	s.add(created, float64(stats.Created))
	s.add(died, float64(stats.Died))
	s.add(fillers, float64(stats.Fillers))
	var stolen int64
	for _, cpu := range stats.CPUs {
		for _, tasks := range cpu.StolenFrom {
			stolen += tasks
		}
	}
	s.add(steals, float64(stolen))
}
