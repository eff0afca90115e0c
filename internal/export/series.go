package export

import "github.com/tpviz/tpviz/internal/analysis/metrics"

// series is one metric over time. Its name is a CSV column and a counter in a trace.
type series struct {
	name     string
	getValue func(*metrics.Point) float64
}

func toMilliseconds(s metrics.Seconds) float64 { return float64(s) * 1000 }

var timeline = []series{
	{"throughput", func(p *metrics.Point) float64 { return p.Throughput }},
	{"arrivals_per_s", func(p *metrics.Point) float64 { return p.Arrivals }},
	{"rejected_per_s", func(p *metrics.Point) float64 { return p.Rejected }},
	{"queue_wait_p50_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.WaitP50) }},
	{"queue_wait_p99_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.WaitP99) }},
	{"run_p50_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.RunP50) }},
	{"run_p99_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.RunP99) }},
	{"latency_p50_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.LatencyP50) }},
	{"latency_p99_ms", func(p *metrics.Point) float64 { return toMilliseconds(p.LatencyP99) }},
	{"queued", func(p *metrics.Point) float64 { return p.Queued }},
	{"threads", func(p *metrics.Point) float64 { return p.Threads }},
	{"running", func(p *metrics.Point) float64 { return p.Running }},
	{"blocked", func(p *metrics.Point) float64 { return p.Blocked }},
	{"held", func(p *metrics.Point) float64 { return p.Held }},
	{"idle", func(p *metrics.Point) float64 { return p.Idle }},
	{"asleep", func(p *metrics.Point) float64 { return p.Asleep }},
	{"min_threads", func(p *metrics.Point) float64 { return p.MinThreads }},
	{"max_threads", func(p *metrics.Point) float64 { return p.MaxThreads }},
	{"active_limit", func(p *metrics.Point) float64 { return p.ActiveLimit }},
	{"steals_per_s", func(p *metrics.Point) float64 { return p.Steals }},
	{"cpus_used", func(p *metrics.Point) float64 { return p.CPUs }},
	{"run_queue", func(p *metrics.Point) float64 { return p.RunQueue }},
	{"switches_per_s", func(p *metrics.Point) float64 { return p.Switches }},
	{"quota_cpus", func(p *metrics.Point) float64 { return p.QuotaLimit }},
	{"quota_used_cpus", func(p *metrics.Point) float64 { return p.QuotaUsed }},
	{"throttled_share", func(p *metrics.Point) float64 { return p.ThrottledShare }},
	{"frozen", func(p *metrics.Point) float64 { return p.Frozen }},
	{"goodput", func(p *metrics.Point) float64 { return p.Goodput }},
	{"timed_out_per_s", func(p *metrics.Point) float64 { return p.TimedOut }},
	{"retried_per_s", func(p *metrics.Point) float64 { return p.Retried }},
}
